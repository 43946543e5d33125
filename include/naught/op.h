#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "naught/tensor.h"

// An operator's record is its declaration. To a user of these headers the macros below declare a
// plain function. The library reads the same headers twice more: src/ops/registry.cpp makes each
// record callable by name, which is all that Python needs, and src/ops/formulas.cpp turns each
// element-wise record's formula into its definition.

namespace naught {

/// Marks a parameter that Python takes by keyword only.
template <class T>
using Keyword = T;

/// The forms that an operator takes in Python.
enum Form : unsigned {
  kFunction = 1U << 0,    ///< naught.f(x)
  kMethod = 1U << 1,      ///< x.f()
  kFunctional = 1U << 2,  ///< naught.nn.functional.f(x)
  kInPlace = 1U << 3,     ///< f_ beside each of the above
  kFactory = 1U << 4,     ///< Also takes device= and requires_grad=
  kPure = kFunction | kMethod,
  kUpdating = kPure | kInPlace,
  kCreation = kFunction | kFactory,
};

}  // namespace naught

#ifndef NAUGHT_OP_AS
/// An operator whose Python name C++ cannot spell.
#define NAUGHT_OP_AS(python_name, Result, name, parameters, forms, doc) Result name parameters
#endif

#define NAUGHT_OP(Result, name, parameters, forms, doc) \
  NAUGHT_OP_AS(#name, Result, name, parameters, forms, doc)

// Element-wise operators. The last argument is a formula in x, or x and y; the gradients of every
// order come from it. `domain` says which dtypes it takes (see Domain in src/core/formula.h).
#ifndef NAUGHT_UNARY
#define NAUGHT_UNARY(name, forms, domain, doc, ...) \
  NAUGHT_OP(Tensor, name, (const Tensor& x), forms, doc)
#define NAUGHT_BINARY(name, forms, domain, doc, ...) \
  NAUGHT_OP(Tensor, name, (const Operand& x, const Operand& y), forms, doc)
#endif
