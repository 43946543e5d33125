#include "arguments.h"

#include <nanobind/stl/complex.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "base/fail.h"
#include "tracing.h"

namespace naught::python {
namespace {

std::optional<Scalar> read_scalar(nb::handle object) {
  if (is_tensor(object)) return unwrap(object).item();
  if (auto number = read_number(object)) return number;
  return is_ndarray(object) ? read_number(object.attr("item")()) : std::nullopt;
}

/// Appends one number, or those in a list, tuple, range, array or tensor, down to `depth` levels.
template <class T, class Values>
bool read_list(nb::handle object, Values& values, int depth) {
  if (is_sequence(object) || PyRange_Check(object.ptr())) {
    if (depth == 0) return false;
    for (const nb::handle item : object) {
      if (!read_list<T>(item, values, depth - 1)) return false;
    }
    return true;
  }
  if (depth > 0 && (is_tensor(object) || (!PyLong_Check(object.ptr()) && is_ndarray(object)))) {
    return read_list<T>(object.attr("tolist")(), values, depth);
  }
  if constexpr (std::is_same_v<T, double>) {
    const auto number = read_scalar(object);
    if (!number || is_complex(number->dtype())) return false;
    values.push_back(number->to_double());
  } else {
    const auto integer = read_integer(object);
    if (!integer) return false;
    values.push_back(*integer);
  }
  return true;
}

template <class T>
bool read_list(nb::handle object, List<T>& values) {
  const bool has_axes = is_tensor(object) || is_ndarray(object)
                            ? nb::cast<int>(object.attr("ndim")) > 0
                            : is_sequence(object) || PyRange_Check(object.ptr());
  values.is_single = !has_axes;
  return read_list<T>(object, values, 2);
}

std::optional<std::vector<Tensor>> read_tensors(nb::handle object) {
  std::vector<Tensor> tensors;
  return is_sequence(object) && nb::try_cast(object, tensors) ? std::optional(tensors)
                                                              : std::nullopt;
}

template <class T>
bool keep(std::optional<T>&& value, Argument& argument) {
  if (!value) return false;
  argument = *std::move(value);
  return true;
}

bool try_read(Kind kind, nb::handle object, Argument& argument) {
  switch (kind) {
    case Kind::tensor: return false;
    case Kind::operand:
      if (keep(read_number(object), argument)) return true;
      return is_ndarray(object) &&
             keep(std::optional(tensor_from(object, {}, get_device())), argument);
    case Kind::tensors: return keep(read_tensors(object), argument);
    case Kind::scalar: return keep(read_scalar(object), argument);
    case Kind::number:
    case Kind::flag: return keep(read_scalar(object), argument) && carries(argument, kind);
    case Kind::integer: return keep(std::optional<Scalar>(read_integer(object)), argument);
    case Kind::shape: return read_list<int64_t>(object, argument.emplace<Shape>(), 1);
    case Kind::integers: return read_list(object, argument.emplace<Integers>());
    case Kind::numbers: return read_list(object, argument.emplace<Numbers>());
    case Kind::subscript: argument = read_subscript(object); return true;
    case Kind::dtype: argument = dtype_from(object); return true;
    case Kind::text: return nb::try_cast(object, argument.emplace<std::string>());
  }
  return false;
}

std::string_view expectation(Kind kind) {
  switch (kind) {
    case Kind::tensor: return "a Tensor";
    case Kind::operand: return "a Tensor or a number";
    case Kind::tensors: return "a list of Tensors";
    case Kind::scalar: return "a number";
    case Kind::number: return "a real number";
    case Kind::integer: return "an integer";
    case Kind::flag: return "a bool";
    case Kind::text: return "a string of valid Unicode";
    case Kind::dtype: return "a dtype";
    case Kind::numbers: return "a number or a list of numbers";
    default: return "an integer or a list of integers";
  }
}

}  // namespace

std::string type_of(nb::handle object) {
  if (is_tensor(object) && unwrap(object).defined()) {
    return describe("a {} Tensor of shape {}", unwrap(object).dtype(), unwrap(object).shape());
  }
  if (is_sequence(object) && nb::len(object) <= kMaxRank) return nb::repr(object).c_str();
  return object.is_none() ? "None" : Py_TYPE(object.ptr())->tp_name;
}

std::optional<Scalar> read_number(nb::handle object) {
  PyObject* raw = object.ptr();
  if (PyFloat_Check(raw)) return PyFloat_AS_DOUBLE(raw);
  if (PyBool_Check(raw)) return raw == Py_True;
  if (PyLong_Check(raw)) {
    int overflow = 0;
    const int64_t integer = PyLong_AsLongLongAndOverflow(raw, &overflow);
    if (overflow != 0) fail<ValueError>("an integer does not fit int64; write it as a float");
    return integer;
  }
  if (PyComplex_Check(raw)) return nb::cast<std::complex<double>>(object);
  if (is_symbol(object)) return read_number(object.attr("read")());
  if (!is_numpy_number(object)) return std::nullopt;
  const nb::object item = object.attr("item")();
  return is_numpy_number(item) ? std::nullopt : read_number(item);  // long double stays as it is.
}

std::optional<int64_t> read_integer(nb::handle object) {
  const bool single = is_tensor(object) ? unwrap(object).numel() == 1
                                        : PyLong_Check(object.ptr()) || !is_ndarray(object) ||
                                              nb::cast<int64_t>(object.attr("size")) == 1;
  const auto number = single ? read_scalar(object) : std::nullopt;
  if (!number || is_inexact(number->dtype())) return std::nullopt;
  return number->to_int();
}

void read_argument(const Parameter& parameter, nb::handle object, Argument& argument) {
  if (object.is_none() && parameter.nullable) return;
  // Other kinds would take a tensor too, for the numbers in it.
  if (is_tensor(object) && parameter.accepts(argument.emplace<Tensor>(unwrap(object)))) return;
  for (const Kind kind : parameter.kinds) {
    if ((!object.is_none() || kind == Kind::subscript) && try_read(kind, object, argument)) return;
  }
  if (parameter.name == "output_size" && is_sequence(object)) {
    // In Paddle a None there keeps the axis, as -1 does in C++.
    nb::list sizes;
    for (const nb::handle size : object) size.is_none() ? sizes.append(-1) : sizes.append(size);
    if (try_read(parameter.kinds[0], sizes, argument)) return;
  }
  std::string expected;
  for (const Kind kind : parameter.kinds) {
    expected += describe("{}{}", expected.empty() ? "" : ", or ", expectation(kind));
  }
  fail<TypeError>("{} must be {}, not {}", parameter.name, expected, type_of(object));
}

void read_arguments(const Operator& record, std::span<PyObject* const> given,
                    Arguments& arguments) {
  for (const Parameter& parameter : record.parameters) {
    const size_t i = arguments.size();
    if (i < given.size() && given[i] != nullptr) {
      if (parameter.kinds[0] <= Kind::operand && is_tensor(given[i])) {
        arguments.emplace_back(unwrap(given[i]));
      } else {
        read_argument(parameter, given[i], arguments.emplace_back(std::monostate()));
      }
    } else if (parameter.fallback) {
      arguments.emplace_back(*parameter.fallback);
    } else {
      fail<TypeError>("the argument {} is missing", parameter.name);
    }
  }
}

nb::object to_python(const Scalar& scalar) {
  switch (scalar.dtype()) {
    case DType::boolean: return nb::bool_(scalar.to_bool());
    case DType::int64: return nb::int_(scalar.to_int());
    case DType::float64: return nb::float_(scalar.to_double());
    default: return nb::cast(scalar.to_complex());
  }
}

nb::object to_python(const Shape& shape) {
  nb::list sizes;
  for (const int64_t size : shape) sizes.append(size);
  return sizes;
}

nb::object to_python(Argument&& argument) {
  if (auto* tensor = std::get_if<Tensor>(&argument)) return wrap(std::move(*tensor));
  return std::visit(
      []<class T>(const T& value) -> nb::object {
        if constexpr (std::is_same_v<T, std::monostate> || std::is_same_v<T, std::vector<Index>>) {
          return nb::none();
        } else if constexpr (std::is_same_v<T, Scalar> || std::is_same_v<T, Shape>) {
          return to_python(value);
        } else if constexpr (std::is_same_v<T, Integers> || std::is_same_v<T, Numbers>) {
          return value.is_single ? nb::cast(value[0])
                                 : nb::cast(std::vector(value.begin(), value.end()));
        } else {
          return nb::cast(value);
        }
      },
      argument);
}

DType dtype_from(nb::handle object) {
  DType dtype{};
  if (nb::try_cast(object, dtype, /*convert=*/false)) return dtype;
  std::string_view name;
  if (!nb::try_cast(object, name)) {
    if (!PyType_Check(object.ptr()) && !nb::isinstance(object, numpy().attr("dtype"))) {
      fail<TypeError>("{} is not a dtype", type_of(object));
    }
    return dtype_from(numpy().attr("dtype")(object).attr("name"));
  }
  // NumPy has no bfloat16, so Paddle carries it as uint16.
  if (name == "uint16") return DType::bfloat16;
  if (name == "float" || name == "double") return DType::float64;
  return name == "int" ? DType::int64 : parse_dtype(name);
}

Place place_from(nb::handle object) {
  if (std::string_view name; nb::try_cast(object, name)) return parse_place(name);
  Place place;
  if (!nb::try_cast(object, place)) fail<TypeError>("{} is not a device", type_of(object));
  return place;
}

}  // namespace naught::python
