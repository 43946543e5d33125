#include "naught/ops/manipulation.h"

#include <utility>

#include "base/fail.h"
#include "core/map.h"
#include "core/matmul.h"
#include "core/patchwork.h"
#include "core/views.h"
#include "ops/axes.h"

namespace naught {
namespace {

/// Paddle's notation made literal.
Shape resolve_shape(const Shape& old, const Shape& requested) {
  const int64_t count = old.product();
  Shape shape = requested;
  // A 0 that keeps an axis cancels against it, which lets -1 be found even when that axis is empty.
  Shape rest = old;
  int64_t known = 1;
  int inferred = -1;
  bool valid = true;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == 0 && axis < old.rank() && (count > 0 || old[axis] == 0)) {
      shape[axis] = std::exchange(rest[axis], 1);
    } else if (shape[axis] == -1 && inferred < 0) {
      inferred = axis;
    } else {
      valid &= shape[axis] >= 0 && !__builtin_mul_overflow(known, shape[axis], &known);
    }
  }
  if (valid && inferred >= 0) {
    if (known == 0 && count == 0) {
      fail<ValueError>("the -1 in {} could be any size for shape {}; give it, or use flatten",
                       requested, old);
    }
    shape[inferred] = rest.product() / std::max<int64_t>(known, 1);
    // Nothing was lost to rounding, even if a kept 0 would hide it.
    valid = shape[inferred] * known == rest.product();
  }
  if (!valid || checked_count(shape) != count) {
    fail<ValueError>("shape {} cannot be reshaped to {}", old, requested);
  }
  return shape;
}

std::vector<int64_t> section_sizes(const Sections& sections, int64_t length) {
  if (const auto count = sections.count) {
    constexpr int64_t kMaxPieces = 1 << 24;
    if (*count <= 0 || *count > kMaxPieces || length % *count != 0) {
      fail<ValueError>("an axis of size {} cannot be cut into {} equal pieces", length, *count);
    }
    return std::vector(*count, length / *count);
  }
  std::vector<int64_t> sizes = sections.sizes;
  const auto inferred = std::ranges::find(sizes, -1);
  if (inferred != sizes.end()) *inferred = 0;
  int64_t left = length;
  for (const int64_t size : sizes) {
    if (size < 0 || size > left) {
      fail<ValueError>("a piece of size {} does not fit in the {} left of an axis of size {}", size,
                       left, length);
    }
    left -= size;
  }
  if (inferred != sizes.end()) *inferred = std::exchange(left, 0);
  if (left != 0) fail<ValueError>("the sizes add up to {}, not to {}", length - left, length);
  return sizes;
}

}  // namespace

Tensor reshape(const Tensor& x, const Shape& shape) {
  const Call call;
  return reshaped(x, resolve_shape(x.shape(), shape));
}

Tensor flatten(const Tensor& x, int64_t start_axis, int64_t stop_axis) {
  const Call call;
  const Shape& shape = x.shape();
  const int first = normalize_axis(start_axis, shape.rank());
  const int last = normalize_axis(stop_axis, shape.rank());
  if (first > last) fail<ValueError>("start_axis {} is after stop_axis {}", start_axis, stop_axis);
  const int end = std::min(last + 1, shape.rank());
  return reshaped(x, shape.slice(0, first) + Shape{shape.slice(first, end).product()} +
                         shape.slice(end, shape.rank()));
}

Tensor squeeze(const Tensor& x, const Axes& axis) {
  const Call call;
  AxisSet axes = normalize_axes(axis, x.ndim());
  for (int i = 0; i < x.ndim(); ++i) axes[i] = axes[i] && x.shape()[i] == 1;
  return reshaped(x, reduced_shape(x.shape(), axes, false));
}

Tensor unsqueeze(const Tensor& x, const Axes& axis) {
  const Call call;
  Shape shape = x.shape();
  for (const int64_t position : axis) shape.insert(normalize_axis(position, shape.rank() + 1), 1);
  return reshaped(x, shape);
}

Tensor transpose(const Tensor& x, const Shape& perm) {
  const Call call;
  if (perm.rank() != x.ndim()) {
    fail<ValueError>("perm {} must name each axis of shape {} once", perm, x.shape());
  }
  normalize_axes(perm, x.ndim());
  Shape order = perm;
  for (int64_t& axis : order) axis = normalize_axis(axis, x.ndim());
  return permuted(x, order);
}

Tensor t(const Tensor& input) {
  const Call call;
  if (input.ndim() > 2) fail<ValueError>("shape {} has more than 2 axes", input.shape());
  return input.ndim() == 2 ? swapped(input, 0, 1) : reshaped(input, input.shape());
}

Tensor moveaxis(const Tensor& x, const Axes& source, const Axes& destination) {
  const Call call;
  if (source.rank() != destination.rank()) {
    fail<ValueError>("source {} and destination {} must name equally many axes", source,
                     destination);
  }
  const AxisSet moved = listed_axes(source, x.ndim());
  const AxisSet taken = listed_axes(destination, x.ndim());
  Shape order = x.shape();
  for (int i = 0; i < source.rank(); ++i) {
    order[existing_axis(x, destination[i])] = existing_axis(x, source[i]);
  }
  for (int to = 0, from = 0; to < x.ndim(); ++to) {
    if (taken[to]) continue;
    while (moved[from]) ++from;
    order[to] = from++;
  }
  return permuted(x, order);
}

Tensor transpose_matrices(const Tensor& x) {
  const Call call("matrix_transpose");
  require_rank(x, "x", 2);
  return matrix_transpose(x);
}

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
  const AxisSet axes = listed_axes(axis, x.ndim());
  std::vector<Cut> cuts;
  for (const int64_t size : x.shape()) {
    const bool reversed = axes[cuts.size()];
    cuts.push_back({Cut::kRange, reversed ? size - 1 : 0, size, reversed ? -1 : 1});
  }
  return copy(sliced(x, cuts), x.dtype());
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
    const int64_t outer = shape.slice(0, axis).product();
    const Shape spread{outer, repeats[axis], shape.slice(axis, rank).product()};
    checked_count(shape + Shape{repeats[axis]});
    tiled = copy(broadcast(reshaped(tiled, {outer, 1, spread[2]}), spread), x.dtype());
    shape[axis] *= repeats[axis];
  }
  return reshaped(tiled.impl() == x.impl() ? copy(x, x.dtype()) : tiled, shape);
}

Tensor concat(const std::vector<Tensor>& x, int64_t axis) {
  const Call call;
  if (x.empty()) fail<ValueError>("x must hold at least one tensor");
  const int along = existing_axis(x[0], axis);
  const AxisSet free = AxisSet().set(along);
  DType dtype = x[0].dtype();
  for (const Tensor& part : x) {
    if (reduced_shape(part.shape(), free, true) != reduced_shape(x[0].shape(), free, true)) {
      fail<ValueError>("shapes {} and {} may differ only along axis {}", x[0].shape(), part.shape(),
                       along);
    }
    dtype = promote_types(dtype, part.dtype());
  }
  std::vector<Tensor> parts = x;
  for (Tensor& part : parts) part = convert(part, dtype);
  return joined(parts, along);
}

Tensor stack(const std::vector<Tensor>& x, int64_t axis) {
  const Call call;
  std::vector<Tensor> parts;
  for (const Tensor& part : x) {
    if (part.shape() != x[0].shape()) {
      fail<ValueError>("shapes {} and {} must be the same", x[0].shape(), part.shape());
    }
    parts.push_back(unsqueeze(part, axis));
  }
  return concat(parts, axis);
}

std::vector<Tensor> split(const Tensor& x, const Sections& num_or_sections, int64_t axis) {
  const Call call;
  const int along = existing_axis(x, axis);
  std::vector<Tensor> parts = pieces(x, along, section_sizes(num_or_sections, x.shape()[along]));
  for (Tensor& part : parts) part = copy(part, x.dtype());
  return parts;
}

std::vector<Tensor> chunk(const Tensor& x, int64_t chunks, int64_t axis) {
  const Call call;
  return split(x, chunks, axis);
}

std::vector<Tensor> unbind(const Tensor& input, int64_t axis) {
  const Call call;
  const int along = existing_axis(input, axis);
  std::vector<Tensor> slices = pieces(input, along, std::vector<int64_t>(input.shape()[along], 1));
  for (Tensor& slice : slices) slice = squeeze(slice, along);
  return slices;
}

}  // namespace naught
