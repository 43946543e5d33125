#pragma once

#include "naught/op.h"

namespace naught {

NAUGHT_OP(Tensor, add, (const Operand& x, const Operand& y, Keyword<Scalar> alpha = 1),
          kUpdating | kFormula, "x + alpha * y. The sum of two SelectedRows stays sparse.");
NAUGHT_OP(Tensor, subtract, (const Operand& x, const Operand& y, Keyword<Scalar> alpha = 1),
          kUpdating | kFormula, "x - alpha * y.");
NAUGHT_BINARY(multiply, kUpdating, kAny, "x * y.", (x * y));
NAUGHT_OP(Tensor, divide,
          (const Operand& x, const Operand& y,
           Keyword<std::optional<std::string_view>> rounding_mode = {}),
          kUpdating | kFormula,
          "x / y. Integers give the default floating dtype, unless `rounding_mode` is 'floor' or "
          "'trunc'.");
NAUGHT_BINARY(floor_divide, kUpdating, kNumeric,
              "x / y, rounded down. An integer division by zero is an error.", floor_divide(x, y));
NAUGHT_BINARY(remainder, kUpdating, kNumeric,
              "What floor_divide leaves over; it has the sign of y.", remainder(x, y));
NAUGHT_BINARY(maximum, kPure, kAny,
              "The larger of x and y, or NaN if either is. A tie shares the gradient.", max(x, y));
NAUGHT_BINARY(minimum, kPure, kAny,
              "The smaller of x and y, or NaN if either is. A tie shares the gradient.", min(x, y));
NAUGHT_BINARY(fmax, kPure, kAny, "As maximum, but a NaN loses. At a tie x takes the gradient.",
              select((x >= y) | is_nan(y), x, y));
NAUGHT_BINARY(fmin, kPure, kAny, "As minimum, but a NaN loses. At a tie x takes the gradient.",
              select((x <= y) | is_nan(y), x, y));
NAUGHT_BINARY(heaviside, kPure, kNumeric, "1 where x is positive, y where it is 0, and else 0.",
              select(x == 0, y, x > 0));
NAUGHT_BINARY(gcd, kUpdating, kIntegral, "The greatest common divisor of x and y.", gcd(x, y));
NAUGHT_BINARY(lcm, kUpdating, kIntegral, "The least common multiple of x and y.",
              floor_divide(abs(x), select(x == 0, 1, gcd(x, y))) * abs(y));

NAUGHT_UNARY(neg, kUpdating, kNumeric, "-x.", -x);
NAUGHT_UNARY(abs, kUpdating, kAny, "The magnitude of x. Its gradient at 0 is 0.", abs(x));
NAUGHT_UNARY(sign, kPure, kNumeric, "-1, 0 or 1 as x is below, at or above 0; NaN stays.", sign(x));
NAUGHT_UNARY(square, kUpdating, kNumeric, "x * x.", (x * x));
NAUGHT_UNARY(reciprocal, kUpdating, kInexact, "1 / x.", 1 / x);
NAUGHT_UNARY(floor, kUpdating, kNumeric, "x, rounded down.", floor(x));
NAUGHT_UNARY(ceil, kUpdating, kNumeric, "x, rounded up.", ceil(x));
NAUGHT_OP(Tensor, trunc, (const Tensor& input), kUpdating | kFormula,
          "`input`, rounded toward zero.");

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
           bool bias_after_scale = true, std::optional<std::string_view> act = {}),
          kUpdating | kFusible,
          "x * scale + bias, or (x + bias) * scale, in the dtype of x. `act` names an activation "
          "to follow: 'relu', 'relu6', 'gelu', 'sigmoid', 'silu', 'softmax' or 'tanh'.");
NAUGHT_OP(Tensor, lerp, (const Tensor& x, const Tensor& y, const Operand& weight),
          kUpdating | kFormula, "x + weight * (y - x).");
NAUGHT_OP(Tensor, add_n, (const std::variant<Tensor, std::vector<Tensor>>& inputs), kPure,
          "The sum of tensors of one shape.");
NAUGHT_OP(Tensor, increment, (Tensor x, double value = 1.0), kPure,
          "Adds `value` to x in place, and returns x.");
NAUGHT_OP(Tensor, positive, (const Tensor& x), kFunction, "x itself, which must not be bool.");

NAUGHT_ALIAS("sub", subtract, kUpdating);
NAUGHT_ALIAS("mul", multiply, kUpdating);
NAUGHT_ALIAS("div", divide, kUpdating);
NAUGHT_ALIAS("true_divide", divide, kPure);
NAUGHT_ALIAS("mod", remainder, kUpdating);
NAUGHT_ALIAS("floor_mod", remainder, kUpdating);
NAUGHT_ALIAS("negative", neg, kPure);
NAUGHT_ALIAS("sgn", sign, kPure);
NAUGHT_ALIAS("clamp", clip, kUpdating);

}  // namespace naught
