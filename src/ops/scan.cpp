#include "naught/ops/scan.h"

#include "base/element.h"
#include "base/fail.h"
#include "core/map.h"
#include "core/routine.h"
#include "core/scan.h"
#include "core/views.h"
#include "device/routines/ordering.h"
#include "naught/ops/selection.h"
#include "ops/exponentials.h"
#include "ops/rows.h"

namespace naught {
namespace {

/// A tensor that has the axis to run along: with none given, or none to give, it is flattened.
struct Run {
  Run(const Tensor& x, std::optional<int64_t> axis)
      : values((!axis || x.ndim() == 0) && x.ndim() != 1 ? reshaped(x, {x.numel()}) : x),
        along(normalize_axis(axis.value_or(0), x.ndim())),
        is_scalar(axis && x.ndim() == 0) {}

  Tensor finished(const Tensor& result) const { return is_scalar ? reshaped(result, {}) : result; }

  Tensor values;
  int along;
  bool is_scalar;
};

Tensor running(const Tensor& x, std::optional<int64_t> axis, DType dtype, bool multiplies) {
  if (dtype == DType::boolean) fail<TypeError>("dtype must not be bool");
  const Run run(x, axis);
  const Tensor values = convert(run.values, dtype);
  return run.finished(multiplies ? scan(values, {}, run.along) : scan({}, values, run.along));
}

constinit const Formula kLarger(Domain::kAny, [](Value a, Value b) { return max(a, b); });
constinit const Formula kSmaller(Domain::kAny, [](Value a, Value b) { return min(a, b); });

/// The running values of an associative formula, in linear time: those at the odd positions are the
/// running values of the pairs, and the others are a step from them. x has no history.
Tensor running_fold(const Formula& fold, const Tensor& x, int axis) {
  const int64_t length = x.shape()[axis];
  if (length < 2) return x;
  const auto alternate = [&](const Tensor& of, int64_t first, int64_t count) {
    std::vector<Cut> cuts(axis + 1, {Cut::kRange, first, count, 2});
    for (int before = 0; before < axis; ++before) {
      cuts[before] = {Cut::kRange, 0, x.shape()[before]};
    }
    return sliced(of, cuts);
  };
  const int64_t pairs = length / 2;
  const int64_t rest = length - pairs - 1;
  const Tensor odd =
      running_fold(fold, map(fold, {alternate(x, 0, pairs), alternate(x, 1, pairs)}), axis);
  Tensor result = copy(x, x.dtype());
  map_into(alternate(result, 1, pairs), kIdentity, {odd});
  map_into(alternate(result, 2, rest), fold, {narrowed(odd, axis, 0, rest), alternate(x, 2, rest)});
  return result;
}

Records records(const Tensor& x, std::optional<int64_t> axis, DType dtype, Reducer reducer) {
  static constinit const Formula kIfRecord(Domain::kAny, [](Raw x, Raw best, Value at) {
    return select((x == best) | is_nan(x), at, 0);
  });
  check_position_dtype(dtype);
  const Run run(x, axis);
  const Tensor keys = comparable(run.values);
  const Shape& shape = keys.shape();
  const Lanes lanes = lanes_of(shape, run.along);
  const auto fast = try_routine(routine::RunningExtremum{reducer, lanes},
                                {{shape, keys.dtype()}, {shape, DType::int64}}, {keys});
  const auto find_positions = [&] {
    const Tensor best = running_fold(reducer == Reducer::max ? kLarger : kSmaller, keys, run.along);
    const Tensor at = reshaped(iota(lanes.length, x.place()),
                               reduced_shape(shape, ~AxisSet().set(run.along), true));
    return running_fold(kLarger, map(kIfRecord, {keys, best, at}), run.along);
  };
  const Tensor positions = fast ? fast->back() : find_positions();
  const Tensor values = fast && !is_recording({x})
                            ? convert(fast->front(), x.dtype())
                            : take_along_axis(run.values, positions, run.along);
  return {run.finished(values), run.finished(convert(positions, dtype))};
}

}  // namespace

Tensor cumsum(const Tensor& x, std::optional<int64_t> axis, std::optional<DType> dtype) {
  const Call call;
  return running(x, axis, dtype.value_or(is_inexact(x.dtype()) ? x.dtype() : DType::int64), false);
}

Tensor cumprod(const Tensor& x, std::optional<int64_t> dim, std::optional<DType> dtype) {
  const Call call;
  return running(x, dim, dtype.value_or(x.dtype() == DType::boolean ? DType::int64 : x.dtype()),
                 true);
}

// Each running sum is kept relative to the largest element so far, and is scaled down as that
// rises.
Tensor logcumsumexp(const Tensor& x, std::optional<int64_t> axis, std::optional<DType> dtype) {
  static constinit const Formula kFinite(Domain::kAny,
                                         [](Value x) { return select(is_inf(x), 0, x); });
  static constinit const Formula kDecay(
      Domain::kAny, [](Value before, Value now) { return exp(min(before - now, 0)); });
  static constinit const Formula kUnshifted(Domain::kAny, [](Value shift, Value total) {
    return select(total == 0, -kInfinity, shift + log(total));
  });
  const Call call;
  const DType result = dtype.value_or(averaged_dtype(x));
  if (!is_floating(result) || is_complex(x.dtype())) {
    fail<TypeError>("{} is not supported", is_floating(result) ? x.dtype() : result);
  }
  const Run run(convert(convert(x, result), computed_as(result)), axis);
  const Tensor keys = comparable(run.values);
  const auto fast =
      try_routine(routine::RunningExtremum{Reducer::max, lanes_of(keys.shape(), run.along)},
                  {{keys.shape(), keys.dtype()}}, {keys});
  const Tensor shift =
      map(kFinite, {fast ? fast->front() : running_fold(kLarger, keys, run.along)});
  const auto [before, now] = neighbours(shift, run.along);
  const Tensor decay = filled(shift.shape(), 1, shift.dtype(), x.place());
  map_into(neighbours(decay, run.along).second, kDecay, {before, now});
  const Tensor totals = scan(decay, map(kShiftedExp, {run.values, shift}), run.along);
  return run.finished(map(kUnshifted, {shift, totals}, result));
}

Records cummax(const Tensor& x, std::optional<int64_t> axis, DType dtype) {
  const Call call;
  return records(x, axis, dtype, Reducer::max);
}

Records cummin(const Tensor& x, std::optional<int64_t> axis, DType dtype) {
  const Call call;
  return records(x, axis, dtype, Reducer::min);
}

}  // namespace naught
