#pragma once

#include "naught/op.h"

namespace naught {

NAUGHT_OP(Tensor, add, (const Operand& x, const Operand& y), kUpdating | kFormula,
          "x + y. The sum of two SelectedRows stays sparse.");
NAUGHT_BINARY(subtract, kUpdating, kNumeric, "x - y.", x - y);
NAUGHT_BINARY(multiply, kUpdating, kAny, "x * y.", (x * y));
NAUGHT_BINARY(divide, kUpdating, kInexact, "x / y. Integers give the default floating dtype.",
              x / y);
NAUGHT_BINARY(floor_divide, kUpdating, kNumeric,
              "x / y, rounded down. An integer division by zero is an error.", floor_divide(x, y));
NAUGHT_BINARY(remainder, kUpdating, kNumeric,
              "What floor_divide leaves over; it has the sign of y.", remainder(x, y));
NAUGHT_BINARY(maximum, kPure, kAny,
              "The larger of x and y, or NaN if either is. A tie shares the gradient.", max(x, y));
NAUGHT_BINARY(minimum, kPure, kAny,
              "The smaller of x and y, or NaN if either is. A tie shares the gradient.", min(x, y));

NAUGHT_UNARY(neg, kUpdating, kNumeric, "-x.", -x);
NAUGHT_UNARY(abs, kUpdating, kAny, "The magnitude of x. Its gradient at 0 is 0.", abs(x));
NAUGHT_UNARY(sign, kPure, kNumeric, "-1, 0 or 1 as x is below, at or above 0; NaN stays.", sign(x));
NAUGHT_UNARY(square, kUpdating, kNumeric, "x * x.", (x * x));
NAUGHT_UNARY(reciprocal, kUpdating, kInexact, "1 / x.", 1 / x);
NAUGHT_UNARY(floor, kUpdating, kNumeric, "x, rounded down.", floor(x));
NAUGHT_UNARY(ceil, kUpdating, kNumeric, "x, rounded up.", ceil(x));
NAUGHT_UNARY(trunc, kUpdating, kNumeric, "x, rounded toward zero.", trunc(x));

NAUGHT_OP(Tensor, round, (const Tensor& x, int64_t decimals = 0), kUpdating | kFusible,
          "x, rounded to `decimals` places; halves go to the even neighbour.");
NAUGHT_OP(Tensor, pow, (const Operand& x, const Operand& y), kUpdating | kFusible,
          "x to the power y. A negative integer power of an integer is truncated toward zero.");
NAUGHT_OP(Tensor, clip,
          (const Tensor& x, const std::optional<Operand>& min = {},
           const std::optional<Operand>& max = {}),
          kUpdating | kFusible,
          "x, limited to [min, max]. The gradient passes at the limits themselves.");
NAUGHT_OP(Tensor, scale,
          (const Tensor& x, const Operand& scale = 1.0, const Operand& bias = 0.0,
           bool bias_after_scale = true),
          kUpdating | kFusible, "x * scale + bias, or (x + bias) * scale, in the dtype of x.");

}  // namespace naught
