#include "device/routines/rotation.h"

#include "backends/cpu/routines/staging.h"
#include "device/routines/gradient.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/routines/rotation.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace naught::cpu::HWY_NAMESPACE {
namespace {

using routine::Rotation;

/// The heads of one position. The gradient is the same rotation, transposed.
template <bool kNeighbours, bool kTransposed>
void rotate_heads(float* out, const float* x, const float* sin, const float* cos, int64_t heads,
                  int64_t width) {
  const int64_t pairs = width / 2;
  for (int64_t head = 0; head < heads; ++head, x += width, out += width) {
#pragma omp simd
    for (int64_t pair = 0; pair < pairs; ++pair) {
      const int64_t i = kNeighbours ? 2 * pair : pair;
      const int64_t j = kNeighbours ? i + 1 : i + pairs;
      const float first = x[i];
      const float second = x[j];
      out[i] = first * cos[i] + second * (kTransposed ? sin[j] : -sin[i]);
      out[j] = second * cos[j] + first * (kTransposed ? -sin[i] : sin[j]);
    }
  }
}

template <bool kTransposed>
bool rotate(const RoutinePlan& plan, const Rotation& settings, const Array& x) {
  if (x.dtype != DType::float32) return false;
  const auto kernel = settings.pairs_neighbours ? rotate_heads<true, kTransposed>
                                                : rotate_heads<false, kTransposed>;
  const Shape& shape = x.shape;
  const Shape& table = plan.inputs[1]->shape;
  parallel_for(shape[0] * shape[1], 2 * shape.product(), [&](int64_t begin, int64_t end) {
    for (int64_t position = begin; position < end; ++position) {
      const int64_t start = position * shape[2] * shape[3];
      const int64_t row = position / shape[1] % table[0] * table[1] + position % table[1];
      kernel(floats_in(plan.results[0]) + start, floats_in(&x) + start,
             floats_in(plan.inputs[1]) + row * shape[3], floats_in(plan.inputs[2]) + row * shape[3],
             shape[2], shape[3]);
    }
  });
  return true;
}

bool rotation_forward(const RoutinePlan& plan) {
  return rotate<false>(plan, plan.settings<Rotation>(), *plan.inputs[0]);
}

bool rotation_backward(const RoutinePlan& plan) {
  return rotate<true>(plan, plan.settings<routine::Gradient<Rotation>>().forward,
                      *plan.inputs.back());
}

}  // namespace
}  // namespace naught::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace naught::cpu {

NAUGHT_OFFER_ON_VECTORS(routine::Rotation, rotation_forward);
NAUGHT_OFFER_ON_VECTORS(routine::Gradient<routine::Rotation>, rotation_backward);

}  // namespace naught::cpu
#endif
