#include "naught/ops/dropout.h"

#include <cmath>

#include "base/fail.h"
#include "core/map.h"
#include "naught/in_place.h"
#include "naught/ops/arithmetic.h"
#include "ops/draw.h"
#include "ops/floating.h"

namespace naught {
namespace {

void check_arguments(const Tensor& x, double p) {
  require_floating(x, "x");
  if (!(p >= 0 && p <= 1)) fail<ValueError>("p must be from 0 to 1, not {}", p);
}

/// Which elements stay. It varies only along `axes`.
Tensor survivors(const Tensor& x, double p, AxisSet axes) {
  return mask_on(x.place(), reduced_shape(x.shape(), ~axes, /*keepdim=*/true), 1 - p);
}

Tensor drop_channels(const Tensor& x, double p, bool training, std::string_view data_format,
                     std::string_view channels_first, std::string_view channels_last) {
  if (data_format != channels_first && data_format != channels_last) {
    fail<ValueError>("data_format must be '{}' or '{}', not '{}'", channels_first, channels_last,
                     data_format);
  }
  if (x.ndim() != std::ssize(data_format)) {
    fail<ValueError>("x must have {} axes, but has shape {}", data_format.size(), x.shape());
  }
  return dropout(x, p, {0, data_format == channels_first ? 1 : -1}, training);
}

Tensor drop_to_floor(const Tensor& x, double p, bool training, AxisSet axes) {
  static constinit const Formula kDropped(
      Domain::kFloating, [](Value x, Raw stays, Value gain, Value shift, Value floor) {
        return select(stays, x, floor) * gain + shift;
      });
  constexpr double kFloor = -1.0507009873554805 * 1.6732632423543772;
  check_arguments(x, p);
  if (!training || p == 0) return x;
  const double gain = p == 1 ? 0 : 1 / std::sqrt((1 - p) * (1 + p * kFloor * kFloor));
  return map(kDropped, {x, survivors(x, p, axes), gain, -gain * kFloor * p, kFloor});
}

}  // namespace

Tensor dropout(const Tensor& x, double p, const Axes& axis, bool training, bool inplace,
               std::string_view mode) {
  static constinit const Formula kDropped(
      Domain::kFloating, [](Value x, Raw stays, Value gain) { return select(stays, x * gain, 0); });
  const Call call;
  check_arguments(x, p);
  const bool upscales = mode == "upscale_in_train";
  if (!upscales && mode != "downscale_in_infer") {
    fail<ValueError>("mode must be 'upscale_in_train' or 'downscale_in_infer', not '{}'", mode);
  }
  const AxisSet axes = normalize_axes(axis, x.ndim());
  if (p == 0 || (!training && upscales)) return x;
  const auto compute = [&](const Tensor& old) {
    if (!training) return multiply(old, 1 - p);
    return map(kDropped, {old, survivors(old, p, axes), upscales ? 1 / (1 - p) : 1.0});
  };
  if (!inplace) return compute(x);
  Tensor target = x;
  return update(target, compute);
}

Tensor dropout2d(const Tensor& x, double p, bool training, std::string_view data_format) {
  const Call call;
  return drop_channels(x, p, training, data_format, "NCHW", "NHWC");
}

Tensor dropout3d(const Tensor& x, double p, bool training, std::string_view data_format) {
  const Call call;
  return drop_channels(x, p, training, data_format, "NCDHW", "NDHWC");
}

Tensor alpha_dropout(const Tensor& x, double p, bool training) {
  const Call call;
  return drop_to_floor(x, p, training, AxisSet().set());
}

Tensor feature_alpha_dropout(const Tensor& x, double p, bool training) {
  const Call call;
  if (x.ndim() < 2) fail<ValueError>("x must have at least 2 axes, but has shape {}", x.shape());
  return drop_to_floor(x, p, training, AxisSet().set(0).set(1));
}

}  // namespace naught
