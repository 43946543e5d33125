#include "naught/ops/float_parts.h"

#include <numbers>

#include "base/element.h"
#include "base/fail.h"
#include "base/precision.h"
#include "core/map.h"
#include "expr/rules.h"

namespace naught {
namespace {

DType integer_like(const Value& x) {
  return x.type() == DType::float64 ? DType::int64 : DType::int32;
}

/// x * 2^n for a whole n of up to three times the largest exponent.
Value times_power_of_two(const Value& x, const Value& n) {
  const Precision precision = precision_of(x.type());
  const auto power = [&](const Value& exponent) {
    // The sum is exact, and leaves the biased exponent in the lowest bits.
    const double rounder = std::ldexp(1.0, precision.digits - 1) + precision.bias;
    return reinterpreted(reinterpreted(exponent + rounder) << (precision.digits - 1));
  };
  const Value third = trunc(n / 3);
  return x * power(n - 2 * third) * power(third) * power(third);
}

Value exponent_of(const Value& x) {
  const Precision precision = precision_of(x.type());
  const Value subnormal = abs(x) < precision.smallest_normal();
  const Value field =
      reinterpreted(abs(select(subnormal, x * 0x1p64, x))) >> (precision.digits - 1);
  const Value exponent =
      cast(select(subnormal, field - 64, field) - (precision.bias - 1), x.type());
  return select(is_finite(x) & (x != 0), exponent, 0);
}

}  // namespace

Tensor ldexp(const Tensor& x, const Tensor& y) {
  static constinit const Formula kScaled(Domain::kFloating, [](Value x, Value y) {
    const double limit = 2.5 * precision_of(x.type()).bias;
    const Value exponent = select(y > limit, limit, select(y < -limit, -limit, y));
    const Value whole = round(exponent);
    return times_power_of_two(x, whole) * exp((exponent - whole) * std::numbers::ln2);
  });
  const Call call;
  return map(kScaled, {x, y});
}

Results frexp(const Tensor& x) {
  static constinit const Formula kMantissa(
      Domain::kFloating, [](Value x) { return times_power_of_two(x, -exponent_of(x)); });
  static constinit const Formula kExponent(Domain::kFloating,
                                           [](Value x) { return exponent_of(x); });
  const Call call;
  return {map(kMantissa, {x}), map(kExponent, {x})};
}

Tensor nextafter(const Tensor& x, const Tensor& y) {
  // The half types are computed in float32, of whose steps `stride` make one of theirs.
  static constinit const Formula kNext(
      Domain::kFloating,
      [](Value x, Value y, Raw stride, Value smallest, Value smallest_normal, Value largest) {
        const Value outward = (x < y) ^ (x < 0);
        const Value step = cast(stride, integer_like(x));
        const Value size = abs(x);
        const Value near = size + select(outward, smallest, -smallest);
        const Value far = reinterpreted(reinterpreted(size) + select(outward, step, -step));
        const Value moved = select(size <= smallest_normal, near, select(is_inf(x), largest, far));
        const Value next = select(x == 0, copysign(smallest, y), copysign(moved, x));
        const Value value = select(x == y, y, select(is_nan(x) | is_nan(y), kNaN, next));
        return with_slope(value, x, [](const Value&, const Value&) { return Value(1); });
      });
  const Call call;
  const DType dtype = promote_types(x.dtype(), y.dtype());
  if (!is_floating(dtype)) fail<TypeError>("x and y must be floating, not {}", dtype);
  const Precision precision = precision_of(dtype);
  const int stride = 1 << (precision_of(computed_as(dtype)).digits - precision.digits);
  return map(kNext, {convert(x, dtype), convert(y, dtype), stride, precision.smallest(),
                     precision.smallest_normal(), precision.largest()});
}

Tensor nan_to_num(const Tensor& x, double nan, std::optional<double> posinf,
                  std::optional<double> neginf) {
  static constinit const Formula kReplaced(
      Domain::kFloating, [](Value x, Value nan, Value above, Value below) {
        return select(is_nan(x), nan,
                      select(is_inf(x, kInfinity), above, select(is_inf(x, -kInfinity), below, x)));
      });
  const Call call;
  if (!is_inexact(x.dtype())) return copy(x, x.dtype());
  const double largest = precision_of(x.dtype()).largest();
  return map(kReplaced, {x, nan, posinf.value_or(largest), neginf.value_or(-largest)});
}

}  // namespace naught
