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

/// Slots of the Tensor type.
void add_arithmetic_slots(std::vector<PyType_Slot>& slots);
void add_subscript_slots(std::vector<PyType_Slot>& slots);
/// Shows the collector the hooks that only this tensor keeps alive.
int visit_hooks(const Tensor& tensor, visitproc visit, void* arg);
void drop_hooks(const Tensor& tensor);

template <class Function>
PyType_Slot slot(int id, Function* function) {
  return {id, reinterpret_cast<void*>(function)};
}

}  // namespace naught::python
