#include "expr/complex.h"

#include <numbers>

#include "base/fail.h"

namespace naught::expr {
namespace {

Value times_i(const Value& z) { return make_complex(-imag(z), real(z)); }

Value complex_sqrt(const Value& z) {
  const Value left = real(z) < 0;
  const Value large = sqrt(abs(z) * 0.5 + select(left, -real(z), real(z)) * 0.5);
  const Value small = select(large == 0, imag(z), imag(z) / (2 * large));
  const Value turn = copysign(1, imag(z));
  return select(left, make_complex(small * turn, large * turn), make_complex(large, small));
}

// Scaled by exp(-2|a|), so that a large real part does not overflow.
Value complex_tanh(const Value& z) {
  const Value side = copysign(1, real(z));
  const Value decay = exp(-2 * side * real(z));
  const Value rise = expm1(-2 * side * real(z));
  const Value cosine = cos(imag(z));
  return make_complex(-side * rise * (1 + decay), 4 * decay * sin(imag(z)) * cosine) /
         (rise * rise + 4 * decay * cosine * cosine);
}

}  // namespace

Value complex_add(const Value& x, const Value& y) {
  if (!x.is_complex()) return complex_add(y, x);
  return make_complex(real(x) + real(y), y.is_complex() ? imag(x) + imag(y) : imag(x));
}

Value complex_multiply(const Value& x, const Value& y) {
  if (!x.is_complex()) return complex_multiply(y, x);
  if (!y.is_complex()) return make_complex(real(x) * y, imag(x) * y);
  return make_complex(real(x) * real(y) - imag(x) * imag(y), real(x) * imag(y) + imag(x) * real(y));
}

Value complex_divide(const Value& x, const Value& y) {
  if (!y.is_complex()) return make_complex(real(x) / y, imag(x) / y);
  // Scaling first keeps the squared magnitude in range.
  const Value scale = max(abs(real(y)), abs(imag(y)));
  const Value unit = y / scale;
  const Value norm = real(unit) * real(unit) + imag(unit) * imag(unit);
  return select(scale == 0, x, x * (conj(unit) / norm)) / scale;
}

Value complex_pow(const Value& x, const Value& y) {
  const Value base = x.is_complex() ? x : make_complex(x, 0);
  return select(base == 0, cast(y == 0, base.type()), exp(y * log(base)));
}

Value complex_function(Op op, const Value& z) {
  const Value a = real(z);
  const Value b = imag(z);
  switch (op) {
    case Op::sqrt: return complex_sqrt(z);
    case Op::exp: return exp(a) * make_complex(cos(b), sin(b));
    case Op::expm1:
      return make_complex(expm1(a) * cos(b) - 2 * sin(b * 0.5) * sin(b * 0.5), exp(a) * sin(b));
    case Op::log: return make_complex(log(abs(z)), atan2(b, a));
    case Op::log2: return log(z) * std::numbers::log2e;
    case Op::log10: return log(z) * std::numbers::log10e;
    case Op::log1p:
      return make_complex(select(abs(z) < 0.5, log1p(a * (2 + a) + b * b) * 0.5, log(abs(1 + z))),
                          atan2(b, 1 + a));
    case Op::sinh: return make_complex(sinh(a) * cos(b), cosh(a) * sin(b));
    case Op::cosh: return make_complex(cosh(a) * cos(b), sinh(a) * sin(b));
    case Op::tanh: return complex_tanh(z);
    case Op::sin: return -times_i(sinh(times_i(z)));
    case Op::cos: return cosh(times_i(z));
    case Op::tan: return -times_i(tanh(times_i(z)));
    // Kahan's forms, which put the branch cuts where C has them.
    case Op::asin:
      return make_complex(atan2(a, real(sqrt(1 - z) * sqrt(1 + z))),
                          asinh(imag(conj(sqrt(1 - z)) * sqrt(1 + z))));
    case Op::acos:
      return make_complex(2 * atan2(real(sqrt(1 - z)), real(sqrt(1 + z))),
                          asinh(imag(conj(sqrt(1 + z)) * sqrt(1 - z))));
    case Op::acosh:
      return make_complex(asinh(real(conj(sqrt(z - 1)) * sqrt(z + 1))),
                          2 * atan2(imag(sqrt(z - 1)), real(sqrt(z + 1))));
    case Op::atanh: return (log1p(z) - log1p(-z)) * 0.5;
    case Op::asinh: return -times_i(asin(times_i(z)));
    case Op::atan: return -times_i(atanh(times_i(z)));
    default: fail<TypeError>("{} is not supported", z.type());
  }
}

}  // namespace naught::expr
