#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "core/node.h"

// What is checked on every call of a static function, and so must be quick.

namespace naught::python {
namespace {

/// What a trace may take for granted about a tensor, but for its sizes.
int64_t form_of(const Tensor& tensor) {
  const TensorImpl& impl = impl_of(tensor);
  const Place place = impl.array.backend().place();
  const int64_t flags = int64_t{tensor.stop_gradient()} << 2 | int64_t{tensor.is_leaf()} << 1 |
                        int64_t{impl.sparse != nullptr};
  return flags << 48 | int64_t{place.index} << 24 | static_cast<int64_t>(place.kind) << 16 |
         static_cast<int64_t>(impl.array.dtype) << 8 | impl.array.shape.rank();
}

/// The forms of the tensors, and the settings that operators read.
nb::bytes signature(const std::vector<Tensor>& tensors) {
  SmallVector<int64_t, 16> words;
  const Place place = get_device();
  words.emplace_back(int64_t{place.index} << 24 | static_cast<int64_t>(place.kind) << 16 |
                     static_cast<int64_t>(get_default_dtype()) << 8 | int64_t{is_grad_enabled()});
  for (const Tensor& tensor : tensors) words.emplace_back(form_of(tensor));
  return nb::bytes(words.data(), words.size() * sizeof(int64_t));
}

/// Values in dicts, lists and cells, and tensors' forms, as they were.
class Watch {
 public:
  /// A container, a key (None for its length, or for a cell's contents), and the value.
  using Entry = std::tuple<nb::object, nb::object, nb::object>;

  Watch(std::vector<Entry> entries, const std::vector<Tensor>& tensors)
      : entries_(std::move(entries)) {
    for (const Tensor& tensor : tensors)
      tensors_.push_back({tensor, form_of(tensor), tensor.shape()});
  }

  bool holds() const {
    return std::ranges::all_of(entries_, is_unchanged) &&
           std::ranges::all_of(tensors_, [](const Seen& seen) {
             return form_of(seen.tensor) == seen.form && seen.tensor.shape() == seen.shape;
           });
  }

  static bool is_unchanged(const Entry& entry) {
    PyObject* container = std::get<0>(entry).ptr();
    PyObject* key = std::get<1>(entry).ptr();
    PyObject* old = std::get<2>(entry).ptr();
    PyObject* now = nullptr;
    if (PyCell_Check(container)) {
      now = PyCell_GET(container);
    } else if (key == Py_None) {
      return PyObject_Length(container) == PyLong_AsSsize_t(old);
    } else if (PyDict_Check(container)) {
      now = PyDict_GetItem(container, key);
    } else if (const Py_ssize_t at = PyLong_AsSsize_t(key); at < PyList_GET_SIZE(container)) {
      now = PyList_GET_ITEM(container, at);
    }
    if (now == old) return true;
    const bool plain =
        PyLong_CheckExact(old) || PyFloat_CheckExact(old) || PyUnicode_CheckExact(old);
    return plain && now != nullptr && Py_TYPE(now) == Py_TYPE(old) &&
           nb::handle(now).equal(nb::handle(old));
  }

  /// It holds a layer's attributes, among which is the static function that holds it.
  static int traverse(PyObject* self, visitproc visit, void* arg) {
    Py_VISIT(Py_TYPE(self));
    if (!nb::inst_ready(self)) return 0;
    for (const auto& [container, key, value] : nb::inst_ptr<Watch>(self)->entries_) {
      for (PyObject* each : {container.ptr(), key.ptr(), value.ptr()}) Py_VISIT(each);
    }
    return 0;
  }

 private:
  struct Seen {
    Tensor tensor;
    int64_t form;
    Shape shape;
  };

  std::vector<Entry> entries_;
  std::vector<Seen> tensors_;
};

}  // namespace

void bind_watch(nb::module_& module) {
  static std::array slots{slot(Py_tp_traverse, Watch::traverse), PyType_Slot{}};
  module.def("signature", signature);
  nb::class_<Watch>(module, "Watch", nb::type_slots(slots.data()))
      .def("__init__",
           [](Watch* self, const nb::list& entries, const std::vector<Tensor>& tensors) {
             std::vector<Watch::Entry> own;
             for (const nb::handle entry : entries) own.emplace_back(entry[0], entry[1], entry[2]);
             new (self) Watch(std::move(own), tensors);
           })
      .def("holds", &Watch::holds)
      .def_static("is_unchanged", [](nb::handle entry) {
        return Watch::is_unchanged({entry[0], entry[1], entry[2]});
      });
}

}  // namespace naught::python
