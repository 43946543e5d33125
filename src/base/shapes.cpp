#include "base/shapes.h"

#include <fmt/format.h>

#include "base/fail.h"

namespace naught {

void Shape::refuse_another_axis() { fail<ValueError>("a tensor has at most {} axes", kMaxRank); }

std::string name_of(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

int64_t checked_count(const Shape& shape) {
  constexpr int64_t kMaxCount = int64_t{1} << 58;  // Its bytes fit int64 for every dtype.
  int64_t bound = 1;
  for (const int64_t size : shape) {
    if (size < 0) fail<ValueError>("shape {} has a negative size", shape);
    if (__builtin_mul_overflow(bound, std::max<int64_t>(size, 1), &bound) || bound > kMaxCount) {
      fail<MemoryError>("shape {} is too large to allocate", shape);
    }
  }
  return shape.product();
}

bool broadcast_into(Shape& shape, const Shape& other) {
  while (shape.rank() < other.rank()) shape.insert(0, 1);
  const int lead = shape.rank() - other.rank();
  for (int axis = 0; axis < other.rank(); ++axis) {
    int64_t& size = shape[lead + axis];
    if (size == 1) size = other[axis];
    if (size != other[axis] && other[axis] != 1) return false;
  }
  return true;
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  Shape shape = a;
  if (!broadcast_into(shape, b)) fail<ValueError>("shapes {} and {} do not broadcast", a, b);
  return shape;
}

void check_broadcasts_to(const Shape& from, const Shape& to) {
  Shape shape = to;
  if (!broadcast_into(shape, from) || shape != to) {
    fail<ValueError>("shape {} does not broadcast to {}", from, to);
  }
}

AxisSet broadcast_axes(const Shape& from, const Shape& to) {
  const int lead = to.rank() - from.rank();
  AxisSet axes;
  for (int axis = 0; axis < to.rank(); ++axis) {
    axes[axis] = axis < lead || from[axis - lead] != to[axis];
  }
  return axes;
}

int normalize_axis(int64_t axis, int rank) {
  const int bound = std::max(rank, 1);
  if (axis < -bound || axis >= bound) {
    fail<ValueError>("axis {} is out of range for {} axes", axis, rank);
  }
  return static_cast<int>(axis < 0 ? axis + bound : axis);
}

AxisSet normalize_axes(const Axes& axes, int rank) {
  const AxisSet all((1U << rank) - 1);
  AxisSet set;
  for (const int64_t axis : axes) {
    const int position = normalize_axis(axis, rank);
    if (set[position]) fail<ValueError>("axis {} appears twice in {}", position, axes);
    set[position] = true;
  }
  return axes.rank() > 0 ? set & all : all;
}

Shape reduced_shape(const Shape& shape, AxisSet axes, bool keepdim) {
  Shape reduced;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (!axes[axis] || keepdim) reduced.push_back(axes[axis] ? 1 : shape[axis]);
  }
  return reduced;
}

int64_t reduced_count(const Shape& shape, AxisSet axes) {
  return reduced_shape(shape, ~axes, false).product();
}

std::optional<Shape> reshaped_strides(const Shape& shape, const Shape& strides,
                                      const Shape& target) {
  Shape result = contiguous_strides(target);
  if (shape.product() <= 1) return result;
  // From the back, each new axis is cut from a run of old axes that steps evenly.
  int source = shape.rank();
  int64_t run = 1;
  int64_t step = 1;
  for (int axis = target.rank() - 1; axis >= 0; --axis) {
    while (run % target[axis] != 0) {
      if (shape[--source] == 1) continue;
      if (run == 1) step = strides[source];
      if (strides[source] != step * run) return std::nullopt;
      run *= shape[source];
    }
    result[axis] = step;
    step *= target[axis];
    run /= target[axis];
  }
  return result;
}

}  // namespace naught
