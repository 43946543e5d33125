#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "naught/tensor.h"

// An operator's record is its declaration. To a user of these headers the macros below declare a
// plain function. The library reads each header once more, after src/ops/record.h, which makes each
// record callable by name and turns each element-wise record's formula into its definition.

namespace naught {

/// Marks a parameter that Python takes by keyword only.
template <class T>
using Keyword = T;
/// Marks a list of tensors that Python takes as `*operands`.
template <class T>
using Rest = T;

/// One number or a list of them.
template <class T>
struct List : std::vector<T> {
  List() = default;
  List(T value) : std::vector<T>{value}, is_single(true) {}
  List(std::initializer_list<T> values) : std::vector<T>(values) {}
  List(std::vector<T> values) : std::vector<T>(std::move(values)) {}

  /// It was given as a number, and not as a list of one.
  bool is_single = false;
};
/// From Python, nested lists are flattened.
using Integers = List<int64_t>;
using Numbers = List<double>;

/// Results whose number depends on the arguments. Python gets a tuple, or the only tensor; as in a
/// std::array of results, an undefined tensor is None.
struct Results : std::vector<Tensor> {
  using vector::vector;
  Results(std::vector<Tensor> tensors) : vector(std::move(tensors)) {}
};

/// The forms that an operator takes in Python, and what a graph needs to know of it.
enum Form : unsigned {
  kFunction = 1U << 0,    ///< naught.f(x)
  kMethod = 1U << 1,      ///< x.f()
  kFunctional = 1U << 2,  ///< naught.nn.functional.f(x)
  kLinalg = 1U << 3,
  kFft = 1U << 4,
  kSignal = 1U << 5,
  kGeometric = 1U << 6,
  kVision = 1U << 7,  ///< naught.vision.ops.f(x)
  kIncubate = 1U << 8,
  kFused = 1U << 9,  ///< naught.incubate.nn.functional.f(x)

  kInPlace = 1U << 16,   ///< f_ beside each of the above
  kReshapes = 1U << 17,  ///< It returns a view, which f_ turns its argument into
  kFactory = 1U << 18,   ///< Also takes device= and requires_grad=

  /// It is only `map` and `reduce` over its arguments, and reads no size, so it can be fused.
  kFusible = 1U << 24,
  /// Likewise, and it passes on a number that it gets as an Operand without looking at it.
  kFormula = 1U << 25 | kFusible,
  /// The number of its results, or their rank, can change with the sizes.
  kVariable = 1U << 26,
  /// It changes autograd's state.
  kStateful = 1U << 27,

  kPure = kFunction | kMethod,
  kUpdating = kPure | kInPlace,
  kCreation = kFunction | kFactory,
};

}  // namespace naught

#ifndef NAUGHT_OP_AS

/// An operator whose Python name is not its C++ one.
#define NAUGHT_OP_AS(python_name, Result, name, parameters, forms, doc) Result name parameters
/// Another Python name for a record above it.
#define NAUGHT_ALIAS(python_name, name, forms) static_assert(true)

// Element-wise operators. The last argument is a formula in x, or x and y; the gradients of every
// order come from it. `domain` says which dtypes it takes (see Domain in src/core/formula.h).
#define NAUGHT_UNARY(name, forms, domain, doc, ...) Tensor name(const Tensor& x)
#define NAUGHT_BINARY(name, forms, domain, doc, ...) Tensor name(const Operand& x, const Operand& y)

#endif

#define NAUGHT_OP(Result, name, parameters, forms, doc) \
  NAUGHT_OP_AS(#name, Result, name, parameters, forms, doc)
