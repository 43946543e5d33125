#include <cmath>

#include "base/element.h"
#include "base/fail.h"
#include "core/map.h"
#include "core/views.h"
#include "naught/ops/resizing.h"
#include "naught/ops/selection.h"
#include "ops/pooling.h"

namespace naught {
namespace {

enum class Filter : uint8_t { nearest, linear, cubic, area };

Filter parse_mode(std::string_view mode, const Tensor& x) {
  struct Mode {
    std::string_view name;
    Filter filter;
    int axes;  ///< 0 for any number
  };
  constexpr std::array<Mode, 6> kModes{{{"nearest", Filter::nearest, 0},
                                        {"linear", Filter::linear, 3},
                                        {"bilinear", Filter::linear, 4},
                                        {"trilinear", Filter::linear, 5},
                                        {"bicubic", Filter::cubic, 4},
                                        {"area", Filter::area, 0}}};
  for (const auto& [name, filter, axes] : kModes) {
    if (!equal_ignoring_case(mode, name)) continue;
    if (axes == 0 ? x.ndim() >= 3 && x.ndim() <= 5 : x.ndim() == axes) return filter;
    fail<ValueError>("mode '{}' takes an x of {} axes, not of shape {}", name,
                     axes == 0 ? "3 to 5" : std::to_string(axes), x.shape());
  }
  fail<ValueError>(
      "mode must be 'nearest', 'linear', 'bilinear', 'trilinear', 'bicubic' or 'area', not '{}'",
      mode);
}

/// One axis of a resizing.
struct Scaling {
  int axis;
  int64_t input;
  int64_t output;
  /// The distance between the samples, in pixels of the input.
  double step;
};

/// Where a sample falls on an edge, Paddle and PyTorch let float32 decide, and models were trained
/// on that. It cannot tell the pixels of a very long axis apart.
DType deciding_dtype(const Scaling& scaling) {
  constexpr int64_t kLong = 1 << 20;
  return std::max(scaling.input, scaling.output) < kLong ? DType::float32 : DType::float64;
}

Taps nearest_taps(const Scaling& scaling) {
  const bool narrow = deciding_dtype(scaling) == DType::float32;
  std::vector<Taps::Run> runs(scaling.output);
  for (int64_t o = 0; o < scaling.output; ++o) {
    const double at = narrow ? static_cast<float>(o) * static_cast<float>(scaling.step)
                             : static_cast<double>(o) * scaling.step;
    runs[o] = {std::min(static_cast<int64_t>(at), scaling.input - 1), 1};
  }
  return box_taps(scaling.axis, scaling.input, std::move(runs));
}

/// std::floor is a call, and a long axis would make millions.
int64_t floor_of(double x) {
  const auto whole = static_cast<int64_t>(x);
  return whole - int64_t{static_cast<double>(whole) > x};
}

struct Sampler {
  Filter filter;
  /// How far into its pixel a sample lies, as seen from both grids.
  double offset;
  bool antialias;

  double weight_at(double distance) const {
    const double d = std::abs(distance);
    if (filter == Filter::linear) return std::max(1 - d, 0.0);
    // Keys's cubic, with OpenCV's parameter, or Pillow's against aliasing.
    const double a = antialias ? -0.5 : -0.75;
    if (d < 1) return ((a + 2) * d - (a + 3)) * d * d + 1;
    return d < 2 ? a * (d - 1) * (d - 2) * (d - 2) : 0;
  }

  /// Past the ends, the first and last pixels repeat; but an antialiasing filter is cut off there,
  /// and scaled to add up to 1.
  Taps taps(const Scaling& scaling) const {
    const double stretch = antialias ? std::max(scaling.step, 1.0) : 1;
    const double radius = (filter == Filter::linear ? 1 : 2) * stretch;
    const auto centre = [&](int64_t o) {
      return (static_cast<double>(o) + offset) * scaling.step - offset;
    };
    const auto reach = [&](int64_t o) {
      return std::pair(floor_of(centre(o) - radius) + 1, -floor_of(-centre(o) - radius) - 1);
    };
    const auto inside = [&](int64_t i) { return std::clamp<int64_t>(i, 0, scaling.input - 1); };

    std::vector<Taps::Run> runs(scaling.output);
    for (int64_t o = 0; o < scaling.output; ++o) {
      const auto [low, high] = reach(o);
      runs[o] = {inside(low), inside(high) - inside(low) + 1};
    }
    Taps taps = blank_taps(scaling.axis, scaling.input, std::move(runs));
    for (int64_t o = 0; o < scaling.output; ++o) {
      const auto weights = std::span(taps.weights).subspan(o * taps.width, taps.runs[o].count);
      double total = 0;
      for (auto [i, last] = reach(o); i <= last; ++i) {
        if (antialias && i != inside(i)) continue;
        const double weight = weight_at((static_cast<double>(i) - centre(o)) / stretch);
        weights[inside(i) - taps.runs[o].first] += weight;
        total += weight;
      }
      if (!antialias) continue;
      for (double& weight : weights) weight /= total;
    }
    return taps;
  }
};

Shape scaled_sizes(const Shape& input, const Numbers& factors) {
  if (!factors.is_single && std::ssize(factors) != input.rank()) {
    fail<ValueError>("scale_factor must be a number or a list of {}, not a list of {}",
                     input.rank(), factors.size());
  }
  Shape output = input;
  for (int i = 0; i < input.rank(); ++i) {
    const double factor = factors[factors.is_single ? 0 : i];
    const double size = static_cast<double>(input[i]) * factor;
    if (!(factor > 0 && size <= std::numeric_limits<int32_t>::max())) {
      fail<ValueError>("scale_factor must be positive and give a size below 2^31, not {}", factor);
    }
    output[i] = static_cast<int64_t>(size);
  }
  return output;
}

/// `factors`, if given, set the steps.
std::vector<Scaling> scalings_of(const Tensor& x, ImageFormat format, const Shape& output,
                                 const Numbers* factors, bool align_corners) {
  std::vector<Scaling> scalings;
  for (int i = 0; i < format.rank; ++i) {
    const int axis = format.first_axis() + i;
    const int64_t input = x.shape()[axis];
    if (input == 0 && output[i] > 0) {
      fail<ValueError>("axis {} of shape {} is empty, so there is nothing to interpolate", axis,
                       x.shape());
    }
    const int64_t ends = align_corners ? 1 : 0;
    double step = 0;
    if (factors != nullptr && !align_corners) {
      step = 1 / (*factors)[factors->is_single ? 0 : i];
    } else if (output[i] > ends) {
      step = static_cast<double>(input - ends) / static_cast<double>(output[i] - ends);
    }
    if (step != 1 || input != output[i]) scalings.push_back({axis, input, output[i], step});
  }
  return scalings;
}

Tensor picked(Tensor x, const std::vector<Scaling>& scalings) {
  for (const Scaling& scaling : scalings) {
    Shape shape = x.shape();
    shape[scaling.axis] = scaling.output;
    x = reshaped(runs_of(x, nearest_taps(scaling)), shape);
  }
  return x;
}

/// Whether x is a few long signals, which would not repay a table. The formulas that stand in for
/// it need float64, which only the CPU is sure to have.
bool is_few_long_signals(const Tensor& x, const std::vector<Scaling>& scalings) {
  constexpr int64_t kFew = 8;
  constexpr int64_t kLong = 1024;
  return scalings.size() == 1 && scalings[0].output >= kLong &&
         x.numel() <= kFew * scalings[0].input && x.place() == Place{};
}

Tensor nearest_without_table(const Tensor& x, const Scaling& scaling) {
  static constinit const Formula kPixel(Domain::kAny, [](Value step, Raw last) {
    return min(cast(cast(position_of(step), step.type()) * step, DType::int64), last);
  });
  const Tensor step = filled({}, scaling.step, deciding_dtype(scaling), x.place());
  const Tensor pixels =
      map(kPixel, {broadcast(step, {scaling.output}), scaling.input - 1}, DType::int64);
  return index_select(x, pixels, scaling.axis);
}

Tensor linear_without_table(const Tensor& x, const Scaling& scaling, double offset) {
  static constinit const Formula kCentre(Domain::kAny, [](Value step, Value offset, Value last) {
    return min(max((cast(position_of(step), step.type()) + offset) * step - offset, 0), last);
  });
  static constinit const Formula kAbove(Domain::kAny, [](Value at) { return ceil(at); });
  static constinit const Formula kFraction(Domain::kAny, [](Value at) { return at - floor(at); });
  static constinit const Formula kBlend(Domain::kAny, [](Value low, Value high, Value share) {
    return select(share == 0, low, low * (1 - share) + high * share);
  });
  const Tensor step = filled({}, scaling.step, DType::float64, x.place());
  const Tensor centres =
      map(kCentre, {broadcast(step, {scaling.output}), offset, scaling.input - 1});
  const Shape along = Shape{scaling.output} + Shape::filled(x.ndim() - 1 - scaling.axis, 1);
  return map(kBlend, {index_select(x, convert(centres, DType::int64), scaling.axis),
                      index_select(x, map(kAbove, {centres}, DType::int64), scaling.axis),
                      reshaped(map(kFraction, {centres}, x.dtype()), along)});
}

/// `resize` gets x in a floating dtype that arithmetic is done in.
template <class Resize>
Tensor in_floating(const Tensor& x, const Resize& resize) {
  static constinit const Formula kNearestWithin(
      Domain::kAny, [](Value x, Value low, Value high) { return min(max(round(x), low), high); });
  const DType dtype = x.dtype();
  if (is_floating(dtype)) return convert(resize(convert(x, computed_as(dtype))), dtype);
  const Tensor exact = resize(convert(x, size_of(dtype) < 4 ? DType::float32 : DType::float64));
  return convert(map(kNearestWithin, {exact, lowest_of(dtype), highest_of(dtype)}), dtype);
}

}  // namespace

Tensor interpolate(const Tensor& x, const std::optional<Integers>& size,
                   const std::optional<Numbers>& scale_factor, std::string_view mode,
                   bool align_corners, int64_t align_mode,
                   std::optional<std::string_view> data_format,
                   std::optional<bool> recompute_scale_factor, bool antialias) {
  const Call call;
  const Filter filter = parse_mode(mode, x);
  const ImageFormat format = format_of(x, x.ndim() - 2, data_format);
  if (filter != Filter::nearest && !is_floating(x.dtype()) && !is_integer(x.dtype())) {
    fail<TypeError>("x must be floating or integer in mode '{}', not {}", mode, x.dtype());
  }
  const bool samples = filter == Filter::linear || filter == Filter::cubic;
  const bool recomputes = recompute_scale_factor.value_or(false);
  if (size.has_value() == scale_factor.has_value()) {
    fail<ValueError>("give one of size and scale_factor");
  }
  if (size && recomputes) fail<ValueError>("recompute_scale_factor needs scale_factor, not size");
  if (align_mode != 0 && align_mode != 1) {
    fail<ValueError>("align_mode must be 0 or 1, not {}", align_mode);
  }
  if (!samples && (align_corners || antialias)) {
    fail<ValueError>("{} needs a linear or cubic mode, not '{}'",
                     antialias ? "antialias" : "align_corners", mode);
  }

  const Shape input = format.spatial(x.shape());
  const Shape output =
      size ? per_axis("size", *size, format.rank, 0) : scaled_sizes(input, *scale_factor);
  checked_count(format.resized(x.shape(), output));
  const Numbers* factors = size || recomputes || output == input ? nullptr : &*scale_factor;
  const std::vector<Scaling> scalings = scalings_of(x, format, output, factors, align_corners);
  const bool untabled = is_few_long_signals(x, scalings) && !antialias;
  if (filter == Filter::nearest && untabled) return nearest_without_table(x, scalings[0]);
  if (filter == Filter::nearest && !is_floating(x.dtype())) {
    return scalings.empty() ? copy(x, x.dtype()) : picked(x, scalings);
  }
  const bool from_first = align_corners || (align_mode == 1 && filter == Filter::linear);
  const Sampler sampler{filter, from_first && !antialias ? 0 : 0.5, antialias};
  return in_floating(x, [&](const Tensor& images) {
    if (scalings.empty()) return copy(images, images.dtype());
    if (filter == Filter::area) return adaptive_means(images, format, output);
    if (filter == Filter::linear && untabled) {
      return linear_without_table(images, scalings[0], sampler.offset);
    }
    Tables tables;
    for (const Scaling& scaling : scalings) {
      tables.push_back(samples ? sampler.taps(scaling) : nearest_taps(scaling));
    }
    return resampled(images, std::move(tables));
  });
}

Tensor upsample(const Tensor& x, const std::optional<Integers>& size,
                const std::optional<Numbers>& scale_factor, std::string_view mode,
                bool align_corners, int64_t align_mode,
                std::optional<std::string_view> data_format) {
  const Call call;
  return interpolate(x, size, scale_factor, mode, align_corners, align_mode, data_format);
}

}  // namespace naught
