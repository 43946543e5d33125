#include "naught/ops/normalization.h"

#include "core/accelerated.h"
#include "core/views.h"
#include "device/routines/normalization.h"
#include "naught/ops/lengths.h"
#include "ops/row_norm.h"
#include "ops/shared_formulas.h"
#include "ops/widened.h"

namespace naught {
namespace {

using routine::ChannelNorm;
using routine::RowNorm;

/// Those of nothing are 0, so that no NaN reaches a gradient.
struct Moments {
  Tensor mean;
  Tensor variance;
};

Moments moments_of(const Tensor& x, AxisSet axes, bool centres = true) {
  const Reduction average{Reducer::sum, axes, true, {{0}}};
  const Tensor mean =
      centres ? reduce(kIdentity, {x}, average) : filled({}, 0, x.dtype(), x.place());
  return {mean, reduce(kSquaredGap, {x, mean}, average)};
}

/// The definition of every norm here. `inputs` are x, the weight and the bias; `view` is x widened
/// and reshaped, and `parameters` the shape in which the other two broadcast against it.
Tensor standardized(const std::vector<Tensor>& inputs, const Tensor& view, const Shape& parameters,
                    const Moments& moments, double epsilon) {
  static constinit const Formula kReciprocalRoot(
      Domain::kAny, [](Value variance, Value epsilon) { return 1 / sqrt(variance + epsilon); });
  static constinit const Formula kAffine(
      Domain::kAny, [](Value x, Value mean, Value factor, Value weight, Value bias) {
        return (x - mean) * factor * weight + bias;
      });
  const auto parameter = [&](const Tensor& given, double fallback) {
    return given.defined() ? reshaped(given, parameters)
                           : filled({}, fallback, view.dtype(), view.place());
  };
  const Tensor factor = map(kReciprocalRoot, {moments.variance, epsilon});
  return reshaped(
      map(kAffine, {view, moments.mean, factor, parameter(inputs[1], 1), parameter(inputs[2], 0)},
          inputs[0].dtype()),
      inputs[0].shape());
}

Tensor normalized_rows(const RowNorm& settings, const std::vector<Tensor>& inputs) {
  const Tensor rows = reshaped(widened(inputs[0]), {settings.rows, settings.width});
  return standardized(inputs, rows, {settings.width},
                      moments_of(rows, AxisSet().set(1), settings.centres), settings.epsilon);
}

/// The result and the moments that it used.
std::pair<Tensor, Moments> channels_and_moments(const ChannelNorm& layout,
                                                const std::vector<Tensor>& inputs) {
  const Tensor view = reshaped(
      inputs[0], {layout.samples, layout.before, layout.groups, layout.members, layout.after});
  const Shape per_channel{layout.groups, layout.members, 1};
  const AxisSet axes = AxisSet().set(0, layout.pools_samples).set(1).set(3).set(4);
  const Moments moments = inputs[3].defined() ? Moments{reshaped(inputs[3], per_channel),
                                                        reshaped(inputs[4], per_channel)}
                                              : moments_of(view, axes);
  return {standardized(inputs, view, per_channel, moments, layout.epsilon), moments};
}

Tensor normalized_channels(const ChannelNorm& layout, const std::vector<Tensor>& inputs) {
  return channels_and_moments(layout, inputs).first;
}

int channel_axis(const Tensor& x, std::string_view data_format) {
  constexpr std::array<std::string_view, 4> kFirst{"NC", "NCL", "NCHW", "NCDHW"};
  constexpr std::array<std::string_view, 3> kLast{"NLC", "NHWC", "NDHWC"};
  require_floating(x, "x");
  if (x.ndim() < 2) fail<ValueError>("x needs samples and channels, but has shape {}", x.shape());
  if (std::ranges::count(kFirst, data_format) > 0) return 1;
  if (std::ranges::count(kLast, data_format) > 0) return x.ndim() - 1;
  fail<ValueError>("data_format must be NC, NCL, NCHW, NCDHW, NLC, NHWC or NDHWC, not '{}'",
                   data_format);
}

/// The arguments of a norm over channels, checked.
class Channels {
 public:
  Channels(const Tensor& x, const std::optional<Tensor>& weight, const std::optional<Tensor>& bias,
           double epsilon, std::string_view data_format)
      : dtype_(x.dtype()) {
    const int axis = channel_axis(x, data_format);
    const Shape& shape = x.shape();
    layout_ = {.samples = shape[0],
               .before = shape.slice(1, axis).product(),
               .groups = shape[axis],
               .members = 1,
               .after = shape.slice(axis + 1, shape.rank()).product(),
               .epsilon = epsilon,
               .pools_samples = false};
    inputs_ = {widened(x), {}, {}, {}, {}};
    if (weight) inputs_[1] = checked_vector(*weight, "weight");
    if (bias) inputs_[2] = checked_vector(*bias, "bias");
  }

  Channels& pool_samples() {
    layout_.pools_samples = true;
    return *this;
  }

  Channels& divide_into(int64_t groups) {
    if (groups < 1 || layout_.groups % groups != 0) {
      fail<ValueError>("num_groups must divide the {} channels, but is {}", layout_.groups, groups);
    }
    layout_.members = layout_.groups / groups;
    layout_.groups = groups;
    return *this;
  }

  /// By the statistics of x, towards which the running ones move.
  Tensor normalize(const std::optional<Tensor>& running_mean = {},
                   const std::optional<Tensor>& running_var = {}, double momentum = 1) const {
    if (running_mean) check_vector(*running_mean, "running_mean");
    if (running_var) check_vector(*running_var, "running_var");
    const auto [y, moments] = result_and_moments();
    if (running_mean) follow(*running_mean, moments.mean, momentum);
    if (running_var) follow(*running_var, moments.variance, momentum);
    return convert(y, dtype_);
  }

  Tensor normalize_by(const std::optional<Tensor>& mean, const std::optional<Tensor>& var) {
    if (!mean || !var) fail<ValueError>("running_mean and running_var are needed here, not None");
    inputs_[3] = checked_vector(*mean, "running_mean");
    inputs_[4] = checked_vector(*var, "running_var");
    return pool_samples().normalize();
  }

 private:
  void check_vector(const Tensor& vector, std::string_view name) const {
    require_floating(vector, name);
    require_shape(vector, name, {layout_.groups * layout_.members});
  }

  Tensor checked_vector(const Tensor& vector, std::string_view name) const {
    check_vector(vector, name);
    return convert(vector, inputs_[0].dtype());
  }

  std::pair<Tensor, Moments> result_and_moments() const {
    const Tensor& x = inputs_[0];
    const ResultForm each{{(layout_.pools_samples ? 1 : layout_.samples) * layout_.groups},
                          x.dtype()};
    auto fast = try_accelerated(layout_, {{x.shape(), x.dtype()}, each, each}, inputs_,
                                normalized_channels);
    if (fast) return {(*fast)[0], {(*fast)[1], (*fast)[2]}};
    return channels_and_moments(layout_, inputs_);
  }

  /// The policy for running statistics: having seen nothing, they keep their bits.
  void follow(const Tensor& running, const Tensor& found, double momentum) const {
    static constinit const Formula kFollow(
        Domain::kAny, [](Value running, Value found, Value kept, Value taken, Raw seen) {
          return select(seen > 0, kept * running + taken * found, running);
        });
    const NoGrad no_grad;
    const Tensor pooled =
        layout_.pools_samples
            ? reshaped(found, running.shape())
            : reduce(kIdentity, {reshaped(found, {layout_.samples, layout_.groups})},
                     {Reducer::sum, AxisSet().set(0), false, {{0}}});
    map_into(running, kFollow, {running, pooled, momentum, 1 - momentum, inputs_[0].numel()});
  }

  DType dtype_;
  ChannelNorm layout_{};
  std::vector<Tensor> inputs_;
};

}  // namespace

Tensor row_norm(const Tensor& x, int first_axis, const std::optional<Tensor>& weight,
                const std::optional<Tensor>& bias, double epsilon, bool centres) {
  const Shape row = x.shape().slice(first_axis, x.ndim());
  const RowNorm settings{x.shape().slice(0, first_axis).product(), row.product(), epsilon, centres};
  const auto parameter = [&](const std::optional<Tensor>& given, std::string_view name) {
    if (!given) return Tensor();
    if (given->shape() != row) require_shape(*given, name, {settings.width});
    return widened_like(x, *given, name);
  };
  const std::vector inputs{x, parameter(weight, "weight"), parameter(bias, "bias")};
  const ResultForm each{{settings.rows}, computed_as(x.dtype())};
  auto fast =
      try_accelerated(settings, {{x.shape(), x.dtype()}, each, each}, inputs, normalized_rows);
  return fast ? fast->front() : normalized_rows(settings, inputs);
}

Tensor layer_norm(const Tensor& x, const Integers& normalized_shape,
                  const std::optional<Tensor>& weight, const std::optional<Tensor>& bias,
                  double epsilon) {
  const Call call;
  require_floating(x, "x");
  const Shape row(normalized_shape);
  const int first_axis = x.ndim() - row.rank();
  if (first_axis < 0 || x.shape().slice(first_axis, x.ndim()) != row) {
    fail<ValueError>("x has shape {}, which does not end in normalized_shape {}", x.shape(), row);
  }
  return row_norm(x, first_axis, weight, bias, epsilon, /*centres=*/true);
}

Tensor batch_norm(const Tensor& x, const std::optional<Tensor>& running_mean,
                  const std::optional<Tensor>& running_var, const std::optional<Tensor>& weight,
                  const std::optional<Tensor>& bias, bool training, double momentum, double epsilon,
                  std::string_view data_format, std::optional<bool> use_global_stats) {
  const Call call;
  Channels channels(x, weight, bias, epsilon, data_format);
  if (use_global_stats.value_or(!training)) return channels.normalize_by(running_mean, running_var);
  return channels.pool_samples().normalize(running_mean, running_var, momentum);
}

Tensor instance_norm(const Tensor& x, const std::optional<Tensor>& running_mean,
                     const std::optional<Tensor>& running_var, const std::optional<Tensor>& weight,
                     const std::optional<Tensor>& bias, bool use_input_stats, double momentum,
                     double eps, std::string_view data_format) {
  const Call call;
  Channels channels(x, weight, bias, eps, data_format);
  return use_input_stats ? channels.normalize(running_mean, running_var, momentum)
                         : channels.normalize_by(running_mean, running_var);
}

Tensor group_norm(const Tensor& x, int64_t num_groups, double epsilon,
                  const std::optional<Tensor>& weight, const std::optional<Tensor>& bias,
                  std::string_view data_format) {
  const Call call;
  return Channels(x, weight, bias, epsilon, data_format).divide_into(num_groups).normalize();
}

Tensor local_response_norm(const Tensor& x, int64_t size, double alpha, double beta, double k,
                           std::string_view data_format) {
  static constinit const Formula kPlusSquare(Domain::kAny,
                                             [](Value total, Value x) { return total + x * x; });
  static constinit const Formula kDamped(Domain::kAny,
                                         [](Value x, Value total, Value rate, Value k, Value beta) {
                                           return x * pow(k + rate * total, -beta);
                                         });
  const Call call;
  const int axis = channel_axis(x, data_format);
  if (size < 1) fail<ValueError>("size must be positive, not {}", size);
  const Tensor values = widened(x);
  const Tensor zero = filled({}, 0, values.dtype(), x.place());
  const auto zeros = [&](int64_t count) {
    Shape shape = x.shape();
    shape[axis] = count;
    return broadcast(zero, shape);
  };
  const int64_t channels = x.shape()[axis];
  const int64_t before = std::min(size / 2, channels);
  const int64_t after = std::min((size - 1) / 2, channels);
  const Tensor padded = joined({zeros(before), values, zeros(after)}, axis);
  Tensor total = zero;
  for (int64_t offset = 0; offset <= before + after; ++offset) {
    total = map(kPlusSquare, {total, narrowed(padded, axis, offset, channels)});
  }
  return map(kDamped, {values, total, alpha / static_cast<double>(size), k, beta}, x.dtype());
}

Tensor normalize(const Tensor& x, double p, int64_t axis, double epsilon) {
  static constinit const Formula kScaled(Domain::kAny, [](Value x, Value norm, Value epsilon) {
    return x / select(norm < epsilon, epsilon, norm);
  });
  const Call call;
  require_floating(x, "x");
  const Tensor values = widened(x);
  return map(kScaled, {values, vector_norm(values, p, axis, true), epsilon}, x.dtype());
}

}  // namespace naught
