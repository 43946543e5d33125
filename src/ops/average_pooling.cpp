#include <cmath>

#include "base/element.h"
#include "base/fail.h"
#include "core/map.h"
#include "naught/ops/pooling.h"
#include "naught/ops/reduction.h"
#include "ops/floating.h"
#include "ops/pooling.h"
#include "ops/shared_formulas.h"
#include "ops/windows.h"

namespace naught {
namespace {

/// What the sums are divided by.
struct Divisor {
  /// Otherwise the padding counts, but not what lies past it.
  bool exclusive = true;
  std::optional<double> fixed{};

  /// The divisor of a window is the product of one of these for each axis; none stand for ones.
  std::vector<double> along(const Sliding& sliding, int i) const {
    const SlidingAxis& axis = sliding[i];
    if (fixed) return std::vector(i == 0 && *fixed != 1 ? axis.output : 0, *fixed);
    const int64_t low = exclusive ? 0 : -axis.before;
    const int64_t high = axis.input + (exclusive ? 0 : axis.after);
    std::vector<double> counts(axis.output);
    for (int64_t o = 0; o < axis.output; ++o) {
      const int64_t count =
          std::min(axis.start(o) + axis.kernel, high) - std::max(axis.start(o), low);
      counts[o] = static_cast<double>(std::max<int64_t>(count, exclusive ? 0 : 1));
    }
    return counts;
  }
};

/// x has a dtype that arithmetic is done in.
Tensor divided_sums(const Tensor& x, const Pooling& pooling, const Divisor& divisor) {
  const Sliding& sliding = pooling.sliding;
  if (std::optional<Tables> tables = pooling.tables(x)) {
    for (int i = 0; i < sliding.rank; ++i) (*tables)[i].divisors = divisor.along(sliding, i);
    if (auto fast = quickly_resampled(x, *std::move(tables))) return *fast;
  }
  Tensor result = x;
  for (int i = 0; i < sliding.rank; ++i) {
    const int axis = pooling.format.first_axis() + i;
    result = reduce(kIdentity, {windows_of(result, axis, {1, {sliding[i]}})},
                    {Reducer::sum, tap_axes(axis, 1)});
    const std::vector<double> divisors = divisor.along(sliding, i);
    if (!divisors.empty()) result = divided_along(result, axis, divisors);
  }
  return result;
}

Tensor average(const Tensor& x, const Pooling& pooling, const Divisor& divisor) {
  if (divisor.fixed == 0) fail<ValueError>("divisor_override must not be 0");
  return convert(divided_sums(convert(x, computed_as(x.dtype())), pooling, divisor), x.dtype());
}

Tensor power_mean(const Tensor& x, const Pooling& pooling, double p) {
  static constinit const Formula kNegated(Domain::kAny, [](Value x) { return -x; });
  static constinit const Formula kSquare(Domain::kAny, [](Value x) { return x * x; });
  static constinit const Formula kPower(Domain::kAny, [](Value x, Value p) { return pow(x, p); });
  // At 0 the root has no slope, and 0 is the smallest subgradient.
  static constinit const Formula kRoot(Domain::kAny, [](Value total, Value p) {
    return select((total == 0) & (p > 0), 0, pow(total, 1 / p));
  });
  if (p == 0 || std::isnan(p)) fail<ValueError>("norm_type must be a nonzero number, not {}", p);
  if (p == kInfinity) return max_pooled(x, pooling, false)[0];
  if (p == -kInfinity) return map(kNegated, {max_pooled(map(kNegated, {x}), pooling, false)[0]});
  const Divisor none{.fixed = 1};
  if (p == 1) return average(x, pooling, none);
  const DType wide = computed_as(x.dtype());
  if (p == 2) {
    return map(kSquareRoot, {divided_sums(map(kSquare, {x}, wide), pooling, none)}, x.dtype());
  }
  return map(kRoot, {divided_sums(map(kPower, {x, p}, wide), pooling, none), p}, x.dtype());
}

Tensor adaptive_average(int rank, const Tensor& x, const Integers& output_size,
                        std::string_view data_format) {
  const ImageFormat format = format_of(x, rank, data_format);
  require_floating(x, "x");
  return adaptive_means(x, format, adaptive_sizes(format.spatial(x.shape()), output_size));
}

}  // namespace

Tensor adaptive_means(const Tensor& x, ImageFormat format, const Shape& output) {
  // A plain mean is quickest for a whole axis, and keeps its digits however long that is.
  Axes whole;
  Tables tables;
  for (int i = 0; i < format.rank; ++i) {
    const int axis = format.first_axis() + i;
    const int64_t input = x.shape()[axis];
    if (output[i] == 1) {
      whole.push_back(axis);
      continue;
    }
    Taps& taps = tables.emplace_back(box_taps(axis, input, adaptive_runs(input, output[i])));
    for (const Taps::Run& run : taps.runs) taps.divisors.push_back(static_cast<double>(run.count));
  }
  if (tables.empty()) return mean(x, whole, true);
  const DType wide = computed_as(x.dtype());
  const Tensor rest = whole.rank() > 0 ? mean(x, whole, true, wide) : convert(x, wide);
  return convert(resampled(rest, std::move(tables)), x.dtype());
}

Tensor avg_pool1d(const Tensor& x, const Integers& kernel_size,
                  const std::optional<Integers>& stride, const Padding& padding, bool exclusive,
                  bool ceil_mode) {
  const Call call;
  return average(x, {1, x, kernel_size, stride, padding, ceil_mode, "NCL"}, {exclusive});
}

Tensor avg_pool2d(const Tensor& x, const Integers& kernel_size,
                  const std::optional<Integers>& stride, const Padding& padding, bool ceil_mode,
                  bool exclusive, std::optional<double> divisor_override,
                  std::string_view data_format) {
  const Call call;
  return average(x, {2, x, kernel_size, stride, padding, ceil_mode, data_format},
                 {exclusive, divisor_override});
}

Tensor avg_pool3d(const Tensor& x, const Integers& kernel_size,
                  const std::optional<Integers>& stride, const Padding& padding, bool ceil_mode,
                  bool exclusive, std::optional<double> divisor_override,
                  std::string_view data_format) {
  const Call call;
  return average(x, {3, x, kernel_size, stride, padding, ceil_mode, data_format},
                 {exclusive, divisor_override});
}

Tensor lp_pool1d(const Tensor& x, double norm_type, const Integers& kernel_size,
                 const std::optional<Integers>& stride, const Padding& padding, bool ceil_mode,
                 std::string_view data_format) {
  const Call call;
  return power_mean(x, {1, x, kernel_size, stride, padding, ceil_mode, data_format}, norm_type);
}

Tensor lp_pool2d(const Tensor& x, double norm_type, const Integers& kernel_size,
                 const std::optional<Integers>& stride, const Padding& padding, bool ceil_mode,
                 std::string_view data_format) {
  const Call call;
  return power_mean(x, {2, x, kernel_size, stride, padding, ceil_mode, data_format}, norm_type);
}

Tensor adaptive_avg_pool1d(const Tensor& x, const Integers& output_size) {
  const Call call;
  return adaptive_average(1, x, output_size, "NCL");
}

Tensor adaptive_avg_pool2d(const Tensor& x, const Integers& output_size,
                           std::string_view data_format) {
  const Call call;
  return adaptive_average(2, x, output_size, data_format);
}

Tensor adaptive_avg_pool3d(const Tensor& x, const Integers& output_size,
                           std::string_view data_format) {
  const Call call;
  return adaptive_average(3, x, output_size, data_format);
}

}  // namespace naught
