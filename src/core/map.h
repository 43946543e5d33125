#pragma once

#include "core/formula.h"
#include "core/launch.h"

// Formulas over tensors, with gradients of every order.

namespace naught {

/// x itself; with a result dtype, a conversion.
extern const Formula kIdentity;
extern const Formula kSum;

/// The formula at each position of the operands' broadcast shape.
Tensor map(const Formula& formula, Operands operands, std::optional<DType> result = {});

/// The same values, folded without being stored. A product has no gradient here.
Tensor reduce(const Formula& formula, Operands operands, const Reduction& reduction,
              std::optional<DType> result = {});

/// A new tensor from a formula of plain numbers, which may read `position_of`.
Tensor generate(const Formula& formula, Operands numbers, const Shape& shape, DType dtype,
                Place place);

/// Writes the formula's values into `destination`, as `overwrite` does; in one pass where it can.
void map_into(const Tensor& destination, const Formula& formula, Operands operands);

/// Not recorded: for tensors that nobody has seen yet.
void fill(const Tensor& fresh, const Scalar& value);
Tensor filled(const Shape& shape, const Scalar& value, DType dtype, Place place);
/// 0, 1, ... count - 1, as int64.
Tensor iota(int64_t count, Place place);

/// Contiguous, in memory of its own.
Tensor copy(const Tensor& x, DType dtype);
/// These return x itself if it will do.
Tensor convert(const Tensor& x, DType dtype);
Tensor dense_copy_if_needed(const Tensor& x);
Tensor conjugate(const Tensor& x);
/// Undoes a broadcast from `shape` by summing.
Tensor sum_to(const Tensor& x, const Shape& shape);

}  // namespace naught
