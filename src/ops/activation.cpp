#include "naught/ops/activation.h"

#include <numbers>

#include "base/element.h"
#include "base/fail.h"
#include "core/map.h"
#include "core/views.h"
#include "expr/rules.h"
#include "expr/special.h"
#include "naught/in_place.h"
#include "ops/draw.h"

namespace naught {
namespace {

constinit const Formula kLeaky(Domain::kFloating,
                               [](Value x, Value slope) { return select(x < 0, x * slope, x); });

Value limited(const Value& x, const Value& low, const Value& high) {
  return select(x <= low, low, select(x >= high, high, x));
}

/// x with `axis` cut into runs of `length`, which make a new axis after it.
Tensor in_runs(const Tensor& x, int axis, int64_t length) {
  Shape shape = x.shape();
  shape[axis] /= length;
  shape.insert(axis + 1, length);
  return reshaped(x, shape);
}

/// The axis, which must divide into `parts`.
int divisible_axis(const Tensor& x, int64_t axis, int64_t parts) {
  const int along = normalize_axis(axis, x.ndim());
  if (x.ndim() == 0 || x.shape()[along] % parts != 0) {
    fail<ValueError>("the size of axis {} must be a multiple of {}, but x has shape {}", axis,
                     parts, x.shape());
  }
  return along;
}

}  // namespace

Tensor leaky_relu(const Tensor& x, double negative_slope) {
  const Call call;
  return map(kLeaky, {x, negative_slope});
}

Tensor prelu(const Tensor& x, const Tensor& weight, std::string_view data_format) {
  static constinit const Formula kLearned(
      Domain::kFloating, [](Value x, Value slope) { return select(x > 0, x, x * slope); });
  constexpr std::array kFormats{"NC", "NCL", "NCHW", "NCDHW", "NLC", "NHWC", "NDHWC"};
  const Call call;
  if (weight.ndim() > 1) fail<ValueError>("weight must be 0-D or 1-D, not {}", weight.shape());
  Shape spread = Shape::filled(x.ndim(), 1);
  if (weight.numel() != 1) {
    if (std::ranges::count(kFormats, data_format) == 0) {
      fail<ValueError>(
          "data_format must be 'NC', 'NCL', 'NCHW', 'NCDHW', 'NLC', 'NHWC' or 'NDHWC', not '{}'",
          data_format);
    }
    const int channels = data_format[1] == 'C' ? 1 : x.ndim() - 1;
    if (x.ndim() < 2 || x.shape()[channels] != weight.numel()) {
      fail<ValueError>("weight must hold one slope, or one for each channel of {} x {}, not {}",
                       data_format, x.shape(), weight.numel());
    }
    spread[channels] = weight.numel();
  }
  return map(kLearned, {x, reshaped(weight, spread)});
}

Tensor rrelu(const Tensor& x, double lower, double upper, bool training) {
  const Call call;
  if (!(0 <= lower && lower <= upper && upper <= 1)) {
    fail<ValueError>("0 <= lower <= upper <= 1 must hold, but they are {} and {}", lower, upper);
  }
  const DType dtype = floating(x.dtype());
  if (!training) return map(kLeaky, {x, (lower + upper) / 2});
  return map(kLeaky, {x, uniform_on(x.place(), x.shape(), dtype, lower, upper)});
}

Tensor thresholded_relu(const Tensor& x, double threshold, double value) {
  static constinit const Formula kAbove(Domain::kFloating, [](Value x, Value bar, Value value) {
    return select(x <= bar, value, x);
  });
  const Call call;
  return map(kAbove, {x, threshold, value});
}

Tensor hardtanh(const Tensor& x, double min, double max) {
  static constinit const Formula kLimited(
      Domain::kFloating, [](Value x, Value low, Value high) { return limited(x, low, high); });
  const Call call;
  if (min > max) fail<ValueError>("min {} is above max {}", min, max);
  return map(kLimited, {x, min, max});
}

Tensor hardsigmoid(const Tensor& x, double slope, double offset) {
  static constinit const Formula kRamp(Domain::kFloating, [](Value x, Value slope, Value offset) {
    return limited(x * slope + offset, 0, 1);
  });
  const Call call;
  return map(kRamp, {x, slope, offset});
}

Tensor hardshrink(const Tensor& x, double threshold) {
  static constinit const Formula kCut(
      Domain::kFloating, [](Value x, Value bar) { return select(abs(x) < bar, 0, x); });
  const Call call;
  return map(kCut, {x, threshold});
}

Tensor softshrink(const Tensor& x, double threshold) {
  static constinit const Formula kShrunk(Domain::kFloating, [](Value x, Value bar) {
    return select(abs(x) <= bar, 0, x - select(x < 0, -bar, bar));
  });
  const Call call;
  if (threshold < 0) fail<ValueError>("threshold must not be negative, but is {}", threshold);
  return map(kShrunk, {x, threshold});
}

Tensor elu(const Tensor& x, double alpha) {
  static constinit const Formula kElu(
      Domain::kFloating, [](Value x, Value alpha) { return select(x > 0, x, alpha * expm1(x)); });
  const Call call;
  return map(kElu, {x, alpha});
}

Tensor celu(const Tensor& x, double alpha) {
  static constinit const Formula kCelu(Domain::kFloating, [](Value x, Value alpha) {
    return select(x > 0, x, alpha * expm1(x / alpha));
  });
  const Call call;
  if (alpha == 0) fail<ValueError>("alpha must not be 0");
  return map(kCelu, {x, alpha});
}

Tensor selu(const Tensor& x, double scale, double alpha) {
  static constinit const Formula kSelu(Domain::kFloating, [](Value x, Value scale, Value alpha) {
    return scale * select(x > 0, x, alpha * expm1(x));
  });
  const Call call;
  if (!(scale > 1)) fail<ValueError>("scale must be above 1, not {}", scale);
  if (alpha < 0) fail<ValueError>("alpha must not be negative, but is {}", alpha);
  return map(kSelu, {x, scale, alpha});
}

Tensor softplus(const Tensor& x, double beta, double threshold) {
  static constinit const Formula kSoftplus(Domain::kFloating, [](Value x, Value beta, Value bar) {
    return select(x * beta > bar, x, softplus(x * beta) * (1 / beta));
  });
  const Call call;
  return map(kSoftplus, {x, beta, threshold});
}

Tensor stanh(const Tensor& x, double scale_a, double scale_b) {
  static constinit const Formula kScaled(
      Domain::kInexact, [](Value x, Value inner, Value outer) { return outer * tanh(inner * x); });
  const Call call;
  return map(kScaled, {x, scale_a, scale_b});
}

Tensor silu(const Tensor& x, std::optional<bool> inplace) {
  const Call call;
  if (inplace != true) return swish(x);
  Tensor target = x;
  return update(target, swish);
}

Tensor gelu(const Tensor& x, std::variant<std::string_view, bool> approximate) {
  constexpr double kRootHalf = 1 / std::numbers::sqrt2;
  constexpr double kSteepness = 4 * kRootHalf * std::numbers::inv_sqrtpi;
  static constinit const Formula kExact(
      Domain::kFloating, [](Value x) { return x * (erf(x * kRootHalf) * 0.5 + 0.5); });
  // (1 + tanh(u)) / 2 is sigmoid(2u), which keeps the digits of the left tail.
  static constinit const Formula kApproximate(Domain::kFloating, [](Value x) {
    return x * sigmoid(x * (x * x * (0.044715 * kSteepness) + kSteepness));
  });
  const Call call;
  const auto* method = std::get_if<std::string_view>(&approximate);
  if (method != nullptr && *method != "tanh" && *method != "none") {
    fail<ValueError>("approximate must be a bool, 'tanh' or 'none', not '{}'", *method);
  }
  const bool approximates = method != nullptr ? *method == "tanh" : std::get<bool>(approximate);
  return map(approximates ? kApproximate : kExact, {x});
}

Tensor glu(const Tensor& x, int64_t axis) {
  static constinit const Formula kGated(Domain::kFloating,
                                        [](Value x, Value gate) { return x * sigmoid(gate); });
  const Call call;
  const int along = divisible_axis(x, axis, 2);
  const int64_t half = x.shape()[along] / 2;
  const std::vector<Tensor> halves = pieces(x, along, {half, half});
  return map(kGated, {halves[0], halves[1]});
}

Tensor maxout(const Tensor& x, int64_t groups, int64_t axis) {
  const Call call;
  if (groups < 1) fail<ValueError>("groups must be at least 1, not {}", groups);
  if (is_complex(x.dtype())) fail<TypeError>("{} is not supported", x.dtype());
  const int along = divisible_axis(x, axis, groups);
  return reduce(kIdentity, {in_runs(x, along, groups)}, {Reducer::max, AxisSet().set(along + 1)});
}

Tensor gumbel_softmax(const Tensor& x, double temperature, bool hard, int64_t axis) {
  static constinit const Formula kNoisy(
      Domain::kFloating, [](Value x, Value wait, Value heat) { return (x - log(wait)) / heat; });
  static constinit const Formula kPlace(Domain::kAny, [](Raw at, Raw x, Raw top, Value beyond) {
    return select(x == top, at, beyond);
  });
  static constinit const Formula kHardened(Domain::kFloating, [](Value soft, Raw at, Raw winner) {
    return cast(at == winner, soft.type()) + (soft - frozen(soft));
  });
  const Call call;
  if (!(temperature > 0)) fail<ValueError>("temperature must be positive, not {}", temperature);
  const DType dtype = floating(x.dtype());
  const Tensor waits = exponential_on(x.place(), x.shape(), computed_as(dtype), 1);
  const Tensor logits = map(kNoisy, {x, waits, temperature});
  const Tensor soft = softmax(logits, axis);
  if (!hard) return convert(soft, dtype);

  const AxisSet along = normalize_axes(axis, x.ndim());
  const Shape line = reduced_shape(x.shape(), ~along, /*keepdim=*/true);
  const Tensor positions = reshaped(iota(line.product(), x.place()), line);
  const Tensor top = reduce(kIdentity, {logits.detach()}, {Reducer::max, along, true});
  const Tensor winner =
      reduce(kPlace, {positions, logits, top, line.product()}, {Reducer::min, along, true});
  return map(kHardened, {soft, positions, winner}, dtype);
}

}  // namespace naught
