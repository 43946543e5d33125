#include "naught/ops/arithmetic.h"

#include <cmath>

#include "base/fail.h"
#include "core/map.h"
#include "naught/ops/manipulation.h"
#include "naught/selected_rows.h"

namespace naught {
namespace {

/// The powers that have a cheaper form, which also keeps more digits.
const Formula* shortcut_for(const Scalar& exponent) {
  static constinit const Formula kSquare(Domain::kNumeric, [](Value x, Value) { return x * x; });
  static constinit const Formula kCube(Domain::kNumeric, [](Value x, Value) { return x * x * x; });
  static constinit const Formula kRoot(Domain::kNumeric, [](Value x, Value) {
    return x.is_complex() ? sqrt(x) : select(x == -kInfinity, kInfinity, sqrt(x + 0));
  });
  if (is_complex(exponent.dtype())) return nullptr;
  const double power = exponent.to_double();
  if (power == 2 || power == 3) return power == 2 ? &kSquare : &kCube;
  return power == 0.5 ? &kRoot : nullptr;
}

bool is_sparse(const Operand& x) { return x.is_tensor() && impl_of(x.tensor()).sparse; }

Tensor add_sparse(const Operand& x, const Operand& y) {
  if (!is_sparse(x)) return add_sparse(y, x);
  const SelectedRows first(x.tensor());
  if (!is_sparse(y)) return add(first.to_dense(), y);
  const SelectedRows second(y.tensor());
  if (first.shape() != second.shape()) {
    fail<ValueError>("SelectedRows of shapes {} and {} cannot be added", first.shape(),
                     second.shape());
  }
  return SelectedRows(concat({first.rows(), second.rows()}),
                      concat({first.value(), second.value()}), first.height());
}

}  // namespace

Tensor add(const Operand& x, const Operand& y) {
  const Call call;
  return is_sparse(x) || is_sparse(y) ? add_sparse(x, y) : map(kSum, {x, y});
}

Tensor round(const Tensor& x, int64_t decimals) {
  static constinit const Formula kWhole(Domain::kNumeric, [](Value x) { return round(x); });
  static constinit const Formula kFraction(Domain::kNumeric, [](Value x, Raw power) {
    if (!is_inexact(x.type())) return x;
    const Value scaled = x * power;
    return select(is_finite(scaled), round(scaled) / power, x);
  });
  static constinit const Formula kMultiple(
      Domain::kNumeric, [](Value x, Raw power) { return round(x / power) * power; });
  const Call call;
  if (decimals == 0) return map(kWhole, {x});
  const double power = std::pow(10.0, std::min(std::abs(static_cast<double>(decimals)), 308.0));
  return map(decimals > 0 ? kFraction : kMultiple, {x, power});
}

Tensor pow(const Operand& x, const Operand& y) {
  static constinit const Formula kPower(Domain::kNumeric,
                                        [](Value x, Value y) { return pow(x, y); });
  const Call call;
  const Formula* shortcut = y.is_tensor() ? nullptr : shortcut_for(y.scalar());
  return map(shortcut != nullptr ? *shortcut : kPower, {x, y});
}

Tensor clip(const Tensor& x, const std::optional<Operand>& min, const std::optional<Operand>& max) {
  static constexpr auto kRaise = [](Value x, Value low) { return select(x < low, low, x); };
  static constexpr auto kLower = [](Value x, Value high) { return select(x > high, high, x); };
  static constinit const Formula kAtLeast(Domain::kNumeric, kRaise);
  static constinit const Formula kAtMost(Domain::kNumeric, kLower);
  static constinit const Formula kBetween(Domain::kNumeric, [](Value x, Value low, Value high) {
    return kLower(kRaise(x, low), high);
  });
  const Call call;
  if (!min && !max) return copy(x, x.dtype());
  if (min && max && !min->is_tensor() && !max->is_tensor() &&
      min->scalar().to_double() > max->scalar().to_double()) {
    fail<ValueError>("min {} is above max {}", min->scalar(), max->scalar());
  }
  const auto dtype = is_floating(x.dtype()) ? std::optional(x.dtype()) : std::nullopt;
  if (min && max) return map(kBetween, {x, *min, *max}, dtype);
  return min ? map(kAtLeast, {x, *min}, dtype) : map(kAtMost, {x, *max}, dtype);
}

Tensor scale(const Tensor& x, const Operand& scale, const Operand& bias, bool bias_after_scale) {
  static constinit const Formula kAfter(Domain::kNumeric,
                                        [](Value x, Value a, Value b) { return x * a + b; });
  static constinit const Formula kBefore(Domain::kNumeric,
                                         [](Value x, Value a, Value b) { return (x + b) * a; });
  const Call call;
  const Formula& formula = bias_after_scale ? kAfter : kBefore;
  if (!is_integer(x.dtype())) return map(formula, {x, scale, bias}, x.dtype());
  // float32 would lose an integer's digits: whole factors stay integers, others use float64.
  const auto whole = [](const Operand& operand) {
    const double value = operand.scalar().to_double();
    return !operand.is_tensor() && value == std::trunc(value) && std::abs(value) < 0x1p31;
  };
  if (whole(scale) && whole(bias)) {
    return map(formula, {x, scale.scalar().to_int(), bias.scalar().to_int()});
  }
  return map(formula, {convert(x, DType::float64), scale, bias}, x.dtype());
}

}  // namespace naught
