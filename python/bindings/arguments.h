#pragma once

#include <optional>

#include "base/small_vector.h"
#include "ops/registry.h"
#include "tensor_object.h"

// Python values as C++ ones. A function that returns an optional gives nothing for a wrong type.

namespace naught::python {

inline bool is_sequence(nb::handle object) {
  return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr());
}

/// A Python or NumPy number; not a tensor.
std::optional<Scalar> read_number(nb::handle object);
/// Anything with __index__, a one-element integer tensor included.
std::optional<int64_t> read_integer(nb::handle object);

std::vector<Index> read_subscript(nb::handle key);
/// Throws a TypeError that names the parameter.
void read_argument(const Parameter& parameter, nb::handle object, Argument& argument);
using Arguments = SmallVector<Argument, kMaxParameters>;
/// Null, or the end of `given`, stands for an argument that was left out.
void read_arguments(const Operator& record, std::span<PyObject* const> given, Arguments& arguments);

nb::object to_python(Argument&& argument);
nb::object to_python(const Scalar& scalar);
nb::object to_python(const Shape& shape);

DType dtype_from(nb::handle object);
Place place_from(nb::handle object);

/// "a list", for messages.
std::string type_of(nb::handle object);

}  // namespace naught::python
