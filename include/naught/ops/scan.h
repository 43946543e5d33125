#pragma once

#include "naught/op.h"

namespace naught {

NAUGHT_OP(Tensor, cumsum,
          (const Tensor& x, std::optional<int64_t> axis = {}, std::optional<DType> dtype = {}),
          kUpdating, "Running sums along `axis`, or of the flattened x. Integers give int64.");
NAUGHT_OP(Tensor, cumprod,
          (const Tensor& x, std::optional<int64_t> dim = {}, std::optional<DType> dtype = {}),
          kUpdating,
          "Running products along `dim`, or of the flattened x. The gradient takes linear time and "
          "is right at zeros.");
NAUGHT_OP(
    Tensor, logcumsumexp,
    (const Tensor& x, std::optional<int64_t> axis = {}, std::optional<DType> dtype = {}), kPure,
    "log(cumsum(exp(x))) along `axis`, or of the flattened x, without overflow or underflow.");

/// Running extrema, and their positions.
using Records = std::array<Tensor, 2>;

NAUGHT_OP(Records, cummax,
          (const Tensor& x, std::optional<int64_t> axis = {}, DType dtype = DType::int64), kPure,
          "The largest element so far along `axis`, or of the flattened x, and its latest "
          "position, in `dtype`. NaN wins.");
NAUGHT_OP(Records, cummin,
          (const Tensor& x, std::optional<int64_t> axis = {}, DType dtype = DType::int64), kPure,
          "The smallest element so far; otherwise as cummax.");

NAUGHT_OP(Tensor, diff,
          (const Tensor& x, int64_t n = 1, int64_t axis = -1,
           const std::optional<Tensor>& prepend = {}, const std::optional<Tensor>& append = {}),
          kPure,
          "Each element less the one before it along `axis`, n times over; for bool, whether they "
          "differ. "
          "`prepend` and `append` are joined to x first.");
NAUGHT_OP(Tensor, trapezoid,
          (const Tensor& y, const std::optional<Tensor>& x = {}, std::optional<Operand> dx = {},
           int64_t axis = -1),
          kPure,
          "The integral of y along `axis` by the trapezoid rule; 0 with fewer than two samples. "
          "They lie at x, "
          "which is 1-D or broadcasts against y, or else `dx` apart, by default 1.");
NAUGHT_OP(Tensor, cumulative_trapezoid,
          (const Tensor& y, const std::optional<Tensor>& x = {}, std::optional<Operand> dx = {},
           int64_t axis = -1),
          kPure, "The integrals of trapezoid up to each sample but the first.");

}  // namespace naught
