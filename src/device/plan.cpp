#include "device/plan.h"

#include <cstdlib>

#include "base/element.h"

namespace naught {
namespace {

/// The stride of `source` along an axis of a broadcast shape.
int64_t stride_along(const PlanSource& source, int64_t axis, int rank) {
  if (source.array == nullptr) return 0;
  const int64_t own = axis - (rank - source.array->shape.rank());
  return own < 0 || source.array->shape[own] == 1 ? 0 : source.array->strides[own];
}

/// Orders the axes as [outer, reduced, inner], so that the walk follows memory. The kept axes stay
/// in their order, which is the result's.
Plan reduction_walk(NonEmpty proof, const Shape& shape, AxisSet axes,
                    std::span<const PlanSource> sources, Lanes& lanes) {
  std::array<int64_t, kMaxRank> distances;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    distances[axis] = 0;
    for (const PlanSource& source : sources) {
      distances[axis] += std::abs(stride_along(source, axis, shape.rank()));
    }
  }
  Shape kept;
  Shape reduced;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] != 1) (axes[axis] ? reduced : kept).push_back(axis);
  }
  std::ranges::sort(reduced, {}, [&](int64_t axis) { return std::pair(-distances[axis], axis); });

  int split = kept.rank();
  while (split > 0 &&
         (reduced.rank() < 1 || distances[kept[split - 1]] < distances[reduced.back()])) {
    --split;
  }
  for (int i = 0; i < kept.rank(); ++i) (i < split ? lanes.outer : lanes.inner) *= shape[kept[i]];
  for (const int64_t axis : reduced) lanes.length *= shape[axis];
  Shape order;
  for (int i = 0; i < split; ++i) order.push_back(kept[i]);
  for (const int64_t axis : reduced) order.push_back(axis);
  for (int i = split; i < kept.rank(); ++i) order.push_back(kept[i]);
  return {proof, shape, sources, &order};
}

}  // namespace

Scalar identity_of(Reducer reducer, DType dtype) {
  switch (reducer) {
    case Reducer::sum: return 0;
    case Reducer::prod: return 1;
    case Reducer::max: return lowest_of(dtype);
    default: return highest_of(dtype);
  }
}

Plan::Plan(NonEmpty /*proof*/, const Shape& shape, std::span<const PlanSource> sources,
           const Shape* order)
    : operand_count(static_cast<int>(sources.size())) {
  for (int i = 0; i < operand_count; ++i) {
    const PlanSource& source = sources[i];
    operands[i].address =
        source.array != nullptr ? source.array->address() : Address{source.number};
    operands[i].strides[0] = 0;
  }
  extents[0] = 1;
  const int axes = order != nullptr ? order->rank() : shape.rank();
  for (int step = 0; step < axes; ++step) {
    const int64_t axis = order != nullptr ? (*order)[step] : step;
    const int64_t extent = shape[axis];
    if (extent == 1) continue;
    bool merges = rank > 0;
    for (int i = 0; i < operand_count; ++i) {
      auto& strides = operands[i].strides;
      strides[rank] = stride_along(sources[i], axis, shape.rank());
      merges = merges && strides[rank - 1] == strides[rank] * extent;
    }
    if (merges) {
      extents[rank - 1] *= extent;
      for (int i = 0; i < operand_count; ++i) {
        operands[i].strides[rank - 1] = operands[i].strides[rank];
      }
    } else {
      extents[rank++] = extent;
    }
    count *= extent;
  }
  rank = std::max(rank, 1);
}

int64_t Plan::offset_at(int operand, int64_t position) const {
  int64_t offset = 0;
  for (int axis = rank - 1; axis > 0; --axis) {
    offset += position % extents[axis] * operands[operand].strides[axis];
    position /= extents[axis];
  }
  return offset + position * operands[operand].strides[0];
}

ReducePlan::ReducePlan(NonEmpty proof, const Shape& shape, AxisSet axes,
                       std::span<const PlanSource> sources, const Array& result, Reducer reducer,
                       int64_t divisor)
    : inputs(reduction_walk(proof, shape, axes, sources, lanes)),
      result(result.address()),
      reducer(reducer),
      divisor(divisor) {}

}  // namespace naught
