#pragma once

#include "naught/op.h"

namespace naught {

NAUGHT_UNARY(sqrt, kUpdating, kInexact, "The square root of x.", sqrt(x));
NAUGHT_UNARY(rsqrt, kUpdating, kInexact, "1 / sqrt(x).", 1 / sqrt(x));
NAUGHT_UNARY(exp, kUpdating, kInexact, "e to the power x.", exp(x));
NAUGHT_UNARY(expm1, kUpdating, kInexact, "exp(x) - 1, exact near 0.", expm1(x));
NAUGHT_UNARY(log, kUpdating, kInexact, "The natural logarithm of x.", log(x));
NAUGHT_UNARY(log2, kUpdating, kInexact, "The logarithm of x to base 2.", log2(x));
NAUGHT_UNARY(log10, kUpdating, kInexact, "The logarithm of x to base 10.", log10(x));
NAUGHT_UNARY(log1p, kUpdating, kInexact, "log(1 + x), exact near 0.", log1p(x));
NAUGHT_BINARY(logaddexp, kPure, kFloating, "log(exp(x) + exp(y)), without overflow.",
              log_add_exp(x, y));
NAUGHT_BINARY(hypot, kUpdating, kFloating, "sqrt(x^2 + y^2), without overflow.", hypot(x, y));

NAUGHT_UNARY(deg2rad, kPure, kFloating, "x degrees in radians.", x * 0.017453292519943295);
NAUGHT_UNARY(rad2deg, kPure, kFloating, "x radians in degrees.", x * 57.29577951308232);
NAUGHT_UNARY(sin, kUpdating, kInexact, "The sine of x.", sin(x));
NAUGHT_UNARY(cos, kUpdating, kInexact, "The cosine of x.", cos(x));
NAUGHT_UNARY(tan, kUpdating, kInexact, "The tangent of x.", tan(x));
NAUGHT_UNARY(asin, kUpdating, kInexact, "The inverse sine of x.", asin(x));
NAUGHT_UNARY(acos, kUpdating, kInexact, "The inverse cosine of x.", acos(x));
NAUGHT_UNARY(atan, kUpdating, kInexact, "The inverse tangent of x.", atan(x));
NAUGHT_BINARY(atan2, kPure, kInexact, "The angle of the point (y, x).", atan2(x, y));

NAUGHT_UNARY(sinh, kUpdating, kInexact, "The hyperbolic sine of x.", sinh(x));
NAUGHT_UNARY(cosh, kUpdating, kInexact, "The hyperbolic cosine of x.", cosh(x));
NAUGHT_UNARY(tanh, kUpdating | kFunctional, kInexact, "The hyperbolic tangent of x.", tanh(x));
NAUGHT_UNARY(asinh, kUpdating, kInexact, "The inverse hyperbolic sine of x.", asinh(x));
NAUGHT_UNARY(acosh, kUpdating, kInexact, "The inverse hyperbolic cosine of x.", acosh(x));
NAUGHT_UNARY(atanh, kUpdating, kInexact, "The inverse hyperbolic tangent of x.", atanh(x));

NAUGHT_UNARY(erf, kUpdating, kInexact, "The error function of x.", erf(x));

// With x = n + r for a whole n, sin(pi x) = +-sin(pi r). The series of sinc(r) has no pole, so the
// derivatives keep their digits near 0, and the zeros at the other integers are exact.
NAUGHT_UNARY(sinc, kUpdating, kInexact, "sin(pi x) / (pi x), and 1 at 0.", [&] {
  const Value whole = round(x);
  const Value rest = x - whole;
  const Value half = whole * 0.5;
  const Value ratio = select(floor(half) == half, rest, -rest) / x;
  return sinc_series(rest) * select(whole == 0, 1, ratio);
}());

}  // namespace naught
