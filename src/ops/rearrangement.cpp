#include "core/index.h"
#include "core/map.h"
#include "core/patchwork.h"
#include "core/views.h"
#include "naught/ops/manipulation.h"
#include "ops/axes.h"
#include "ops/positions.h"

// Copies with the elements in another order, or repeated.

namespace naught {
namespace {

/// [outer, times, inner], with each run of `inner` elements of x repeated.
Tensor repeated_runs(const Tensor& x, int64_t outer, int64_t times, int64_t inner) {
  checked_count({outer, times, inner});
  return copy(broadcast(reshaped(x, {outer, 1, inner}), {outer, times, inner}), x.dtype());
}

Tensor repeat_evenly(const Tensor& x, int64_t times, int axis) {
  if (times < 0) fail<ValueError>("repeats must not be negative, but is {}", times);
  Shape shape = x.shape();
  checked_count({std::max<int64_t>(x.numel(), shape[axis]), times});
  const Tensor runs = repeated_runs(x, shape.slice(0, axis + 1).product(), times,
                                    shape.slice(axis + 1, shape.rank()).product());
  shape[axis] *= times;
  return reshaped(runs, shape);
}

Tensor repeat_unevenly(const Tensor& x, const Tensor& repeats, int axis,
                       std::optional<int64_t> known_total) {
  static constinit const Formula kLess(Domain::kAny, [](Raw a, Raw b) { return a < b; });
  static constinit const Formula kDiffers(Domain::kAny, [](Raw a, Raw b) { return a != b; });
  const int64_t size = x.shape()[axis];
  if (!is_integer(repeats.dtype())) {
    fail<TypeError>("repeats must be integers, not {}", repeats.dtype());
  }
  if (repeats.ndim() > 1 || (repeats.numel() != 1 && repeats.numel() != size)) {
    fail<ValueError>("repeats must hold 1 or {} counts, but has shape {}", size, repeats.shape());
  }
  const Tensor counts = broadcast(convert(repeats, DType::int64), {size});
  const Reduction all{.axes = AxisSet().set(0)};
  if (convert(reduce(kLess, {counts, 0}, all, DType::int64), DType::boolean).item().to_bool()) {
    fail<ValueError>("repeats must not be negative");
  }
  const Tensor total = reduce(kIdentity, {counts}, all);
  if (known_total && map(kDiffers, {total, *known_total}).item().to_bool()) {
    fail<ValueError>("output_size is {}, but repeats add up to {}", *known_total, total.item());
  }
  const Tensor owners = run_owners(counts, known_total ? *known_total : total.item().to_int());
  return lookup(x, slices_along(x, owners, axis));
}

}  // namespace

Tensor roll(const Tensor& x, const Integers& shifts, const Axes& axis) {
  const Call call;
  if (axis.rank() == 0 && shifts.size() == 1) {
    return reshaped(roll(reshaped(x, {x.numel()}), shifts, 0), x.shape());
  }
  if (std::ssize(shifts) != axis.rank()) {
    fail<ValueError>("{} shifts were given for the axes {}", shifts.size(), axis);
  }
  Shape wrapped = Shape::filled(x.ndim(), 0);
  for (int i = 0; i < axis.rank(); ++i) {
    const int along = existing_axis(x, axis[i]);
    const int64_t period = std::max<int64_t>(x.shape()[along], 1);
    wrapped[along] = (wrapped[along] + shifts[i] % period + period) % period;
  }
  Pattern pattern;
  for (int i = 0; i < x.ndim(); ++i) {
    const int64_t rest = x.shape()[i] - wrapped[i];
    pattern.add_axis({{Run::kFirst, wrapped[i], rest}, {Run::kFirst, rest, 0}});
  }
  return patchwork(x, pattern);
}

Tensor flip(const Tensor& x, const Axes& axis) {
  const Call call;
  const AxisSet reversed = listed_axes(axis, x.ndim());
  Pattern pattern;
  for (int i = 0; i < x.ndim(); ++i) {
    const int64_t size = x.shape()[i];
    pattern.add_axis({{Run::kFirst, size, reversed[i] ? size - 1 : 0, reversed[i] ? -1 : 1}});
  }
  return patchwork(x, pattern);
}

Tensor rot90(const Tensor& x, int64_t k, const Axes& axes) {
  const Call call;
  require_rank(x, "x", 2);
  if (axes.rank() != 2) fail<ValueError>("axes must name two axes, not {}", axes);
  normalize_axes(axes, x.ndim());
  const int from = existing_axis(x, axes[0]);
  const int to = existing_axis(x, axes[1]);
  const int64_t turns = k & 3;
  if (turns % 2 == 0) return flip(x, turns == 2 ? axes : Axes());
  return flip(swapped(x, from, to), turns == 1 ? from : to);
}

Tensor expand(const Tensor& x, const Shape& shape) {
  const Call call;
  Shape target = shape;
  const int lead = shape.rank() - x.ndim();
  for (int axis = std::max(lead, 0); axis < shape.rank(); ++axis) {
    if (target[axis] == -1) target[axis] = x.shape()[axis - lead];
  }
  checked_count(target);
  check_broadcasts_to(x.shape(), target);
  return copy(broadcast(x, target), x.dtype());
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  const Call call;
  return expand(x, shape);
}

Tensor expand_as(const Tensor& x, const Tensor& y) {
  const Call call;
  return expand(x, y.shape());
}

std::vector<Tensor> broadcast_tensors(const std::vector<Tensor>& input) {
  const Call call;
  const Shape shape = space_of(std::vector<Operand>(input.begin(), input.end())).shape;
  std::vector<Tensor> results = input;
  for (Tensor& each : results) each = expand(each, shape);
  return results;
}

Tensor tile(const Tensor& x, const Shape& repeat_times) {
  const Call call;
  const int rank = std::max(x.ndim(), repeat_times.rank());
  const Shape repeats = Shape::filled(rank - repeat_times.rank(), 1) + repeat_times;
  Shape shape = Shape::filled(rank - x.ndim(), 1) + x.shape();
  if (std::ranges::any_of(repeats, [](int64_t count) { return count < 0; })) {
    fail<ValueError>("repeat_times {} has a negative count", repeat_times);
  }
  Tensor tiled = x;
  for (int axis = rank - 1; axis >= 0; --axis) {
    if (repeats[axis] == 1) continue;
    checked_count(shape + Shape{repeats[axis]});
    tiled = repeated_runs(tiled, shape.slice(0, axis).product(), repeats[axis],
                          shape.slice(axis, rank).product());
    shape[axis] *= repeats[axis];
  }
  return reshaped(tiled.impl() == x.impl() ? copy(x, x.dtype()) : tiled, shape);
}

Tensor repeat_interleave(const Tensor& x, const std::variant<int64_t, Tensor>& repeats,
                         std::optional<int64_t> axis, std::optional<int64_t> output_size) {
  const Call call;
  const Tensor source = axis ? x : reshaped(x, {x.numel()});
  const int along = existing_axis(source, axis.value_or(0));
  if (const auto* counts = std::get_if<Tensor>(&repeats)) {
    return repeat_unevenly(source, *counts, along, output_size);
  }
  Tensor result = repeat_evenly(source, std::get<int64_t>(repeats), along);
  if (const int64_t total = result.shape()[along]; output_size.value_or(total) != total) {
    fail<ValueError>("output_size is {}, but repeats add up to {}", *output_size, total);
  }
  return result;
}

}  // namespace naught
