#include "naught/ops/histogram.h"

#include <cmath>

#include "base/element.h"
#include "base/fail.h"
#include "core/index.h"
#include "core/map.h"
#include "core/views.h"
#include "naught/ops/arithmetic.h"
#include "naught/ops/logic.h"
#include "naught/ops/reduction.h"
#include "naught/ops/scan.h"
#include "naught/ops/sorting.h"
#include "ops/axes.h"
#include "ops/rows.h"

namespace naught {
namespace {

/// Two 0-D tensors.
struct Range {
  Tensor low;
  Tensor high;

  /// A single point becomes a stretch that reaches `margin` each way.
  Range widened(double margin) const {
    static constinit const Formula kMoved(Domain::kAny, [](Value end, Value other, Value by) {
      return select(end == other, end + by, end);
    });
    return {map(kMoved, {low, high, -margin}), map(kMoved, {high, low, margin})};
  }

  Tensor edges(int64_t bins, DType dtype) const {
    static constinit const Formula kEdge(Domain::kAny, [](Value low, Value high, Raw i, Raw bins) {
      const Value span = cast(high, DType::float64) - low;
      return select(i == bins, high, low + span / bins * i);
    });
    return map(kEdge, {low, high, iota(bins + 1, low.place()), bins}, dtype);
  }
};

/// The dtype in which the bins of x are found.
DType measured_as(const Tensor& x) {
  require_real(x);
  return is_floating(x.dtype()) ? computed_as(x.dtype()) : DType::float64;
}

Range given_range(double low, double high, const Tensor& x) {
  if (!(low <= high) || !std::isfinite(high - low)) {
    fail<ValueError>("a range must be finite and must not fall, but is [{}, {}]", low, high);
  }
  return {filled({}, low, measured_as(x), x.place()), filled({}, high, measured_as(x), x.place())};
}

/// That of the elements that are not NaN, or [0, 1] if there are none.
Range own_range(const Tensor& x) {
  static constinit const Formula kOr(Domain::kAny, [](Raw x, Value fallback) {
    return select(is_nan(x), fallback, cast(x, fallback.type()));
  });
  static constinit const Formula kEnd(
      Domain::kAny,
      [](Value low, Value high, Value end, Value usual) { return select(low > high, usual, end); });
  static constinit const Formula kUnbounded(
      Domain::kAny, [](Value low, Value high) { return ~is_finite(high - low); });
  const auto extremum = [&](Reducer reducer, double identity) {
    return reduce(kOr, {x.detach(), identity}, {reducer, normalize_axes({}, x.ndim())},
                  measured_as(x));
  };
  const Tensor low = extremum(Reducer::min, kInfinity);
  const Tensor high = extremum(Reducer::max, -kInfinity);
  Range range{map(kEnd, {low, high, low, 0}), map(kEnd, {low, high, high, 1})};
  if (holds_anywhere(map(kUnbounded, {range.low, range.high}))) {
    fail<ValueError>("the input's range is not finite, so one must be given");
  }
  return range;
}

void check_bins(int64_t bins) {
  if (bins < 1) fail<ValueError>("bins must be at least 1, not {}", bins);
  checked_count({bins});
}

void check_weights(const std::optional<Tensor>& weights, const Shape& shape) {
  if (!weights) return;
  if (is_complex(weights->dtype())) {
    fail<TypeError>("weights of {} are not supported", weights->dtype());
  }
  if (weights->shape() != shape) {
    fail<ValueError>("the weights must have shape {}, not {}", shape, weights->shape());
  }
}

/// The count or the weight in each of `size` bins. Weights are summed in float64, since one bin may
/// take millions.
Tensor tally(const Tensor& bins, int64_t size, const std::optional<Tensor>& weights) {
  return scatter_add(
      {size}, {bins},
      weights ? convert(*weights, DType::float64) : filled({}, 1, DType::int64, bins.place()));
}

/// The same without a last bin, which holds whatever is out of range.
Tensor tally_inside(const Tensor& bins, int64_t size, const std::optional<Tensor>& weights) {
  return narrowed(tally(bins, size + 1, weights), 0, 0, size);
}

Tensor shares_of(const Tensor& totals) {
  const Tensor wide = convert(totals, DType::float64);
  return divide(wide, sum(wide));
}

std::vector<Tensor> edges_of(const Tensor& points, const Bins& bins,
                             const std::optional<Numbers>& ranges) {
  const int64_t axes = points.shape()[1];
  const auto check_count = [&](std::string_view name, int64_t have, int64_t want) {
    if (have != want) {
      fail<ValueError>("points of {} coordinates need {} entries in {}, not {}", axes, want, name,
                       have);
    }
  };
  if (ranges) check_count("ranges", std::ssize(*ranges), 2 * axes);
  std::vector<Tensor> edges;
  if (const auto* given = std::get_if<std::vector<Tensor>>(&bins)) {
    check_count("bins", std::ssize(*given), axes);
    for (const Tensor& each : *given) {
      if (each.ndim() != 1 || each.numel() < 1) {
        fail<ValueError>("each of bins must be 1-D with an edge or more, not of shape {}",
                         each.shape());
      }
      edges.push_back(copy(each.detach(), points.dtype()));
      const auto [earlier, later] = neighbours(edges.back(), 0);
      if (holds_anywhere(greater_than(earlier, later))) {
        fail<ValueError>("the edges in bins must not fall");
      }
    }
    return edges;
  }
  const auto& counts = std::get<Integers>(bins);
  if (!counts.is_single) check_count("bins", std::ssize(counts), axes);
  for (int64_t axis = 0; axis < axes; ++axis) {
    const int64_t count = counts[counts.is_single ? 0 : axis];
    check_bins(count);
    const Range range = ranges ? given_range((*ranges)[2 * axis], (*ranges)[2 * axis + 1], points)
                               : own_range(narrowed(points, 1, axis, 1));
    edges.push_back(range.widened(0.5).edges(count, points.dtype()));
  }
  return edges;
}

}  // namespace

Tensor bincount(const Tensor& x, const std::optional<Tensor>& weights, int64_t minlength) {
  const Call call;
  require_vector(x, "x");
  if (minlength < 0) fail<ValueError>("minlength must not be negative, but is {}", minlength);
  check_weights(weights, x.shape());
  const int64_t size = std::max(size_to_hold(x), minlength);
  const Tensor totals = tally(checked_index(x, size, /*wraps=*/false), size, weights);
  return weights && is_floating(weights->dtype()) ? convert(totals, weights->dtype()) : totals;
}

Tensor histogram(const Tensor& input, int64_t bins, double min, double max,
                 const std::optional<Tensor>& weight, bool density) {
  static constinit const Formula kBin(
      Domain::kAny, [](Raw element, Value low, Value high, Raw bins) {
        const Value x = cast(element, low.type());
        const Value bin = cast((x - low) * cast(bins, low.type()) / (high - low), DType::int64);
        return select((x >= low) & (x <= high), expr::min(bin, bins - 1), bins);
      });
  static constinit const Formula kPerWidth(
      Domain::kAny,
      [](Value share, Value low, Value high, Value bins) { return share * bins / (high - low); });
  const Call call;
  check_bins(bins);
  check_weights(weight, input.shape());
  const auto [low, high] = min == max ? own_range(input).widened(1) : given_range(min, max, input);
  const Tensor totals =
      tally_inside(map(kBin, {input, low, high, bins}, DType::int64), bins, weight);
  if (density) return map(kPerWidth, {shares_of(totals), low, high, bins}, DType::float32);
  return copy(totals, weight ? DType::float32 : DType::int64);
}

Tensor histogram_bin_edges(const Tensor& input, int64_t bins, double min, double max) {
  const Call call;
  check_bins(bins);
  const Range range = min == 0 && max == 0 ? own_range(input) : given_range(min, max, input);
  return range.widened(0.5).edges(bins, get_default_dtype());
}

std::vector<Tensor> histogramdd(const Tensor& x, const Bins& bins,
                                const std::optional<Numbers>& ranges, bool density,
                                const std::optional<Tensor>& weights) {
  // Appends a digit to the number of each point's cell. The last bin includes its upper edge.
  static constinit const Formula kCell(
      Domain::kAny, [](Raw x, Raw top, Value cell, Value edges_below, Value bins, Value outside) {
        const Value bin = edges_below - 1 - cast(x == top, DType::int64);
        return select((cell == outside) | (bin < 0) | (bin >= bins), outside, cell * bins + bin);
      });
  const Call call;
  if (!is_floating(x.dtype())) fail<TypeError>("x must be floating, not {}", x.dtype());
  if (x.ndim() < 2 || x.shape().back() > kMaxRank) {
    fail<ValueError>(
        "x must have at least two axes, and at most {} coordinates along the last, but has shape "
        "{}",
        kMaxRank, x.shape());
  }
  const Shape leading = x.shape().slice(0, x.ndim() - 1);
  check_weights(weights, leading);
  const Tensor points = Rows(x.detach(), -1).matrix();
  std::vector<Tensor> results = edges_of(points, bins, ranges);
  Shape shape;
  for (const Tensor& edges : results) shape.push_back(edges.numel() - 1);
  const int64_t size = checked_count(shape);

  Tensor cells = filled({leading.product(), 1}, 0, DType::int64, x.place());
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const Tensor coordinates = narrowed(points, 1, axis, 1);
    cells = map(kCell,
                {coordinates, narrowed(results[axis], 0, shape[axis], 1), cells,
                 bucketize(coordinates, results[axis], false, /*right=*/true), shape[axis], size});
  }
  Tensor totals = reshaped(tally_inside(reshaped(cells, leading), size, weights), shape);
  if (density) totals = shares_of(totals);
  for (int axis = 0; density && axis < shape.rank(); ++axis) {
    const Shape spread = Shape{shape[axis]} + Shape::filled(shape.rank() - 1 - axis, 1);
    totals = divide(totals, reshaped(diff(results[axis]), spread));
  }
  results.insert(results.begin(), copy(totals, x.dtype()));
  return results;
}

}  // namespace naught
