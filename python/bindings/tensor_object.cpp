#include <nanobind/stl/vector.h>
#include <structmember.h>

#include "arguments.h"
#include "arrays.h"
#include "base/call.h"
#include "base/fail.h"
#include "bindings.h"
#include "naught/selected_rows.h"

namespace naught::python {

PyTypeObject* tensor_type = nullptr;
PyTypeObject* selected_rows_type = nullptr;

namespace {

/// Dead objects of exactly the type Tensor, kept for reuse as Python keeps its floats.
std::array<PyObject*, 64> spares;
size_t spare_count = 0;

TensorObject* fields(PyObject* self) { return reinterpret_cast<TensorObject*>(self); }

nb::object allocate(PyTypeObject* type, Tensor tensor) {
  PyObject* self = nullptr;
  if (type == tensor_type && spare_count > 0) {
    self = PyObject_Init(spares[--spare_count], type);
    PyObject_GC_Track(self);
  } else {
    self = type->tp_alloc(type, 0);
    if (self == nullptr) nb::raise_python_error();
  }
  std::construct_at(&fields(self)->tensor, std::move(tensor));
  return nb::steal(self);
}

// The tensor stays undefined, and operators refuse it, until __init__ has run.
PyObject* create(PyTypeObject* type, PyObject* /*args*/, PyObject* /*keywords*/) {
  return guarded([&] { return allocate(type, {}); });
}

int traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  Py_VISIT(fields(self)->attributes);
  return visit_hooks(fields(self)->tensor, visit, arg);
}

int clear(PyObject* self) {
  Py_CLEAR(fields(self)->attributes);
  drop_hooks(fields(self)->tensor);
  return 0;
}

void destroy(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  PyObject_GC_UnTrack(self);
  if (fields(self)->weak_references != nullptr) PyObject_ClearWeakRefs(self);
  Py_CLEAR(fields(self)->attributes);
  std::destroy_at(&fields(self)->tensor);
  if (type == tensor_type && spare_count < spares.size()) {
    spares[spare_count++] = self;
  } else {
    type->tp_free(self);
  }
  Py_DECREF(type);
}

PyTypeObject* make_type(const char* name, std::vector<PyType_Slot> slots, PyTypeObject* base) {
  slots.push_back({0, nullptr});
  const unsigned flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | (base ? 0 : Py_TPFLAGS_HAVE_GC);
  PyType_Spec spec{name, sizeof(TensorObject), 0, flags, slots.data()};
  PyObject* type = PyType_FromSpecWithBases(&spec, reinterpret_cast<PyObject*>(base));
  if (type == nullptr) nb::raise_python_error();
  return reinterpret_cast<PyTypeObject*>(type);
}

void initialize(nb::handle self, Tensor tensor) {
  if (!is_tensor(self) || unwrap(self).defined()) fail<TypeError>("__init__ needs a new Tensor");
  unwrap(self) = std::move(tensor);
}

void bind_selected_rows(nb::module_& module) {
  selected_rows_type = make_type("naught.SelectedRows", {}, tensor_type);
  const nb::handle type(reinterpret_cast<PyObject*>(selected_rows_type));
  module.attr("SelectedRows") = type;
  type.attr("__doc__") = "A row-sparse tensor: row rows[i] of `height` rows holds value[i].";
  const auto define = [&](const char* name, auto function, auto... extra) {
    nb::cpp_function_def(function, nb::scope(type), nb::name(name), nb::is_method(), extra...);
  };
  define(
      "__init__",
      [](nb::handle self, nb::handle rows, nb::handle value, int64_t height) {
        const Call call("SelectedRows");
        const Tensor values =
            is_tensor(value) ? unwrap(value) : tensor_from(value, {}, get_device());
        initialize(self, SelectedRows(index_from(rows).to(values.place()), values, height));
      },
      nb::arg("rows"), nb::arg("value"), nb::arg("height"));
  define("rows", [](const Tensor& self) { return SelectedRows(self).rows().to_vector<int64_t>(); });
  define("value", [](const Tensor& self) { return SelectedRows(self).value(); });
  define("height", [](const Tensor& self) { return SelectedRows(self).height(); });
  define("to_dense", [](const Tensor& self) { return SelectedRows(self).to_dense(); });
}

}  // namespace

nb::object wrap(Tensor tensor) {
  PyTypeObject* type = tensor.is_selected_rows() ? selected_rows_type : tensor_type;
  return allocate(type, std::move(tensor));
}

void bind_tensor_type(nb::module_& module) {
  static std::array<PyMemberDef, 3> members{{
      {"__dictoffset__", T_PYSSIZET, offsetof(TensorObject, attributes), READONLY, nullptr},
      {"__weaklistoffset__", T_PYSSIZET, offsetof(TensorObject, weak_references), READONLY,
       nullptr},
  }};
  static std::array<PyGetSetDef, 2> properties{
      {{"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict, nullptr, nullptr}}};
  std::vector<PyType_Slot> slots{slot(Py_tp_new, create),
                                 slot(Py_tp_dealloc, destroy),
                                 slot(Py_tp_traverse, traverse),
                                 slot(Py_tp_clear, clear),
                                 slot(Py_tp_members, members.data()),
                                 slot(Py_tp_getset, properties.data()),
                                 slot(Py_tp_hash, PyBaseObject_Type.tp_hash)};
  add_arithmetic_slots(slots);
  add_subscript_slots(slots);
  tensor_type = make_type("naught.Tensor", slots, nullptr);

  const nb::handle type(reinterpret_cast<PyObject*>(tensor_type));
  module.attr("Tensor") = type;
  type.attr("__doc__") = "A strided array with autograd. Tensor(data) shares an array's memory.";
  type.attr("__array_priority__") = 100;  // So that NumPy leaves `array + tensor` to us.
  define_method(
      "__init__",
      [](nb::handle self, nb::handle data) {
        const Call call("Tensor");
        initialize(self, is_tensor(data)    ? unwrap(data).detach()
                         : is_ndarray(data) ? share_ndarray(data)
                                            : tensor_from(data, {}, get_device()));
      },
      nb::arg("data"));
  bind_selected_rows(module);
  // Tracers tell tensors apart by their Python objects.
  module.def(
      "rewrap",
      [](nb::handle source, const nb::type_object& as) {
        auto* subtype = reinterpret_cast<PyTypeObject*>(as.ptr());
        if (!is_tensor(source) || PyType_IsSubtype(subtype, tensor_type) == 0) {
          fail<TypeError>("rewrap takes a Tensor and a type of them");
        }
        return allocate(subtype, unwrap(source));
      },
      "Another Python object for the same tensor.");
}

}  // namespace naught::python
