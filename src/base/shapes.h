#pragma once

#include <bitset>
#include <optional>

#include "naught/shape.h"

namespace naught {

using AxisSet = std::bitset<kMaxRank>;

constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t round_up(int64_t a, int64_t b) { return ceil_div(a, b) * b; }

/// The number of elements. Throws if a size is negative, or the nonzero ones are too many to
/// address; the products of a shape that has passed cannot overflow.
int64_t checked_count(const Shape& shape);

inline Shape contiguous_strides(const Shape& shape) {
  Shape strides = shape;
  int64_t stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= std::max<int64_t>(shape[axis], 1);
  }
  return strides;
}

/// Widens `shape` to its broadcast with `other`; returns false if they do not fit.
bool broadcast_into(Shape& shape, const Shape& other);
Shape broadcast_shapes(const Shape& a, const Shape& b);
/// Throws unless `from` broadcasts to exactly `to`.
void check_broadcasts_to(const Shape& from, const Shape& to);
/// The axes of `to` along which `from` is repeated.
AxisSet broadcast_axes(const Shape& from, const Shape& to);

/// In [0, rank). As in Paddle, a 0-D tensor takes the axes 0 and -1.
int normalize_axis(int64_t axis, int rank);
/// No axes mean all of them.
AxisSet normalize_axes(const Axes& axes, int rank);

/// `shape` with `axes` dropped, or set to 1.
Shape reduced_shape(const Shape& shape, AxisSet axes, bool keepdim);
/// The product of the sizes along `axes`.
int64_t reduced_count(const Shape& shape, AxisSet axes);

/// Strides that show the same elements, in the same order, in `target`; if there are any.
std::optional<Shape> reshaped_strides(const Shape& shape, const Shape& strides,
                                      const Shape& target);

}  // namespace naught
