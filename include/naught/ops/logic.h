#pragma once

#include "naught/op.h"

namespace naught {

NAUGHT_BINARY(equal, kUpdating, kComparison, "x == y, element by element.", x == y);
NAUGHT_BINARY(not_equal, kUpdating, kComparison, "x != y.", x != y);
NAUGHT_BINARY(less_than, kUpdating, kComparison, "x < y.", x < y);
NAUGHT_BINARY(less_equal, kUpdating, kComparison, "x <= y.", x <= y);
NAUGHT_BINARY(greater_than, kUpdating, kComparison, "x > y.", x > y);
NAUGHT_BINARY(greater_equal, kUpdating, kComparison, "x >= y.", x >= y);

NAUGHT_BINARY(logical_and, kUpdating, kAny, "Whether both are nonzero.", truth(x) & truth(y));
NAUGHT_BINARY(logical_or, kUpdating, kAny, "Whether either is nonzero.", truth(x) | truth(y));
NAUGHT_BINARY(logical_xor, kUpdating, kAny, "Whether just one is nonzero.", truth(x) ^ truth(y));
NAUGHT_UNARY(logical_not, kUpdating, kAny, "Whether x is zero.", ~truth(x));

NAUGHT_BINARY(bitwise_and, kUpdating, kIntegral, "x & y.", (x & y));
NAUGHT_BINARY(bitwise_or, kUpdating, kIntegral, "x | y.", x | y);
NAUGHT_BINARY(bitwise_xor, kUpdating, kIntegral, "x ^ y.", x ^ y);
NAUGHT_UNARY(bitwise_not, kUpdating, kIntegral, "~x.", ~x);
NAUGHT_OP(Tensor, bitwise_left_shift,
          (const Operand& x, const Operand& y, bool is_arithmetic = true), kUpdating | kFusible,
          "x << y, which is the same arithmetic or logical. A negative y shifts every bit out.");
NAUGHT_OP(Tensor, bitwise_right_shift,
          (const Operand& x, const Operand& y, bool is_arithmetic = true), kUpdating | kFusible,
          "x >> y, filled with the sign bit if `is_arithmetic`, and else with zeros. A negative y "
          "shifts every bit out.");

NAUGHT_UNARY(isfinite, kPure, kAnyOrRows, "Whether x is neither infinite nor NaN.", is_finite(x));
NAUGHT_UNARY(isinf, kPure, kAnyOrRows, "Whether x, or either part of it, is infinite.", is_inf(x));
NAUGHT_UNARY(isnan, kPure, kAnyOrRows, "Whether x, or either part of it, is NaN.", is_nan(x));
NAUGHT_UNARY(isposinf, kPure, kAnyOrRows, "Whether x is +inf.", is_inf(x, kInfinity));
NAUGHT_UNARY(isneginf, kPure, kAnyOrRows, "Whether x is -inf.", is_inf(x, -kInfinity));
NAUGHT_UNARY(isreal, kPure, kAny, "Whether the imaginary part of x is 0.", imag(x) == 0);
NAUGHT_OP(Tensor, is_empty, (const Tensor& x), kPure,
          "Whether x has no elements, as a 0-D tensor.");

NAUGHT_OP(Tensor, isclose,
          (const Tensor& x, const Tensor& y, double rtol = 1e-05, double atol = 1e-08,
           bool equal_nan = false),
          kPure | kFusible, "Whether |x - y| <= atol + rtol |y|, element by element.");
NAUGHT_OP(Tensor, allclose,
          (const Tensor& x, const Tensor& y, double rtol = 1e-05, double atol = 1e-08,
           bool equal_nan = false),
          kPure | kFusible, "Whether isclose holds everywhere.");
NAUGHT_OP(Tensor, isin,
          (const Tensor& x, const Tensor& test_x, bool assume_unique = false, bool invert = false),
          kPure,
          "Whether each element of x is among those of test_x, or with `invert` is not. Either may "
          "hold repeats, which satisfies both values of `assume_unique`.");
NAUGHT_OP(Tensor, equal_all, (const Tensor& x, const Tensor& y), kPure,
          "Whether x and y have the same shape and the same elements.");

NAUGHT_ALIAS("eq", equal, kPure);
NAUGHT_ALIAS("ne", not_equal, kPure);
NAUGHT_ALIAS("less", less_than, kUpdating);
NAUGHT_ALIAS("lt", less_than, kPure);
NAUGHT_ALIAS("le", less_equal, kPure);
NAUGHT_ALIAS("greater", greater_than, kPure);
NAUGHT_ALIAS("gt", greater_than, kPure);
NAUGHT_ALIAS("ge", greater_equal, kPure);
NAUGHT_ALIAS("bitwise_invert", bitwise_not, kUpdating);

}  // namespace naught
