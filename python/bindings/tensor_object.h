#pragma once

#include <nanobind/nanobind.h>

#include "naught/tensor.h"

// Tensor is a hand-made Python type rather than a nanobind class, whose bookkeeping for each
// instance would cost as much as a small operator does.

namespace naught::python {

namespace nb = nanobind;

struct TensorObject {
  PyObject header;
  PyObject* attributes;
  PyObject* weak_references;
  Tensor tensor;
};

extern PyTypeObject* tensor_type;
extern PyTypeObject* selected_rows_type;

inline bool is_tensor(nb::handle object) { return PyObject_TypeCheck(object.ptr(), tensor_type); }
inline Tensor& unwrap(nb::handle object) {
  return reinterpret_cast<TensorObject*>(object.ptr())->tensor;
}
nb::object wrap(Tensor tensor);

/// Sets Python's error from the exception that is being handled.
void raise_current_exception();

/// Runs `body` for one of CPython's own slots, which must not throw.
template <class Body>
PyObject* guarded(const Body& body) {
  try {
    return body().release().ptr();
  } catch (const std::exception&) {
    raise_current_exception();
    return nullptr;
  }
}

template <class Function, class... Extra>
void define_method(const char* name, Function&& function, const Extra&... extra) {
  nb::cpp_function_def(std::forward<Function>(function),
                       nb::scope(reinterpret_cast<PyObject*>(tensor_type)), nb::name(name),
                       nb::is_method(), extra...);
}

}  // namespace naught::python

template <>
struct nanobind::detail::type_caster<naught::Tensor> {
  NB_TYPE_CASTER(naught::Tensor, const_name("Tensor"))

  bool from_python(handle source, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    if (!naught::python::is_tensor(source)) return false;
    value = naught::python::unwrap(source);
    return true;
  }
  static handle from_cpp(naught::Tensor tensor, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    if (!tensor.defined()) return none().release();
    return naught::python::guarded([&] { return naught::python::wrap(std::move(tensor)); });
  }
};
