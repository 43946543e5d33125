#include "ops/softmax.h"

#include "core/routine.h"
#include "device/routines/softmax.h"
#include "naught/ops/activation.h"
#include "ops/exponentials.h"
#include "ops/widened.h"

namespace naught {
namespace {

using routine::Softmax;

/// A softmax along one axis of some shape.
class Shares {
 public:
  Shares(Softmax::Kind kind, const Shape& shape, int64_t axis)
      : sum_{Reducer::sum, normalize_axes(axis, shape.rank()), true},
        settings_{kind, reduced_count(shape, sum_.axes)},
        has_rows_(reduced_count(shape, AxisSet().set()
                                           << (normalize_axis(axis, shape.rank()) + 1)) == 1) {}

  Tensor forward(const Tensor& x) const {
    if (auto fast = try_on_rows(settings_, {x})) return *fast;
    const Tensor values = x.detach();
    const Tensor shift = shift_for(values, sum_.axes);
    return takes_logarithms() ? logarithms(values, shift) : probabilities(values, shift);
  }

  /// Written out, as it needs only the result.
  Tensor backward(const Tensor& y, const Tensor& gradient) const {
    static constinit const Formula kWeighed(Domain::kAny, [](Value g, Value y) { return g * y; });
    static constinit const Formula kOfProbabilities(
        Domain::kAny, [](Value g, Value y, Value total) { return y * (g - total); });
    static constinit const Formula kOfLogarithms(
        Domain::kAny, [](Value g, Value y, Value total) { return g - exp(y) * total; });
    if (!is_grad_enabled()) {
      if (auto fast = try_on_rows(routine::SoftmaxBackward{settings_}, {y, gradient})) return *fast;
    }
    const DType wide = computed_as(y.dtype());
    const Tensor total = takes_logarithms() ? reduce(kIdentity, {gradient}, sum_, wide)
                                            : reduce(kWeighed, {gradient, y}, sum_, wide);
    return map(takes_logarithms() ? kOfLogarithms : kOfProbabilities, {gradient, y, total},
               y.dtype());
  }

 private:
  bool takes_logarithms() const { return settings_.kind == Softmax::kLogarithms; }

  std::optional<Tensor> try_on_rows(const Routine& routine,
                                    const std::vector<Tensor>& inputs) const {
    if (!has_rows_) return std::nullopt;
    auto results = try_routine(routine, {{inputs[0].shape(), inputs[0].dtype()}}, inputs);
    return results ? std::optional(std::move(results->front())) : std::nullopt;
  }

  Tensor probabilities(const Tensor& x, const Tensor& shift) const {
    static constinit const Formula kShare(Domain::kAny,
                                          [](Value e, Value total) { return e / total; });
    static constinit const Formula kShareOrZero(
        Domain::kAny, [](Value e, Value total) { return select(total == 0, 0, e / total); });
    const Formula& share = settings_.kind == Softmax::kProbabilities ? kShare : kShareOrZero;
    Tensor powers = map(kShiftedExp, {x, shift}, shift.dtype());
    const Tensor total = reduce(kIdentity, {powers}, sum_);
    if (powers.dtype() != x.dtype()) return map(share, {powers, total}, x.dtype());
    map_into(powers, share, {powers, total});
    return powers;
  }

  Tensor logarithms(const Tensor& x, const Tensor& shift) const {
    static constinit const Formula kLogarithm(Domain::kAny, [](Value total) { return log(total); });
    static constinit const Formula kBelow(
        Domain::kAny, [](Value x, Value shift, Value rest) { return x - shift - rest; });
    const Tensor total = reduce(kShiftedExp, {x, shift}, sum_, shift.dtype());
    return map(kBelow, {x, shift, map(kLogarithm, {total})}, x.dtype());
  }

  Reduction sum_;
  Softmax settings_;
  /// No other elements lie between those of the axis.
  bool has_rows_;
};

Tensor shares_of(const Tensor& input, Softmax::Kind kind, int64_t axis,
                 std::optional<DType> dtype) {
  const Tensor x = convert(input, dtype.value_or(input.dtype()));
  require_floating(x, "x");
  const Shares shares(kind, x.shape(), axis);
  Tensor result = shares.forward(x);
  Node* node = record(result, {x}, [shares](Backward& step) {
    step.give(0, shares.backward(step.saved(0), step.grad()));
  });
  if (node != nullptr) node->save_output(result);
  return result;
}

}  // namespace

Tensor softmax(const Tensor& x, int64_t axis, std::optional<DType> dtype) {
  const Call call;
  return shares_of(x, Softmax::kProbabilities, axis, dtype);
}

Tensor log_softmax(const Tensor& x, int64_t axis, std::optional<DType> dtype) {
  const Call call;
  return shares_of(x, Softmax::kLogarithms, axis, dtype);
}

Tensor softmax_or_zeros(const Tensor& x) {
  return shares_of(x, Softmax::kProbabilitiesOrZeros, -1, std::nullopt);
}

}  // namespace naught
