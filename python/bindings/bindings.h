#pragma once

#include <vector>

#include "tensor_object.h"

// The parts of the extension module, a file each.

namespace naught::python {

void bind_framework(nb::module_& module);
void bind_tensor_type(nb::module_& module);
void bind_tensor_members();
void bind_operators(nb::module_& module);
void bind_autograd(nb::module_& module);
void bind_arrays(nb::module_& module);
void bind_devices(nb::module_& module);
void bind_distributed(nb::module_& module);
void bind_files(nb::module_& module);
void bind_graphs(nb::module_& module);
void bind_recorder(nb::module_& module);
void bind_auto_cast(nb::module_& module);
void bind_replay(nb::module_& module);
/// Last, as it wraps what the others have defined.
void bind_tracing(nb::module_& module);

/// Slots of the Tensor type.
void add_arithmetic_slots(std::vector<PyType_Slot>& slots);
void add_subscript_slots(std::vector<PyType_Slot>& slots);
/// Shows the collector the hooks that only this tensor keeps alive.
int visit_hooks(const Tensor& tensor, visitproc visit, void* arg);
void drop_hooks(const Tensor& tensor);

/// For a type whose objects are called as functions are, and become methods as they do.
inline constexpr unsigned kFunctionFlags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL |
                                           Py_TPFLAGS_METHOD_DESCRIPTOR |
                                           Py_TPFLAGS_DISALLOW_INSTANTIATION;
inline PyObject* bind_to_instance(PyObject* self, PyObject* instance, PyObject* /*owner*/) {
  return instance == nullptr || instance == Py_None ? Py_NewRef(self)
                                                    : PyMethod_New(self, instance);
}

template <class Function>
PyType_Slot slot(int id, Function* function) {
  return {id, reinterpret_cast<void*>(function)};
}

}  // namespace naught::python
