#include "base/element.h"
#include "base/fail.h"
#include "core/index.h"
#include "core/map.h"
#include "core/routine.h"
#include "core/views.h"
#include "naught/ops/pooling.h"
#include "naught/ops/random.h"
#include "ops/floating.h"
#include "ops/pooling.h"
#include "ops/windows.h"

namespace naught {
namespace {

/// Past any position in a plane.
constexpr int64_t kNowhere = std::numeric_limits<int32_t>::max();

/// Images as [outer, plane, inner].
Shape as_planes(const Shape& images, ImageFormat format) {
  const int64_t channels = format.channels(images);
  const int64_t plane = format.spatial(images).product();
  return format.channels_last ? Shape{images[0], plane, channels}
                              : Shape{images[0] * channels, plane, 1};
}

/// The indices that reach `positions` within each plane.
std::vector<Tensor> within_planes(const Tensor& positions) {
  const Shape& shape = positions.shape();
  return {reshaped(iota(shape[0], positions.place()), {shape[0], 1, 1}), positions,
          iota(shape[2], positions.place())};
}

/// The gradient of x, from that of the maxima. All three are planes.
Tensor routed(const Tensor& gradient, const Tensor& positions, const Shape& shape) {
  if (!is_recording({gradient})) {
    const auto fast =
        try_routine(routine::MaxPoolBackward{}, {{shape, gradient.dtype()}}, {gradient, positions});
    if (fast) return fast->front();
  }
  // An extra element in front takes what belongs to position -1.
  const Tensor sums = scatter_add({shape[0], shape[1] + 1, shape[2]},
                                  within_planes(map(kSum, {positions, 1}, DType::int64)), gradient);
  return narrowed(sums, 1, 1, shape[1]);
}

/// `windows(images, fill)` lays out their windows as `windows_of` does.
template <class Windows>
std::vector<Tensor> search(const Tensor& x, ImageFormat format, const Windows& windows,
                           bool locates) {
  static constinit const Formula kPositionIfBest(Domain::kAny, [](Value x, Value best, Raw at) {
    return select((x == best) | is_nan(x), at, kNowhere);
  });
  static constinit const Formula kOrNone(Domain::kAny,
                                         [](Value at) { return select(at == kNowhere, -1, at); });
  const NoGrad no_grad;
  const AxisSet taps = tap_axes(format.first_axis(), format.rank);
  const Tensor elements = windows(x, -kInfinity);
  const Shape shape = reduced_shape(elements.shape(), taps, false);
  const Tensor best = reduce(kIdentity, {elements}, {Reducer::max, taps, true});
  if (!locates) return {reshaped(best, shape)};
  const Shape plane = format.shape(1, 1, format.spatial(x.shape()));
  const Tensor all = convert(reshaped(iota(plane.product(), x.place()), plane), DType::int32);
  const Tensor first = reduce(kPositionIfBest, {elements, best, windows(all, kNowhere)},
                              {Reducer::min, taps}, DType::int32);
  return {reshaped(best, shape), map(kOrNone, {first})};
}

template <class Windows>
Results maxima(const Tensor& input, ImageFormat format, const Tables* tables,
               const Windows& windows, bool return_mask) {
  const Tensor x = convert(input, computed_as(input.dtype()));
  const bool locates = return_mask || is_recording({x});
  if (locates && format.spatial(x.shape()).product() > kNowhere) {
    fail<ValueError>("int32 cannot hold the positions in a plane of shape {}",
                     format.spatial(x.shape()));
  }
  std::optional<std::vector<Tensor>> found;
  if (tables != nullptr) {
    ResultForms forms{{resampled_shape(x.shape(), *tables), x.dtype()}};
    if (locates) forms.push_back({forms[0].shape, DType::int32});
    found = try_routine(routine::MaxPool{*tables}, forms, {x});
  }
  Results results = found ? *std::move(found) : search(x, format, windows, locates);
  Node* node = record(results[0], {x}, [format, shape = x.shape()](Backward& step) {
    const Shape pooled = as_planes(step.grad().shape(), format);
    const Tensor gradient = routed(reshaped(step.grad(), pooled), reshaped(step.saved(0), pooled),
                                   as_planes(shape, format));
    step.give(0, reshaped(gradient, shape));
  });
  if (node != nullptr) node->save_constant(results[1]);
  results[0] = convert(results[0], input.dtype());
  results.resize(return_mask ? 2 : 1);
  return results;
}

/// For windows that `runs(i, input, output)` spreads over each axis.
template <class Runs>
Results spread_maxima(int rank, const Tensor& x, const Integers& output_size, bool return_mask,
                      const Runs& runs) {
  const ImageFormat format = format_of(x, rank);
  require_floating(x, "x");
  const Shape input = format.spatial(x.shape());
  const Shape output = adaptive_sizes(input, output_size);
  Tables tables;
  for (int i = 0; i < rank; ++i) {
    const int axis = format.first_axis() + i;
    if (output[i] > 0) require_candidates(x.shape(), AxisSet().set(axis));
    tables.push_back(box_taps(axis, input[i], runs(i, input[i], output[i])));
  }
  // A single window needs no copy, and plain reductions are the quickest way through it.
  const bool whole = std::ranges::all_of(
      tables, [](const Taps& taps) { return taps.output() == 1 && taps.width == taps.input; });
  const auto windows = [&](Tensor images, const Scalar& /*fill*/) {
    for (int i = rank - 1; i >= 0; --i) {
      images = whole ? unsqueezed(images, tables[i].axis) : runs_of(images, tables[i]);
    }
    return images;
  };
  return maxima(x, format, whole ? nullptr : &tables, windows, return_mask);
}

Results adaptive_maxima(int rank, const Tensor& x, const Integers& output_size, bool return_mask) {
  return spread_maxima(rank, x, output_size, return_mask, [](int, int64_t input, int64_t output) {
    return adaptive_runs(input, output);
  });
}

/// Graham's pseudorandom sequence, in float32 so that it rounds as Paddle's does. A kernel of 0
/// makes each window end where the next starts.
std::vector<Taps::Run> fractional_runs(int64_t input, int64_t output, int64_t kernel, float u) {
  const int64_t least = std::max<int64_t>(kernel, 1);
  if (output - 1 + least > input && output > 0) {
    fail<ValueError>("an axis of size {} has no room for {} windows of size {}", input, output,
                     least);
  }
  const auto real = [](int64_t count) { return static_cast<float>(count); };
  const int64_t steps = std::max<int64_t>(output - (kernel > 0 ? 1 : 0), 1);
  const float step = real(input - kernel) / real(steps);
  if (kernel == 0) {
    // Keeps the first and the last window within one of the others' size.
    const int64_t size = input / steps;
    u *= std::min(real(size + 2) / step - 1, real(input + 1 - size) / step - real(output - 1));
  }
  const auto start = [&](int64_t o) {
    return static_cast<int64_t>((real(o) + u) * step) - static_cast<int64_t>(u * step);
  };
  std::vector<Taps::Run> runs(output);
  for (int64_t o = 0; o < output; ++o) {
    const int64_t first = std::clamp<int64_t>(start(o), 0, input - least);
    runs[o] = {first, kernel > 0 ? kernel : std::clamp(start(o + 1), first + 1, input) - first};
  }
  return runs;
}

Results fractional_maxima(int rank, const Tensor& x, const Integers& output_size,
                          const std::optional<Integers>& kernel_size,
                          std::optional<double> random_u, bool return_mask) {
  constexpr int64_t kOffsets = 1 << 24;
  const Shape kernel =
      kernel_size ? per_axis("kernel_size", *kernel_size, rank, 1) : Shape::filled(rank, 0);
  if (random_u && !(*random_u > 0 && *random_u < 1)) {
    fail<ValueError>("random_u must be between 0 and 1, not {}", *random_u);
  }
  const double u = random_u ? *random_u : randint(1, kOffsets).item().to_double() / kOffsets;
  return spread_maxima(rank, x, output_size, return_mask,
                       [&](int i, int64_t input, int64_t output) {
                         return fractional_runs(input, output, kernel[i], static_cast<float>(u));
                       });
}

/// The spatial sizes before the pooling.
Shape unpooled_sizes(Sliding sliding, std::optional<Integers> output_size, ImageFormat format) {
  if (output_size && std::ssize(*output_size) == format.rank + 2) {
    const Shape spatial = format.spatial(Shape(*output_size));
    output_size->assign(spatial.begin(), spatial.end());
  }
  const Shape wanted = per_axis("output_size", output_size.value_or(0), format.rank, 0);
  for (int i = 0; i < format.rank; ++i) {
    SlidingAxis& axis = sliding[i];
    if (output_size && std::abs(wanted[i] - axis.input) >= axis.stride) {
      fail<ValueError>("output_size[{}] must be from {} to {}, not {}", i,
                       axis.input - axis.stride + 1, axis.input + axis.stride - 1, wanted[i]);
    }
    resize_input(axis, output_size ? wanted[i] : axis.input);
  }
  return sliding.input();
}

Tensor unpooled(int rank, const Tensor& x, const Tensor& indices, const Integers& kernel_size,
                const std::optional<Integers>& stride, const Padding& padding,
                std::string_view data_format, const std::optional<Integers>& output_size) {
  const ImageFormat format = format_of(x, rank, data_format);
  if (indices.shape() != x.shape()) {
    fail<ValueError>("indices must have the shape of x, {}, not {}", x.shape(), indices.shape());
  }
  const Sliding sliding =
      sliding_onto(format.spatial(x.shape()), per_axis("kernel_size", kernel_size, rank, 1),
                   {stride ? *stride : kernel_size, padding, 1, false, format.channels_last});
  const Shape shape = format.resized(x.shape(), unpooled_sizes(sliding, output_size, format));
  checked_count(shape);
  const Tensor result = filled(as_planes(shape, format), 0, x.dtype(), x.place());
  const Shape pooled = as_planes(x.shape(), format);
  const Tensor positions = checked_index(indices, result.shape()[1], /*wraps=*/false);
  scatter_into(result, within_planes(reshaped(positions, pooled)), reshaped(x, pooled));
  return reshaped(result, shape);
}

}  // namespace

Results max_pooled(const Tensor& x, const Pooling& pooling, bool return_mask) {
  const std::optional<Tables> tables = pooling.tables(x);
  const auto windows = [&](const Tensor& images, const Scalar& fill) {
    return windows_of(images, pooling.format.first_axis(), pooling.sliding, fill);
  };
  return maxima(x, pooling.format, tables ? &*tables : nullptr, windows, return_mask);
}

Results max_pool1d(const Tensor& x, const Integers& kernel_size,
                   const std::optional<Integers>& stride, const Padding& padding, bool return_mask,
                   bool ceil_mode) {
  const Call call;
  return max_pooled(x, {1, x, kernel_size, stride, padding, ceil_mode, "NCL"}, return_mask);
}

Results max_pool2d(const Tensor& x, const Integers& kernel_size,
                   const std::optional<Integers>& stride, const Padding& padding, bool return_mask,
                   bool ceil_mode, std::string_view data_format) {
  const Call call;
  return max_pooled(x, {2, x, kernel_size, stride, padding, ceil_mode, data_format}, return_mask);
}

Results max_pool3d(const Tensor& x, const Integers& kernel_size,
                   const std::optional<Integers>& stride, const Padding& padding, bool return_mask,
                   bool ceil_mode, std::string_view data_format) {
  const Call call;
  return max_pooled(x, {3, x, kernel_size, stride, padding, ceil_mode, data_format}, return_mask);
}

Results adaptive_max_pool1d(const Tensor& x, const Integers& output_size, bool return_mask) {
  const Call call;
  return adaptive_maxima(1, x, output_size, return_mask);
}

Results adaptive_max_pool2d(const Tensor& x, const Integers& output_size, bool return_mask) {
  const Call call;
  return adaptive_maxima(2, x, output_size, return_mask);
}

Results adaptive_max_pool3d(const Tensor& x, const Integers& output_size, bool return_mask) {
  const Call call;
  return adaptive_maxima(3, x, output_size, return_mask);
}

Results fractional_max_pool2d(const Tensor& x, const Integers& output_size,
                              const std::optional<Integers>& kernel_size,
                              std::optional<double> random_u, bool return_mask) {
  const Call call;
  return fractional_maxima(2, x, output_size, kernel_size, random_u, return_mask);
}

Results fractional_max_pool3d(const Tensor& x, const Integers& output_size,
                              const std::optional<Integers>& kernel_size,
                              std::optional<double> random_u, bool return_mask) {
  const Call call;
  return fractional_maxima(3, x, output_size, kernel_size, random_u, return_mask);
}

Tensor max_unpool1d(const Tensor& x, const Tensor& indices, const Integers& kernel_size,
                    const std::optional<Integers>& stride, const Padding& padding,
                    std::string_view data_format, const std::optional<Integers>& output_size) {
  const Call call;
  return unpooled(1, x, indices, kernel_size, stride, padding, data_format, output_size);
}

Tensor max_unpool2d(const Tensor& x, const Tensor& indices, const Integers& kernel_size,
                    const std::optional<Integers>& stride, const Padding& padding,
                    std::string_view data_format, const std::optional<Integers>& output_size) {
  const Call call;
  return unpooled(2, x, indices, kernel_size, stride, padding, data_format, output_size);
}

Tensor max_unpool3d(const Tensor& x, const Tensor& indices, const Integers& kernel_size,
                    const std::optional<Integers>& stride, const Padding& padding,
                    std::string_view data_format, const std::optional<Integers>& output_size) {
  const Call call;
  return unpooled(3, x, indices, kernel_size, stride, padding, data_format, output_size);
}

}  // namespace naught
