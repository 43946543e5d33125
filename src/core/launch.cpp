#include "core/launch.h"

#include <numeric>

#include "base/fail.h"
#include "core/map.h"
#include "core/sources.h"

namespace naught {
namespace {

Scalar result_over_nothing(const Reduction& reduction, int64_t divisor, DType dtype) {
  if (reduction.average && divisor == 0) return reduction.average->empty;
  return identity_of(reduction.reducer, dtype);
}

[[noreturn]] void refuse_shapes(Operands operands) {
  std::string shapes;
  for (const Operand& operand : operands) {
    if (operand.is_tensor()) {
      shapes += (shapes.empty() ? "" : " and ") + name_of(operand.tensor().shape());
    }
  }
  fail<ValueError>("shapes {} do not broadcast", shapes);
}

}  // namespace

int64_t Reduction::divisor(const Shape& shape) const {
  if (!average) return 1;
  const int64_t count = reduced_count(shape, average->counted.value_or(axes));
  return std::max<int64_t>(count - average->correction, 0);
}

void require_candidates(const Shape& shape, AxisSet axes) {
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (axes[axis] && shape[axis] == 0) {
      fail<ValueError>("axis {} of shape {} is empty, so there is no element to choose", axis,
                       shape);
    }
  }
}

Space space_of(Operands operands) {
  Space space;
  space.backend = nullptr;
  for (const Operand& operand : operands) {
    if (!operand.is_tensor()) continue;
    const Array& array = array_of(operand.tensor());
    if (space.backend == nullptr) {
      space.shape = array.shape;
      space.backend = &array.backend();
      continue;
    }
    check_same_device(*space.backend, array.backend());
    if (array.shape == space.shape) continue;
    if (!broadcast_into(space.shape, array.shape)) refuse_shapes(operands);
    checked_count(space.shape);
  }
  if (space.backend == nullptr) space.backend = &current_backend();
  return space;
}

void launch_map(const expr::Program& program, const Space& space, Operands operands,
                std::span<const Tensor> outputs) {
  const Sources sources(program, operands, outputs);
  const int64_t count = space.shape.product();
  apply(count, count, kCannotHappen, [&](NonEmpty proof) {
    const Shape& strides = array_of(outputs[0]).strides;
    if (std::ranges::is_sorted(strides, std::greater())) {
      return space.backend->map(program, Plan(proof, space.shape, sources));
    }
    // Write in the order of the destination's memory.
    Shape order = space.shape;
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, std::greater(), [&](int64_t axis) { return std::abs(strides[axis]); });
    space.backend->map(program, Plan(proof, space.shape, sources, &order));
  });
}

Tensor launch_reduce(const expr::Program& program, const Space& space, Operands operands,
                     const Reduction& reduction) {
  const Sources sources(program, operands, {});
  if (reduction.needs_candidates) require_candidates(space.shape, reduction.axes);
  const int64_t divisor = reduction.divisor(space.shape);
  const DType dtype = program.outputs[0].dtype;
  Tensor result = make_tensor(*space.backend,
                              reduced_shape(space.shape, reduction.axes, reduction.keepdim), dtype);
  const Array& array = array_of(result);
  apply(
      array.shape.product(), space.shape.product(),
      [&] { fill(result, result_over_nothing(reduction, divisor, dtype)); },
      [&](NonEmpty proof) {
        space.backend->reduce(program, ReducePlan(proof, space.shape, reduction.axes, sources,
                                                  array, reduction.reducer, divisor));
      });
  return result;
}

}  // namespace naught
