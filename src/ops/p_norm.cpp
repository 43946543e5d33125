#include "ops/p_norm.h"

#include <cmath>

#include "base/element.h"
#include "core/map.h"
#include "core/views.h"
#include "ops/shared_formulas.h"

namespace naught {
namespace {

constinit const Formula kDiffers(Domain::kInexact,
                                 [](Value a, Value b) { return sign(abs(a - b)); });
constinit const Formula kSquaredDistance(Domain::kInexact, [](Value a, Value b) {
  const Value gap = a - b;
  return gap.is_complex() ? real(gap) * real(gap) + imag(gap) * imag(gap) : gap * gap;
});
constinit const Formula kAtLeastZero(Domain::kAny, [](Value x) { return select(x < 0, 0, x); });
// Other powers overflow easily, so they are taken of gaps scaled by the one that matters most.
constinit const Formula kScaledPower(Domain::kInexact, [](Value a, Value b, Value scale, Value p) {
  const Value gap = abs(a - b);
  return select((gap == 0) | (scale == 0), 0, pow(gap / scale, p));
});
constinit const Formula kScaledRoot(Domain::kAny, [](Value total, Value scale, Value p) {
  return select((scale > 0) & is_finite(scale), scale * pow(total, 1 / p), scale);
});

}  // namespace

Tensor norm_of_gap(const Tensor& a, const Operand& b, double p, AxisSet axes, bool keepdim,
                   DType dtype) {
  const DType wide = computed_as(dtype);
  const Reduction sum{Reducer::sum, axes, keepdim};
  const auto extreme = [&](bool keeps, DType result) {
    const Reduction reduction{p > 0 ? Reducer::max : Reducer::min, axes, keeps};
    return map(kAtLeastZero, {reduce(kGap, {a, b}, reduction, wide)}, result);
  };
  if (p == 0 || p == 1) return reduce(p == 0 ? kDiffers : kGap, {a, b}, sum, dtype);
  if (p == 2) return map(kSquareRoot, {reduce(kSquaredDistance, {a, b}, sum, wide)}, dtype);
  if (std::isinf(p)) return extreme(keepdim, dtype);
  const Tensor scale = [&] {
    const NoGrad no_grad;
    return extreme(true, wide);
  }();
  const Tensor total = reduce(kScaledPower, {a, b, scale, p}, sum, wide);
  return map(kScaledRoot, {total, reshaped(scale, total.shape()), p}, dtype);
}

}  // namespace naught
