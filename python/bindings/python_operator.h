#pragma once

#include <limits>

#include "ops/registry.h"
#include "tensor_object.h"

namespace naught::python {

/// One form of an operator as Python calls it: it matches arguments to the record's parameters,
/// and sees to those that every operator has (`name`, `out`, and a factory's `device` and
/// `requires_grad`).
class PythonOperator {
 public:
  PythonOperator(const Operator& record, bool in_place);

  /// The arguments are those of a vectorcall.
  nb::object call(PyObject* const* args, size_t count, PyObject* names) const;
  nb::object signature() const;

  const Operator& record;
  const bool in_place;
  const std::string name;

 private:
  size_t position_of(PyObject* keyword) const;
  nb::object compute(std::span<PyObject* const> given, nb::handle destination) const;
  nb::object compute_as_given(std::span<PyObject* const> given, nb::handle destination) const;
  nb::object call_with_list(size_t first, PyObject* const* args, size_t count,
                            PyObject* names) const;
  nb::object call_with_keywords(PyObject* const* args, size_t count, PyObject* names) const;
  nb::object call_with_extras(std::span<PyObject* const> given, PyObject* const* extras) const;

  size_t positional_ = 0;
  /// The position of the last required parameter, if it is a shape.
  size_t shape_at_ = std::numeric_limits<int>::max();
  size_t rest_at_ = std::numeric_limits<int>::max();
  /// The record's parameters, then the extras; empty for an extra that it does not take.
  std::vector<std::string_view> keywords_;
  std::vector<PyObject*> interned_;
};

}  // namespace naught::python
