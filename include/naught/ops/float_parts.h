#pragma once

#include "naught/op.h"

// The parts of floating numbers: sign, exponent and neighbours.

namespace naught {

NAUGHT_UNARY(signbit, kPure, kAny, "Whether x has a minus sign, as -0.0 does.",
             (is_inexact(x.type()) ? copysign(1, x) : x) < 0);
NAUGHT_BINARY(copysign, kUpdating, kAny, "The magnitude of x with the sign of y.",
              is_inexact(x.type()) ? copysign(x, y) : select(y < 0, -abs(x), abs(x)));
NAUGHT_UNARY(frac, kUpdating, kNumeric, "x - trunc(x).", x - trunc(x));

NAUGHT_OP(Tensor, ldexp, (const Tensor& x, const Tensor& y), kUpdating | kFusible,
          "x * 2^y, also where 2^y itself is out of range.");
NAUGHT_OP(Results, frexp, (const Tensor& x), kPure,
          "A mantissa of magnitude in [1/2, 1) and an exponent, both floating, whose ldexp is x. "
          "Zeros, infinities and NaN are their own mantissas.");
NAUGHT_OP(Tensor, nextafter, (const Tensor& x, const Tensor& y), kPure | kFusible,
          "The neighbour of x in the direction of y.");
NAUGHT_OP(Tensor, nan_to_num,
          (const Tensor& x, double nan = 0.0, std::optional<double> posinf = {},
           std::optional<double> neginf = {}),
          kUpdating | kFusible,
          "x with these in place of NaN and the infinities, which by default become the largest "
          "and the lowest finite number.");

}  // namespace naught
