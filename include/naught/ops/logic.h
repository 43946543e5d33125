#pragma once

#include "naught/op.h"

namespace naught {

NAUGHT_BINARY(equal, kPure, kComparison, "x == y, element by element.", x == y);
NAUGHT_BINARY(not_equal, kPure, kComparison, "x != y.", x != y);
NAUGHT_BINARY(less_than, kPure, kComparison, "x < y.", x < y);
NAUGHT_BINARY(less_equal, kPure, kComparison, "x <= y.", x <= y);
NAUGHT_BINARY(greater_than, kPure, kComparison, "x > y.", x > y);
NAUGHT_BINARY(greater_equal, kPure, kComparison, "x >= y.", x >= y);

NAUGHT_BINARY(logical_and, kPure, kAny, "Whether both are nonzero.", truth(x) & truth(y));
NAUGHT_BINARY(logical_or, kPure, kAny, "Whether either is nonzero.", truth(x) | truth(y));
NAUGHT_BINARY(logical_xor, kPure, kAny, "Whether just one is nonzero.", truth(x) ^ truth(y));
NAUGHT_UNARY(logical_not, kPure, kAny, "Whether x is zero.", ~truth(x));

NAUGHT_BINARY(bitwise_and, kUpdating, kIntegral, "x & y.", (x & y));
NAUGHT_BINARY(bitwise_or, kUpdating, kIntegral, "x | y.", x | y);
NAUGHT_BINARY(bitwise_xor, kUpdating, kIntegral, "x ^ y.", x ^ y);
NAUGHT_UNARY(bitwise_not, kUpdating, kIntegral, "~x.", ~x);

NAUGHT_UNARY(isfinite, kPure, kAnyOrRows, "Whether x is neither infinite nor NaN.", is_finite(x));
NAUGHT_UNARY(isinf, kPure, kAnyOrRows, "Whether x, or either part of it, is infinite.", is_inf(x));
NAUGHT_UNARY(isnan, kPure, kAnyOrRows, "Whether x, or either part of it, is NaN.", is_nan(x));
NAUGHT_UNARY(isposinf, kPure, kAnyOrRows, "Whether x is +inf.", is_inf(x, kInfinity));
NAUGHT_UNARY(isneginf, kPure, kAnyOrRows, "Whether x is -inf.", is_inf(x, -kInfinity));

NAUGHT_OP(Tensor, isclose,
          (const Tensor& x, const Tensor& y, double rtol = 1e-05, double atol = 1e-08,
           bool equal_nan = false),
          kPure | kFusible, "Whether |x - y| <= atol + rtol |y|, element by element.");
NAUGHT_OP(Tensor, allclose,
          (const Tensor& x, const Tensor& y, double rtol = 1e-05, double atol = 1e-08,
           bool equal_nan = false),
          kPure | kFusible, "Whether isclose holds everywhere.");
NAUGHT_OP(Tensor, equal_all, (const Tensor& x, const Tensor& y), kPure,
          "Whether x and y have the same shape and the same elements.");

}  // namespace naught
