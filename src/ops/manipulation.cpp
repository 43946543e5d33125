#include "naught/ops/manipulation.h"

#include <utility>

#include "base/fail.h"
#include "core/matmul.h"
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

Tensor unflatten(const Tensor& x, int64_t axis, const Shape& shape) {
  const Call call;
  const int along = existing_axis(x, axis);
  const Shape& old = x.shape();
  return reshaped(x, old.slice(0, along) + resolve_shape({old[along]}, shape) +
                         old.slice(along + 1, old.rank()));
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

Tensor transpose(const Tensor& x, const Shape& perm, std::optional<int64_t> dim1) {
  const Call call;
  if (dim1) {
    if (perm.rank() != 1) fail<ValueError>("{} and {} must be single axes", perm, *dim1);
    return swapped(x, existing_axis(x, perm[0]), existing_axis(x, *dim1));
  }
  if (perm.rank() != x.ndim()) {
    fail<ValueError>("perm {} must name each axis of shape {} once", perm, x.shape());
  }
  normalize_axes(perm, x.ndim());
  Shape order = perm;
  for (int64_t& axis : order) axis = normalize_axis(axis, x.ndim());
  return permuted(x, order);
}

Tensor permute(const Tensor& input, const Shape& dims) {
  const Call call;
  return transpose(input, dims);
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

}  // namespace naught
