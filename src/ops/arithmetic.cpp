#include "naught/ops/arithmetic.h"

#include <cmath>

#include "base/fail.h"
#include "core/map.h"
#include "naught/in_place.h"
#include "naught/ops/activation.h"
#include "naught/ops/manipulation.h"
#include "naught/ops/math.h"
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

Tensor scaled(const Tensor& x, const Operand& scale, const Operand& bias, bool bias_after_scale) {
  static constinit const Formula kAfter(Domain::kNumeric,
                                        [](Value x, Value a, Value b) { return x * a + b; });
  static constinit const Formula kBefore(Domain::kNumeric,
                                         [](Value x, Value a, Value b) { return (x + b) * a; });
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

Tensor activated(const Tensor& x, std::string_view name) {
  if (name == "relu") return relu(x);
  if (name == "relu6") return relu6(x);
  if (name == "gelu") return gelu(x);
  if (name == "sigmoid") return sigmoid(x);
  if (name == "silu") return silu(x);
  if (name == "softmax") return softmax(x);
  if (name == "tanh") return tanh(x);
  fail<ValueError>(
      "act must be 'relu', 'relu6', 'gelu', 'sigmoid', 'silu', 'softmax' or 'tanh', not '{}'",
      name);
}

}  // namespace

Tensor add(const Operand& x, const Operand& y, Scalar alpha) {
  static constinit const Formula kWeighted(
      Domain::kAny, [](Value x, Value y, Value alpha) { return x + alpha * y; });
  const Call call;
  if (alpha.to_complex() != 1.0) return map(kWeighted, {x, y, alpha});
  return is_sparse(x) || is_sparse(y) ? add_sparse(x, y) : map(kSum, {x, y});
}

Tensor subtract(const Operand& x, const Operand& y, Scalar alpha) {
  static constinit const Formula kPlain(Domain::kNumeric, [](Value x, Value y) { return x - y; });
  static constinit const Formula kWeighted(
      Domain::kNumeric, [](Value x, Value y, Value alpha) { return x + -alpha * y; });
  const Call call;
  return alpha.to_complex() == 1.0 ? map(kPlain, {x, y}) : map(kWeighted, {x, y, alpha});
}

Tensor divide(const Operand& x, const Operand& y, std::optional<std::string_view> rounding_mode) {
  static constinit const Formula kPlain(Domain::kInexact, [](Value x, Value y) { return x / y; });
  static constinit const Formula kTruncated(Domain::kNumeric, [](Value x, Value y) {
    if (is_inexact(x.type())) return trunc(x / y);
    return floor_divide(x, y) + ((remainder(x, y) != 0) & ((x < 0) ^ (y < 0)));
  });
  const Call call;
  if (!rounding_mode) return map(kPlain, {x, y});
  if (rounding_mode == "floor") return floor_divide(x, y);
  if (rounding_mode == "trunc") return map(kTruncated, {x, y});
  fail<ValueError>("rounding_mode must be None, 'floor' or 'trunc', not '{}'", *rounding_mode);
}

Tensor trunc(const Tensor& input) {
  static constinit const Formula kTruncated(Domain::kNumeric, [](Value x) { return trunc(x); });
  const Call call;
  return map(kTruncated, {input});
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

Tensor scale(const Tensor& x, const Operand& scale, const Operand& bias, bool bias_after_scale,
             std::optional<std::string_view> act) {
  const Call call;
  const Tensor result = scaled(x, scale, bias, bias_after_scale);
  return act ? activated(result, *act) : result;
}

Tensor lerp(const Tensor& x, const Tensor& y, const Operand& weight) {
  static constinit const Formula kLerp(Domain::kInexact,
                                       [](Value a, Value b, Value t) { return a + t * (b - a); });
  const Call call;
  return map(kLerp, {x, y, weight});
}

Tensor add_n(const std::variant<Tensor, std::vector<Tensor>>& inputs) {
  static constinit const Formula kSumOfFour(
      Domain::kAny, [](Value a, Value b, Value c, Value d) { return a + b + c + d; });
  const Call call;
  const auto* only = std::get_if<Tensor>(&inputs);
  const auto terms = only != nullptr ? std::span(only, 1) : std::get<std::vector<Tensor>>(inputs);
  if (terms.empty()) fail<ValueError>("inputs must hold at least one tensor");
  for (const Tensor& term : terms) {
    if (term.shape() != terms[0].shape()) {
      fail<ValueError>("inputs must have one shape, but hold {} and {}", terms[0].shape(),
                       term.shape());
    }
  }
  Tensor total = terms.size() == 1 ? copy(terms[0], terms[0].dtype()) : terms[0];
  size_t next = 1;
  for (; next + 3 <= terms.size(); next += 3) {
    total = map(kSumOfFour, {total, terms[next], terms[next + 1], terms[next + 2]});
  }
  for (; next < terms.size(); ++next) total = add(total, terms[next]);
  return total;
}

Tensor increment(Tensor x, double value) {
  const Call call;
  return update(x, [&](const Tensor& old) { return scale(old, 1, value); });
}

Tensor positive(const Tensor& x) {
  const Call call;
  if (x.dtype() == DType::boolean) fail<TypeError>("{} is not supported", x.dtype());
  return x;
}

}  // namespace naught
