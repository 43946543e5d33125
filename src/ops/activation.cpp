#include "naught/ops/activation.h"

#include "base/fail.h"
#include "core/map.h"
#include "ops/exponentials.h"

namespace naught {
namespace {

/// Normalises x by `forward(x, shift, total)`. The gradient is written out, as it needs only the
/// result: `backward(gradient, result, sum of weigh(gradient, result))`.
Tensor normalized(const Tensor& input, int64_t axis, std::optional<DType> dtype,
                  const Formula& forward, const Formula& weigh, const Formula& backward) {
  const Tensor x = convert(input, dtype.value_or(input.dtype()));
  if (!is_floating(x.dtype())) fail<TypeError>("x must be floating, not {}", x.dtype());
  const AxisSet axes = normalize_axes(axis, x.ndim());
  const Tensor values = x.detach();
  const Exponentials sums(values, axes);
  Tensor result = map(forward, {values, sums.shift, sums.total}, x.dtype());
  Node* node =
      record(result, {x}, [axes, &weigh, &backward, wide = sums.total.dtype()](Backward& step) {
        const Tensor y = step.saved(0);
        const Tensor total = reduce(weigh, {step.grad(), y}, {Reducer::sum, axes, true}, wide);
        step.give(0, map(backward, {step.grad(), y, total}, y.dtype()));
      });
  if (node != nullptr) node->save_output(result);
  return result;
}

}  // namespace

Tensor softmax(const Tensor& x, int64_t axis, std::optional<DType> dtype) {
  static constinit const Formula kForward(
      Domain::kAny, [](Value x, Value shift, Value total) { return exp(x - shift) / total; });
  static constinit const Formula kWeigh(Domain::kAny, [](Value g, Value y) { return g * y; });
  static constinit const Formula kBackward(
      Domain::kAny, [](Value g, Value y, Value total) { return y * (g - total); });
  const Call call;
  return normalized(x, axis, dtype, kForward, kWeigh, kBackward);
}

Tensor log_softmax(const Tensor& x, int64_t axis, std::optional<DType> dtype) {
  static constinit const Formula kForward(
      Domain::kAny, [](Value x, Value shift, Value total) { return x - shift - log(total); });
  static constinit const Formula kWeigh(Domain::kAny, [](Value g, Value) { return g; });
  static constinit const Formula kBackward(
      Domain::kAny, [](Value g, Value y, Value total) { return g - exp(y) * total; });
  const Call call;
  return normalized(x, axis, dtype, kForward, kWeigh, kBackward);
}

}  // namespace naught
