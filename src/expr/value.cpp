#include "expr/value.h"

#include <cmath>
#include <numbers>

#include "base/element.h"
#include "base/fail.h"
#include "expr/builder.h"
#include "expr/complex.h"

namespace naught::expr {
namespace {

bool either_complex(const Value& x, const Value& y) { return x.is_complex() || y.is_complex(); }

const Value& only_real(const Value& x) {
  if (x.is_complex()) fail<TypeError>("{} is not supported", x.type());
  return x;
}

/// Both in their common type, which is at least `narrowest`.
std::pair<Value, Value> unify(const Value& x, const Value& y, DType narrowest = DType::boolean) {
  Builder& builder = (x.is_literal() ? y : x).builder();
  DType type = narrowest;
  for (const Value* side : {&x, &y}) {
    if (!side->is_literal()) type = promote_types(type, only_real(*side).type());
  }
  const auto convert = [&](const Value& side) {
    return side.is_literal() ? builder.constant(side.literal(), type) : cast(side, type);
  };
  const Value first = convert(x);
  return {first, convert(y)};
}

Value unary(Op op, const Value& x, DType narrowest = DType::int32) {
  const Value a = cast(x, promote_types(only_real(x).type(), narrowest));
  return a.builder().emit({op, a.type(), {a.id(), kNone, kNone}});
}

Value binary(Op op, const Value& x, const Value& y, DType narrowest = DType::int32) {
  const auto [a, b] = unify(x, y, narrowest);
  const bool compares = op >= Op::eq && op <= Op::le;
  return a.builder().emit({op, compares ? DType::boolean : a.type(), {a.id(), b.id(), kNone}});
}

Value rounding(Op op, const Value& x) { return is_inexact(x.type()) ? unary(op, x) : x; }

Value boolean(const Value& any, bool answer) {
  return any.builder().integer(int64_t{answer}, DType::boolean);
}

Value float_to_integer(const Value& x, DType type) {
  Builder& builder = x.builder();
  const double limit = type == DType::int64 ? 0x1p63 : 0x1p31;
  const Value fits = abs(x) < limit;
  const Value whole = builder.emit({Op::cast, type, {select(fits, x, 0).id(), kNone, kNone}});
  const Value below = select(x <= -limit, builder.integer(lowest_of(type).to_int(), type), whole);
  return select(x >= limit, builder.integer(highest_of(type).to_int(), type), below);
}

/// The quotient rounded down and what is left over, as Python's divmod.
std::pair<Value, Value> divmod(const Value& dividend, const Value& divisor) {
  const auto [x, y] = unify(dividend, divisor, DType::int32);
  if (is_floating(x.type())) {
    const Value rest = binary(Op::fmod, x, y);
    const Value overshot = (rest != 0) & ((rest < 0) ^ (y < 0));
    const Value quotient = round((x - rest) / y) - cast(overshot, x.type());
    // A zero quotient has the sign of x / y, and a zero remainder that of y.
    return {select(y == 0, trunc(x / y), copysign(quotient, trunc(x / y))),
            select(overshot, rest + y, select(y < 0, -(0 - rest), rest + 0))};
  }
  const Value checked = cast(require(y != 0, Fault::division_by_zero, y, y), y.type());
  const Value traps = (checked == 0) | (checked == -1);
  const Value quotient = select(traps, -x, binary(Op::div, x, select(traps, 1, checked)));
  const Value rest = x - quotient * y;
  const Value overshot = (rest != 0) & ((rest < 0) ^ (y < 0));
  return {select(overshot, quotient - 1, quotient), select(overshot, rest + y, rest)};
}

}  // namespace

DType Value::type() const {
  const DType part = (*builder_)[real_].type;
  return is_complex() ? complex_of(part) : part;
}

Value make_complex(const Value& real, const Value& imag) {
  const auto [a, b] = unify(real, imag, DType::float32);
  return {&a.builder(), a.id(), b.id()};
}
Value real(const Value& x) { return x.is_complex() ? Value(x.builder_, x.real_) : x; }
Value imag(const Value& x) {
  if (x.is_complex()) return {x.builder_, x.imag_};
  return x.is_literal() ? Value(0) : x.builder().constant(0, x.type());
}
Value conj(const Value& x) { return x.is_complex() ? make_complex(real(x), -imag(x)) : x; }

Value cast(const Value& x, DType dtype) {
  const DType type = computed_as(dtype);
  if (is_complex(type)) {
    return make_complex(cast(real(x), real_of(type)), cast(imag(x), real_of(type)));
  }
  if (x.is_complex()) {
    return type == DType::boolean ? truth(real(x)) | truth(imag(x)) : cast(real(x), type);
  }
  if (is_floating(x.type()) && is_integer(type)) return float_to_integer(x, type);
  return x.builder().emit({Op::cast, type, {x.id(), kNone, kNone}});
}
Value truth(const Value& x) { return cast(x, DType::boolean); }
Value reinterpreted(const Value& x) {
  const bool wide = size_of(only_real(x).type()) == 8;
  const DType integer = wide ? DType::int64 : DType::int32;
  const DType floating = wide ? DType::float64 : DType::float32;
  return x.builder().emit(
      {Op::bit_cast, is_floating(x.type()) ? integer : floating, {x.id(), kNone, kNone}});
}
Value position_of(const Value& any) { return any.builder().position(); }

Value operator-(const Value& x) {
  if (x.is_literal()) return -x.literal();
  return x.is_complex() ? make_complex(-real(x), -imag(x)) : unary(Op::neg, x);
}
Value operator+(const Value& x, const Value& y) {
  if (either_complex(x, y)) return complex_add(x, y);
  return binary(Op::add, x, y);
}
Value operator-(const Value& x, const Value& y) {
  if (either_complex(x, y)) return complex_add(x, -y);
  return binary(Op::sub, x, y);
}
Value operator*(const Value& x, const Value& y) {
  return either_complex(x, y) ? complex_multiply(x, y) : binary(Op::mul, x, y);
}
Value operator/(const Value& x, const Value& y) {
  return either_complex(x, y) ? complex_divide(x, y) : binary(Op::div, x, y, DType::float32);
}
Value floor_divide(const Value& x, const Value& y) { return divmod(x, y).first; }
Value remainder(const Value& x, const Value& y) { return divmod(x, y).second; }
Value gcd(const Value& x, const Value& y) { return binary(Op::gcd, abs(x), abs(y)); }

Value pow(const Value& x, const Value& y) {
  if (either_complex(x, y)) return complex_pow(x, y);
  const auto [base, exponent] = unify(x, y, DType::int32);
  if (is_floating(base.type())) return binary(Op::pow, base, exponent);
  // Only 1 and -1 survive a negative power, and then only its parity counts.
  const Value power = binary(Op::pow, base, select(exponent < 0, exponent & 1, exponent));
  return select((exponent < 0) & (abs(base) != 1), 0, power);
}
Value min(const Value& x, const Value& y) { return binary(Op::min, x, y); }
Value max(const Value& x, const Value& y) { return binary(Op::max, x, y); }
Value atan2(const Value& y, const Value& x) { return binary(Op::atan2, y, x, DType::float32); }
Value hypot(const Value& x, const Value& y) { return binary(Op::hypot, x, y, DType::float32); }
Value copysign(const Value& magnitude, const Value& sign) {
  return binary(Op::copysign, magnitude, sign, DType::float32);
}

Value abs(const Value& x) { return x.is_complex() ? hypot(real(x), imag(x)) : unary(Op::abs, x); }
Value sign(const Value& x) {
  return x.is_complex() ? select(x == 0, 0, x / abs(x)) : unary(Op::sign, x);
}
Value floor(const Value& x) { return rounding(Op::floor, x); }
Value ceil(const Value& x) { return rounding(Op::ceil, x); }
Value round(const Value& x) { return rounding(Op::round, x); }
Value trunc(const Value& x) { return rounding(Op::trunc, x); }

#define NAUGHT_DEFINE(name)                                                                     \
  Value name(const Value& x) {                                                                  \
    return x.is_complex() ? complex_function(Op::name, x) : unary(Op::name, x, DType::float32); \
  }
NAUGHT_DEFINE(sqrt)
NAUGHT_TRANSCENDENTALS(NAUGHT_DEFINE)
#undef NAUGHT_DEFINE

Value polynomial(const Value& x, std::span<const double> coefficients) {
  Value sum = coefficients.back();
  for (size_t k = coefficients.size() - 1; k-- > 0;) sum = sum * x + coefficients[k];
  return sum;
}

Value sinc_series(const Value& x) {
  const int terms = x.type() == DType::float64 ? 13 : 8;  // Enough for the second derivative.
  std::vector<double> series(terms);
  for (int k = 0; k < terms; ++k) {
    series[k] = std::pow(-std::numbers::pi * std::numbers::pi, k) / std::tgamma(2 * k + 2);
  }
  return polynomial(only_real(x) * x, series);
}

Value operator==(const Value& x, const Value& y) {
  if (either_complex(x, y)) return ~(x != y);
  return binary(Op::eq, x, y);
}
Value operator!=(const Value& x, const Value& y) {
  if (!either_complex(x, y)) return binary(Op::ne, x, y);
  return (real(x) != real(y)) | (imag(x) != imag(y));
}
Value operator<(const Value& x, const Value& y) { return binary(Op::lt, x, y); }
Value operator<=(const Value& x, const Value& y) { return binary(Op::le, x, y); }

Value is_nan(const Value& x) { return is_inexact(x.type()) ? x != x : boolean(x, false); }
Value is_inf(const Value& x) {
  if (x.is_complex()) return is_inf(real(x)) | is_inf(imag(x));
  return is_floating(x.type()) ? abs(x) == kInfinity : boolean(x, false);
}
Value is_inf(const Value& x, double infinity) {
  return is_floating(only_real(x).type()) ? x == infinity : boolean(x, false);
}
Value is_finite(const Value& x) {
  if (x.is_complex()) return is_finite(real(x)) & is_finite(imag(x));
  return is_floating(x.type()) ? abs(x) < kInfinity : boolean(x, true);
}

Value operator~(const Value& x) { return unary(Op::bit_not, x, DType::boolean); }
Value operator&(const Value& x, const Value& y) {
  return binary(Op::bit_and, x, y, DType::boolean);
}
Value operator|(const Value& x, const Value& y) { return binary(Op::bit_or, x, y, DType::boolean); }
Value operator^(const Value& x, const Value& y) {
  return binary(Op::bit_xor, x, y, DType::boolean);
}
Value operator<<(const Value& x, const Value& count) { return binary(Op::shift_left, x, count); }
Value operator>>(const Value& x, const Value& count) { return binary(Op::shift_right, x, count); }

Value select(const Value& condition, const Value& x, const Value& y) {
  if (either_complex(x, y)) {
    return make_complex(select(condition, real(x), real(y)), select(condition, imag(x), imag(y)));
  }
  const auto [a, b] = unify(x, y);
  return a.builder().emit({Op::select, a.type(), {truth(condition).id(), a.id(), b.id()}});
}

Value require(const Value& ok, Fault fault, const Value& value, const Value& bound) {
  const auto [a, b] = unify(value, bound, DType::int64);
  return a.builder().emit(
      {Op::require, DType::int64, {ok.id(), a.id(), b.id()}, static_cast<int64_t>(fault)});
}

Value checked(const Value& x, const Value& ok, const char* message) {
  const Value one = ok.builder().integer(1, DType::int64);
  return select(require(ok, stated_fault(message), one, one), x, boolean(ok, false));
}

Value random_bits(const Value& counter, const Value& key) {
  return binary(Op::random, counter, key, DType::int64);
}

}  // namespace naught::expr
