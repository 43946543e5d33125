#include "naught/ops/quantiles.h"

#include "base/element.h"
#include "base/fail.h"
#include "core/map.h"
#include "core/views.h"
#include "naught/ops/reduction.h"
#include "ops/rows.h"

namespace naught {
namespace {

enum class Between : uint8_t { kLinear, kMidpoint, kLower, kHigher, kNearest };

Between parse_interpolation(std::string_view name) {
  constexpr std::array<std::string_view, 5> kNames{"linear", "midpoint", "lower", "higher",
                                                   "nearest"};
  const auto* found = std::ranges::find(kNames, name);
  if (found == kNames.end()) {
    fail<ValueError>(
        "interpolation must be 'linear', 'lower', 'higher', 'nearest' or 'midpoint', not '{}'",
        name);
  }
  return static_cast<Between>(found - kNames.begin());
}

bool blends(Between between) { return between <= Between::kMidpoint; }

/// Matrices with a column for each fraction.
struct Quantiles {
  Tensor values;
  /// Only if each value is an element.
  Tensor positions{};
};

/// Where each fraction falls in each sorted row. NaN sorts last, so the first one comes right
/// after the numbers.
Tensor places_in(const Rows& rows, const Tensor& fractions, bool skips_nan) {
  static constinit const Formula kPlace(Domain::kAny, [](Value q, Raw numbers, Raw wanted) {
    const Value count = cast(numbers, q.type());
    return select(numbers < wanted, count, q * max(count - 1, 0));
  });
  const Tensor numbers =
      reduce(kIsNumber, {rows.matrix()}, {Reducer::sum, AxisSet(2), true}, DType::int64);
  return map(kPlace, {fractions, numbers, skips_nan ? 0 : rows.length()});
}

/// The one policy: the quantile of nothing is NaN, as its mean is, and an integer cannot be that.
Quantiles quantiles_of_nothing(const Rows& rows, const Tensor& fractions, DType dtype) {
  static constinit const Formula kNothing(Domain::kAny, [](Value nan, Value /*q*/) { return nan; });
  const Tensor values = map(kNothing, {mean(rows.matrix(), 1, true), fractions}, dtype);
  return {values, filled(values.shape(), -1, DType::int64, values.place())};
}

/// `fractions` is 1-D. Values between two elements have dtype `blended`.
Quantiles quantiles(const Tensor& x, AxisSet axes, const Rows& rows, const Tensor& fractions,
                    Between between, bool skips_nan, DType blended) {
  // The limit is for places in float32, which may have been rounded up.
  static constinit const Formula kRank(Domain::kAny, [](Value place, Raw up, Raw nearest,
                                                        Raw last) {
    return min(cast(select(nearest, round(place), select(up, ceil(place), place)), DType::int64),
               last);
  });
  static constinit const Formula kBlend(
      Domain::kInexact, [](Value a, Value b, Raw place, Raw halves) {
        const Value part = cast(place - floor(place), a.type());
        const Value weight = select(halves, 0.5, part);
        const Value beside_infinity = select(part == 0, a, (1 - weight) * a + weight * b);
        return select(is_finite(b - a), a + weight * (b - a), beside_infinity);
      });
  require_real(x);
  const DType dtype = blends(between) ? blended : x.dtype();
  if (!is_floating(dtype)) require_candidates(x.shape(), axes);
  if (rows.length() == 0) return quantiles_of_nothing(rows, fractions, dtype);

  const Tensor places = places_in(rows, fractions, skips_nan);
  const auto ranks = [&](bool up) {
    return map(kRank, {places, up, between == Between::kNearest, rows.length() - 1}, DType::int64);
  };
  if (!blends(between)) {
    const Tensor positions = ranked_positions(rows, ranks(between == Between::kHigher));
    return {rows.pick(positions), positions};
  }
  const int64_t count = fractions.numel();
  const std::vector<Tensor> ends = pieces(
      convert(rows.pick(ranked_positions(rows, joined({ranks(false), ranks(true)}, 1))), dtype), 1,
      {count, count});
  return {map(kBlend, {ends[0], ends[1], places, between == Between::kMidpoint}, dtype)};
}

Tensor checked_fractions(const Fractions& q, Place place) {
  static constinit const Formula kOutside(Domain::kAny,
                                          [](Value q) { return ~((q >= 0) & (q <= 1)); });
  if (const auto* numbers = std::get_if<Numbers>(&q)) {
    for (const double each : *numbers) {
      if (!(each >= 0 && each <= 1)) fail<ValueError>("q must lie in [0, 1], but is {}", each);
    }
    return numbers->size() == 1 ? filled({1}, numbers->front(), DType::float64, place)
                                : to_tensor<double>(*numbers).to(place);
  }
  const auto& given = std::get<Tensor>(q);
  if (given.ndim() > 1) {
    fail<ValueError>("q must have at most one axis, not shape {}", given.shape());
  }
  if (holds_anywhere(map(kOutside, {given}))) fail<ValueError>("each q must lie in [0, 1]");
  return reshaped(
      convert(given, is_floating(given.dtype()) ? computed_as(given.dtype()) : DType::float64),
      {given.numel()});
}

Tensor quantile_of(const Tensor& x, const Fractions& q, const Axes& axis, bool keepdim,
                   std::string_view interpolation, bool skips_nan) {
  const AxisSet axes = normalize_axes(axis, x.ndim());
  const Tensor fractions = checked_fractions(q, x.place());
  const Rows rows(x, axes);
  const Tensor values = quantiles(x, axes, rows, fractions, parse_interpolation(interpolation),
                                  skips_nan, averaged_dtype(x))
                            .values;
  if (fractions.numel() == 1) return rows.collapsed(values, keepdim);
  return reshaped(dense_copy_if_needed(swapped(values, 0, 1)),
                  fractions.shape() + reduced_shape(x.shape(), axes, keepdim));
}

Results median_of(const Tensor& x, const std::optional<Integers>& axis, bool keepdim,
                  std::string_view mode, bool skips_nan, DType blended) {
  static constinit const Formula kUnlessNaN(
      Domain::kAny, [](Raw value, Value position) { return select(is_nan(value), -1, position); });
  if (mode != "avg" && mode != "min") {
    fail<ValueError>("mode must be 'avg' or 'min', not '{}'", mode);
  }
  const AxisSet axes = normalize_axes(axis ? Shape(*axis) : Shape(), x.ndim());
  const Rows rows(x, axes);
  const auto [values, positions] =
      quantiles(x, axes, rows, filled({1}, 0.5, DType::float64, x.place()),
                mode == "avg" ? Between::kLinear : Between::kLower, skips_nan, blended);
  Results results{rows.collapsed(values, keepdim)};
  if (mode == "min" && axis && axis->is_single) {
    results.push_back(
        rows.collapsed(skips_nan ? map(kUnlessNaN, {values, positions}) : positions, keepdim));
  }
  return results;
}

}  // namespace

Results median(const Tensor& x, std::optional<int64_t> axis, bool keepdim, std::string_view mode) {
  const Call call;
  return median_of(x, axis, keepdim, mode, /*skips_nan=*/false,
                   x.dtype() == DType::float64 ? DType::float64 : DType::float32);
}

Results nanmedian(const Tensor& x, const std::optional<Integers>& axis, bool keepdim,
                  std::string_view mode) {
  const Call call;
  return median_of(x, axis, keepdim, mode, /*skips_nan=*/true, averaged_dtype(x));
}

Tensor quantile(const Tensor& x, const Fractions& q, const Axes& axis, bool keepdim,
                std::string_view interpolation) {
  const Call call;
  return quantile_of(x, q, axis, keepdim, interpolation, /*skips_nan=*/false);
}

Tensor nanquantile(const Tensor& x, const Fractions& q, const Axes& axis, bool keepdim,
                   std::string_view interpolation) {
  const Call call;
  return quantile_of(x, q, axis, keepdim, interpolation, /*skips_nan=*/true);
}

}  // namespace naught
