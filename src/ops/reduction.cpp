#include "naught/ops/reduction.h"

#include <cmath>

#include "base/element.h"
#include "base/fail.h"
#include "core/map.h"
#include "core/routine.h"
#include "core/scan.h"
#include "core/views.h"
#include "device/routines/ordering.h"
#include "naught/ops/arithmetic.h"
#include "naught/ops/diagonals.h"
#include "ops/axes.h"
#include "ops/exponentials.h"
#include "ops/p_norm.h"
#include "ops/rows.h"
#include "ops/shared_formulas.h"

namespace naught {
namespace {

constinit const Formula kTruth(Domain::kAny, [](Value x) { return truth(x); });

Reduction along(Reducer reducer, const Tensor& x, const Axes& axis, bool keepdim) {
  return {reducer, normalize_axes(axis, x.ndim()), keepdim};
}

constinit const Formula kUnlessNaN(Domain::kAny, [](Value x) { return select(is_nan(x), 0, x); });

DType summed_dtype(const Tensor& x) { return is_inexact(x.dtype()) ? x.dtype() : DType::int64; }

Tensor extremum(const Tensor& x, Reduction reduction, const std::optional<Scalar>& initial) {
  static constinit const Formula kAtLeast(
      Domain::kAny, [](Value x, Value low) { return select(x < low, low, x); });
  static constinit const Formula kAtMost(
      Domain::kAny, [](Value x, Value high) { return select(x > high, high, x); });
  require_real(x);
  reduction.needs_candidates = !initial;
  Tensor found = reduce(kIdentity, {x}, reduction);
  if (!initial) return found;
  return map(reduction.reducer == Reducer::max ? kAtLeast : kAtMost,
             {found, filled({}, *initial, x.dtype(), x.place())});
}

Tensor extreme_position(Reducer reducer, const Tensor& input, std::optional<int64_t> axis,
                        bool keepdim, DType dtype) {
  static constinit const Formula kPositionIfEqual(Domain::kAny,
                                                  [](Value x, Value best, Raw at, Raw end) {
                                                    return select((x == best) | is_nan(x), at, end);
                                                  });
  check_position_dtype(dtype);
  const Tensor x = comparable(input);
  const AxisSet axes = normalize_axes(axis ? Axes(*axis) : Axes(), x.ndim());
  const Lanes lanes = axis && x.ndim() > 0 ? lanes_of(x.shape(), normalize_axis(*axis, x.ndim()))
                                           : Lanes{.length = x.numel()};
  require_candidates(x.shape(), axes);
  const auto fast = try_routine(routine::ExtremePosition{reducer, lanes},
                                {{reduced_shape(x.shape(), axes, keepdim), DType::int64}}, {x});
  if (fast) return convert(fast->front(), dtype);
  const Tensor best = extremum(x, {reducer, axes, true}, std::nullopt);
  const Shape searched = reduced_shape(x.shape(), ~axes, true);
  const Tensor positions = reshaped(iota(searched.product(), x.place()), searched);
  return reduce(kPositionIfEqual, {x, best, positions, searched.product()},
                {Reducer::min, axes, keepdim}, dtype);
}

/// The last running product of 1 and the elements. The scan's gradient needs no division, so it
/// is right at zeros.
Tensor product_by_scan(const Tensor& x, const Reduction& reduction) {
  const Rows rows(x, reduction.axes);
  const Tensor ones = filled({rows.count(), 1}, 1, x.dtype(), x.place());
  const Tensor running = scan(joined({ones, rows.matrix()}, 1), {}, 1);
  return rows.collapsed(copy(narrowed(running, 1, rows.length(), 1), x.dtype()), reduction.keepdim);
}

Tensor variance(const Tensor& x, const Axes& axis, double correction, bool keepdim) {
  static constinit const Formula kSquaredMagnitude(Domain::kInexact, [](Value x, Value centre) {
    const Value gap = x - centre;
    return gap.is_complex() ? real(gap * conj(gap)) : gap * gap;
  });
  static constinit const Formula kAlways(Domain::kAny,
                                         [](Value x) { return (x == x) | is_nan(x); });
  static constinit const Formula kCorrected(
      Domain::kInexact, [](Value total, Value count, Value correction) {
        return select(count == 0, kNaN, total / max(count - correction, 0));
      });
  const Tensor centre = mean(x, axis, true, computed_as(averaged_dtype(x)));
  Reduction reduction = along(Reducer::sum, x, axis, keepdim);
  if (correction != 0 && correction != 1) {
    return map(kCorrected, {reduce(kSquaredMagnitude, {x, centre}, reduction),
                            reduce(kAlways, {x}, reduction, DType::int64), correction});
  }
  reduction.average = {.correction = static_cast<int64_t>(correction)};
  return reduce(kSquaredMagnitude, {x, centre}, reduction);
}

void check_order(double p) {
  if (std::isnan(p)) fail<ValueError>("p must not be NaN");
}

}  // namespace

Tensor sum(const Tensor& x, const Axes& axis, std::optional<DType> dtype, bool keepdim) {
  const Call call;
  if (dtype == DType::boolean) return any(x, axis, keepdim);
  return reduce(kIdentity, {x}, along(Reducer::sum, x, axis, keepdim),
                dtype.value_or(summed_dtype(x)));
}

Tensor mean(const Tensor& x, const Axes& axis, bool keepdim, std::optional<DType> dtype,
            double empty) {
  const Call call;
  if (dtype && !is_inexact(*dtype)) fail<TypeError>("a mean cannot have dtype {}", *dtype);
  Reduction reduction = along(Reducer::sum, x, axis, keepdim);
  reduction.average = {.empty = empty};
  return reduce(kIdentity, {x}, reduction, dtype.value_or(averaged_dtype(x)));
}

Tensor prod(const Tensor& x, const Axes& axis, bool keepdim, std::optional<DType> dtype) {
  const Call call;
  const Reduction reduction = along(Reducer::prod, x, axis, keepdim);
  const DType result = dtype.value_or(x.dtype() == DType::boolean ? DType::int64 : x.dtype());
  if (is_complex(result) || is_recording({x})) {
    return product_by_scan(convert(x, result), reduction);
  }
  return reduce(kIdentity, {x}, reduction, result);
}

Tensor logsumexp(const Tensor& x, const Axes& axis, bool keepdim) {
  static constinit const Formula kUnshifted(
      Domain::kAny, [](Value shift, Value total) { return shift + log(total); });
  const Call call;
  const AxisSet axes = normalize_axes(axis, x.ndim());
  const Tensor shift = shift_for(x, axes);
  const Tensor total = reduce(kShiftedExp, {x, shift}, {Reducer::sum, axes, true}, shift.dtype());
  return reshaped(map(kUnshifted, {shift, total}, averaged_dtype(x)),
                  reduced_shape(x.shape(), axes, keepdim));
}

Tensor var(const Tensor& x, const Axes& axis, std::optional<bool> unbiased, bool keepdim,
           double correction) {
  const Call call;
  if (unbiased && correction != 1) fail<ValueError>("give unbiased or correction, not both");
  return convert(variance(x, axis, unbiased == false ? 0 : correction, keepdim),
                 real_of(averaged_dtype(x)));
}

Tensor stddev(const Tensor& x, const Axes& axis, bool unbiased, bool keepdim) {
  const Call call("std");
  return map(kSquareRoot, {variance(x, axis, unbiased ? 1 : 0, keepdim)},
             real_of(averaged_dtype(x)));
}

Tensor nansum(const Tensor& x, const Axes& axis, std::optional<DType> dtype, bool keepdim) {
  const Call call;
  const Reducer reducer = dtype == DType::boolean ? Reducer::max : Reducer::sum;
  return reduce(kUnlessNaN, {x}, along(reducer, x, axis, keepdim), dtype.value_or(summed_dtype(x)));
}

Tensor nanmean(const Tensor& x, const Axes& axis, bool keepdim, double empty) {
  static constinit const Formula kAverage(
      Domain::kInexact, [](Value total, Raw count, Value empty) {
        return select(count == 0, empty, total / cast(count, real(total).type()));
      });
  const Call call;
  const Reduction reduction = along(Reducer::sum, x, axis, keepdim);
  const DType dtype = averaged_dtype(x);
  return map(kAverage,
             {reduce(kUnlessNaN, {x}, reduction, computed_as(dtype)),
              reduce(kIsNumber, {x}, reduction, DType::int64), empty},
             dtype);
}

Tensor count_nonzero(const Tensor& x, const Axes& axis, bool keepdim) {
  const Call call;
  return reduce(kTruth, {x}, along(Reducer::sum, x, axis, keepdim), DType::int64);
}

Tensor reduce_as(const Tensor& x, const Tensor& target) {
  const Call call;
  check_broadcasts_to(target.shape(), x.shape());
  return reshaped(
      reduce(kIdentity, {x}, {.axes = broadcast_axes(target.shape(), x.shape())}, summed_dtype(x)),
      target.shape());
}

Tensor trace(const Tensor& x, int64_t offset, int64_t axis1, int64_t axis2) {
  const Call call;
  return sum(diagonal(x, offset, axis1, axis2), -1,
             x.dtype() == DType::boolean ? DType::int64 : x.dtype());
}

Tensor dist(const Tensor& x, const Tensor& y, double p) {
  const Call call;
  check_order(p);
  const DType dtype = promote_types(x.dtype(), y.dtype());
  return norm_of_gap(x, y, p, normalize_axes({}, std::max(x.ndim(), y.ndim())), /*keepdim=*/false,
                     is_inexact(dtype) ? real_of(dtype) : get_default_dtype());
}

Tensor renorm(const Tensor& x, double p, int64_t axis, double max_norm) {
  static constinit const Formula kShrink(
      Domain::kAny, [](Value norm, Value most) { return select(norm > most, most / norm, 1); });
  const Call call;
  check_order(p);
  if (!(max_norm >= 0)) fail<ValueError>("max_norm must not be negative, but is {}", max_norm);
  const AxisSet others = normalize_axes({}, x.ndim()).reset(existing_axis(x, axis));
  const DType dtype = averaged_dtype(x);
  const Tensor norms = norm_of_gap(x, 0, p, others, /*keepdim=*/true, computed_as(real_of(dtype)));
  return convert(multiply(x, map(kShrink, {norms, max_norm})), dtype);
}

Tensor any(const Tensor& x, const Axes& axis, bool keepdim) {
  const Call call;
  return reduce(kTruth, {x}, along(Reducer::max, x, axis, keepdim));
}

Tensor all(const Tensor& x, const Axes& axis, bool keepdim) {
  const Call call;
  return reduce(kTruth, {x}, along(Reducer::min, x, axis, keepdim));
}

Tensor max(const Tensor& x, const Axes& axis, bool keepdim, std::optional<Scalar> initial) {
  const Call call;
  return extremum(x, along(Reducer::max, x, axis, keepdim), initial);
}

Tensor min(const Tensor& x, const Axes& axis, bool keepdim, std::optional<Scalar> initial) {
  const Call call;
  return extremum(x, along(Reducer::min, x, axis, keepdim), initial);
}

Tensor amax(const Tensor& x, const Axes& axis, bool keepdim, std::optional<Scalar> initial) {
  const Call call;
  return max(x, axis, keepdim, initial);
}

Tensor amin(const Tensor& x, const Axes& axis, bool keepdim, std::optional<Scalar> initial) {
  const Call call;
  return min(x, axis, keepdim, initial);
}

Tensor argmax(const Tensor& x, std::optional<int64_t> axis, bool keepdim, DType dtype) {
  const Call call;
  return extreme_position(Reducer::max, x, axis, keepdim, dtype);
}

Tensor argmin(const Tensor& x, std::optional<int64_t> axis, bool keepdim, DType dtype) {
  const Call call;
  return extreme_position(Reducer::min, x, axis, keepdim, dtype);
}

}  // namespace naught
