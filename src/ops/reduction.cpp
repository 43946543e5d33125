#include "naught/ops/reduction.h"

#include "base/element.h"
#include "base/fail.h"
#include "core/map.h"
#include "core/scan.h"
#include "core/views.h"
#include "ops/exponentials.h"
#include "ops/shared_formulas.h"

namespace naught {
namespace {

constinit const Formula kTruth(Domain::kAny, [](Value x) { return truth(x); });

Reduction along(Reducer reducer, const Tensor& x, const Axes& axis, bool keepdim) {
  return {reducer, normalize_axes(axis, x.ndim()), keepdim};
}

DType averaged_dtype(const Tensor& x) {
  return is_inexact(x.dtype()) ? x.dtype() : get_default_dtype();
}

Tensor extremum(const Tensor& x, Reduction reduction, const std::optional<Scalar>& initial) {
  static constinit const Formula kAtLeast(
      Domain::kAny, [](Value x, Value low) { return select(x < low, low, x); });
  static constinit const Formula kAtMost(
      Domain::kAny, [](Value x, Value high) { return select(x > high, high, x); });
  if (is_complex(x.dtype())) fail<TypeError>("{} is not supported", x.dtype());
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
  if (dtype != DType::int32 && dtype != DType::int64) {
    fail<TypeError>("dtype must be int32 or int64, not {}", dtype);
  }
  const Tensor x = input.detach();
  const AxisSet axes = normalize_axes(axis ? Axes(*axis) : Axes(), x.ndim());
  const Tensor best = extremum(x, {reducer, axes, true}, std::nullopt);
  const Shape searched = reduced_shape(x.shape(), ~axes, true);
  const Tensor positions = reshaped(iota(searched.product(), x.place()), searched);
  return reduce(kPositionIfEqual, {x, best, positions, searched.product()},
                {Reducer::min, axes, keepdim}, dtype);
}

/// The last running product of 1 and the elements. The scan's gradient needs no division, so it
/// is right at zeros.
Tensor product_by_scan(const Tensor& x, const Reduction& reduction) {
  Shape kept;
  Shape folded;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    (reduction.axes[axis] ? folded : kept).push_back(axis);
  }
  const Shape result = reduced_shape(x.shape(), reduction.axes, reduction.keepdim);
  const int64_t length = reduced_count(x.shape(), reduction.axes);
  const Tensor rows = reshaped(permuted(x, kept + folded), {result.product(), length});
  const Tensor ones = filled({result.product(), 1}, 1, x.dtype(), x.place());
  const Tensor running = scan(joined({ones, rows}, 1), {}, 1);
  return copy(reshaped(narrowed(running, 1, length, 1), result), x.dtype());
}

Tensor variance(const Tensor& x, const Axes& axis, bool unbiased, bool keepdim) {
  static constinit const Formula kSquaredMagnitude(Domain::kInexact, [](Value x, Value centre) {
    const Value gap = x - centre;
    return gap.is_complex() ? real(gap * conj(gap)) : gap * gap;
  });
  Reduction reduction = along(Reducer::sum, x, axis, keepdim);
  reduction.average = {.correction = unbiased ? 1 : 0};
  return reduce(kSquaredMagnitude, {x, mean(x, axis, true, computed_as(averaged_dtype(x)))},
                reduction);
}

}  // namespace

Tensor sum(const Tensor& x, const Axes& axis, std::optional<DType> dtype, bool keepdim) {
  const Call call;
  if (dtype == DType::boolean) return any(x, axis, keepdim);
  return reduce(kIdentity, {x}, along(Reducer::sum, x, axis, keepdim),
                dtype.value_or(is_inexact(x.dtype()) ? x.dtype() : DType::int64));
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

Tensor var(const Tensor& x, const Axes& axis, bool unbiased, bool keepdim) {
  const Call call;
  return convert(variance(x, axis, unbiased, keepdim), real_of(averaged_dtype(x)));
}

Tensor stddev(const Tensor& x, const Axes& axis, bool unbiased, bool keepdim) {
  const Call call("std");
  return map(kSquareRoot, {variance(x, axis, unbiased, keepdim)}, real_of(averaged_dtype(x)));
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
