#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/vector.h>

#include "auto_cast.h"
#include "bindings.h"
#include "core/node.h"
#include "graphs.h"
#include "tracing.h"

// What happens on every call of a static function, and so must be quick.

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

/// The settings that operators read.
int64_t settings() {
  const Place place = get_device();
  return cast_policy_number() << 40 | int64_t{place.index} << 24 |
         static_cast<int64_t>(place.kind) << 16 | static_cast<int64_t>(get_default_dtype()) << 8 |
         int64_t{is_grad_enabled()};
}

nb::bytes signature(const std::vector<Tensor>& tensors) {
  SmallVector<int64_t, 16> words;
  words.emplace_back(settings());
  for (const Tensor& tensor : tensors) words.emplace_back(form_of(tensor));
  return nb::bytes(words.data(), words.size() * sizeof(int64_t));
}

/// `entry` is a tuple of a dict, a list or a cell; a key, or None for its length or its contents;
/// and what was there, or Ellipsis for nothing. Other state has a function that reads it, and None.
bool is_unchanged(nb::handle entry) {
  PyObject* container = PyTuple_GET_ITEM(entry.ptr(), 0);
  PyObject* key = PyTuple_GET_ITEM(entry.ptr(), 1);
  PyObject* old = PyTuple_GET_ITEM(entry.ptr(), 2);
  PyObject* now = nullptr;
  nb::object read;
  if (PyCell_Check(container)) {
    now = PyCell_GET(container);
  } else if (!PyDict_Check(container) && !PyList_Check(container)) {
    read = nb::handle(container)();
    now = read.ptr();
  } else if (key == Py_None) {
    const Py_ssize_t length =
        PyDict_Check(container) ? PyDict_GET_SIZE(container) : PyList_GET_SIZE(container);
    return length == PyLong_AsSsize_t(old);
  } else if (PyDict_Check(container)) {
    now = PyDict_GetItem(container, key);
    if (now == nullptr) now = Py_Ellipsis;
  } else if (const Py_ssize_t at = PyLong_AsSsize_t(key); at < PyList_GET_SIZE(container)) {
    now = PyList_GET_ITEM(container, at);
  }
  if (now == old) return true;
  const bool plain = PyLong_CheckExact(old) || PyFloat_CheckExact(old) || PyUnicode_CheckExact(old);
  return plain && now != nullptr && Py_TYPE(now) == Py_TYPE(old) &&
         nb::handle(now).equal(nb::handle(old));
}

struct Expected {
  /// `shape` has -1 for a size that is free.
  Expected(const Tensor& tensor, const Shape& shape) : form(form_of(tensor)), shape(shape) {}

  bool suits(const Tensor& tensor) const {
    return form_of(tensor) == form && graph::suits(tensor.shape(), shape);
  }

  int64_t form;
  Shape shape;
};

/// A graph, with all that must be as it was for the graph to stand for a call.
class Replay {
 public:
  /// `sources` gives the parameters after the inputs: tensors, and for a number its owner and the
  /// name of its attribute. `watched` has entries as `is_unchanged` takes them. `effects` are
  /// called after each run that ends well.
  Replay(std::shared_ptr<const graph::Executable> executable, nb::tuple sources, nb::tuple watched,
         nb::tuple effects)
      : executable_(std::move(executable)),
        sources_(std::move(sources)),
        watched_(std::move(watched)),
        effects_(std::move(effects)) {}

  void expect_input(const Tensor& tensor, const std::vector<int64_t>& shape) {
    inputs_.emplace_back(tensor, Shape(shape));
  }
  void watch(const Tensor& tensor) {
    tensors_.emplace_back(tensor, Expected(tensor, tensor.shape()));
  }

  /// As `run_graph`; or None, if the arguments or anything else are not as they were.
  nb::object try_run(const nb::tuple& arguments) const {
    if (is_tracing() || arguments.size() != inputs_.size() || settings() != settings_) {
      return nb::none();
    }
    for (size_t k = 0; k < inputs_.size(); ++k) {
      const nb::handle argument = PyTuple_GET_ITEM(arguments.ptr(), k);
      if (!is_tensor(argument) || !inputs_[k].suits(unwrap(argument))) return nb::none();
    }
    for (const auto& [tensor, expected] : tensors_) {
      if (!expected.suits(tensor)) return nb::none();
    }
    for (const nb::handle entry : watched_) {
      if (!is_unchanged(entry)) return nb::none();
    }
    return run(arguments);
  }

  nb::object run(const nb::tuple& arguments) const {
    SmallVector<graph::Datum, 16> data;
    for (const nb::handle argument : arguments) data.emplace_back(datum_from(argument));
    for (const nb::handle source : sources_) {
      data.emplace_back(is_tensor(source) ? unwrap(source)
                                          : datum_from(nb::getattr(source[0], source[1])));
    }
    nb::object results = run_graph(*executable_, data);
    if (nb::isinstance<nb::list>(results)) {
      for (const nb::handle effect : effects_) effect();
    }
    return results;
  }

  /// It holds a layer's attributes, among which is the static function that holds it.
  static int traverse(PyObject* self, visitproc visit, void* arg) {
    Py_VISIT(Py_TYPE(self));
    if (!nb::inst_ready(self)) return 0;
    Py_VISIT(nb::inst_ptr<Replay>(self)->sources_.ptr());
    Py_VISIT(nb::inst_ptr<Replay>(self)->watched_.ptr());
    Py_VISIT(nb::inst_ptr<Replay>(self)->effects_.ptr());
    return 0;
  }

 private:
  std::shared_ptr<const graph::Executable> executable_;
  nb::tuple sources_;
  nb::tuple watched_;
  nb::tuple effects_;
  int64_t settings_ = settings();
  std::vector<Expected> inputs_;
  std::vector<std::pair<Tensor, Expected>> tensors_;
};

}  // namespace

void bind_replay(nb::module_& module) {
  static std::array slots{slot(Py_tp_traverse, Replay::traverse), PyType_Slot{}};
  module.def("signature", signature);
  module.def("is_unchanged", [](const nb::tuple& entry) { return is_unchanged(entry); });
  nb::class_<Replay>(module, "Replay", nb::type_slots(slots.data()))
      .def(nb::init<std::shared_ptr<const graph::Executable>, nb::tuple, nb::tuple, nb::tuple>())
      .def("expect_input", &Replay::expect_input)
      .def("watch", &Replay::watch)
      .def("try_run", &Replay::try_run)
      .def("run", &Replay::run);
}

}  // namespace naught::python
