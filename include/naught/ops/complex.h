#pragma once

#include "naught/op.h"

namespace naught {

NAUGHT_UNARY(real, kPure, kAny, "The real part of x.", real(x));
NAUGHT_UNARY(imag, kPure, kAny, "The imaginary part of x.", imag(x));
NAUGHT_UNARY(conj, kPure, kAny, "The complex conjugate of x.", conj(x));
NAUGHT_UNARY(angle, kPure, kInexact, "The phase of x, in radians.", atan2(imag(x), real(x)));

NAUGHT_OP(Tensor, complex, (const Tensor& real, const Tensor& imag), kFunction | kFusible,
          "real + i imag, broadcast.");
NAUGHT_OP(Tensor, polar, (const Tensor& abs, const Tensor& angle), kPure | kFusible,
          "abs * (cos(angle) + i sin(angle)), broadcast.");

}  // namespace naught
