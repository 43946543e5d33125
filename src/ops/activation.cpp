#include "naught/ops/activation.h"

#include "base/element.h"
#include "base/fail.h"
#include "core/map.h"
#include "ops/exponentials.h"

namespace naught {
namespace {

Tensor probabilities(const Tensor& x, const Tensor& shift, const Reduction& sum) {
  static constinit const Formula kShare(Domain::kAny,
                                        [](Value e, Value total) { return e / total; });
  Tensor powers = map(kShiftedExp, {x, shift}, shift.dtype());
  const Tensor total = reduce(kIdentity, {powers}, sum);
  if (powers.dtype() != x.dtype()) return map(kShare, {powers, total}, x.dtype());
  map_into(powers, kShare, {powers, total});
  return powers;
}

Tensor logarithms(const Tensor& x, const Tensor& shift, const Reduction& sum) {
  static constinit const Formula kLogarithm(Domain::kAny, [](Value total) { return log(total); });
  static constinit const Formula kBelow(
      Domain::kAny, [](Value x, Value shift, Value rest) { return x - shift - rest; });
  const Tensor total = reduce(kShiftedExp, {x, shift}, sum, shift.dtype());
  return map(kBelow, {x, shift, map(kLogarithm, {total})}, x.dtype());
}

/// The gradient is written out, as it needs only the result:
/// `backward(gradient, result, sum of weigh(gradient, result))`.
Tensor normalized(const Tensor& input, int64_t axis, std::optional<DType> dtype,
                  decltype(probabilities) forward, const Formula& weigh, const Formula& backward) {
  const Tensor x = convert(input, dtype.value_or(input.dtype()));
  if (!is_floating(x.dtype())) fail<TypeError>("x must be floating, not {}", x.dtype());
  const Reduction sum{Reducer::sum, normalize_axes(axis, x.ndim()), true};
  Tensor result = forward(x.detach(), shift_for(x, sum.axes), sum);
  Node* node = record(result, {x}, [sum, &weigh, &backward](Backward& step) {
    const Tensor y = step.saved(0);
    const Tensor total = reduce(weigh, {step.grad(), y}, sum, computed_as(y.dtype()));
    step.give(0, map(backward, {step.grad(), y, total}, y.dtype()));
  });
  if (node != nullptr) node->save_output(result);
  return result;
}

}  // namespace

Tensor softmax(const Tensor& x, int64_t axis, std::optional<DType> dtype) {
  static constinit const Formula kWeigh(Domain::kAny, [](Value g, Value y) { return g * y; });
  static constinit const Formula kBackward(
      Domain::kAny, [](Value g, Value y, Value total) { return y * (g - total); });
  const Call call;
  return normalized(x, axis, dtype, probabilities, kWeigh, kBackward);
}

Tensor log_softmax(const Tensor& x, int64_t axis, std::optional<DType> dtype) {
  static constinit const Formula kWeigh(Domain::kAny, [](Value g, Value) { return g; });
  static constinit const Formula kBackward(
      Domain::kAny, [](Value g, Value y, Value total) { return g - exp(y) * total; });
  const Call call;
  return normalized(x, axis, dtype, logarithms, kWeigh, kBackward);
}

}  // namespace naught
