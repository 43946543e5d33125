#include "base/element.h"
#include "base/fail.h"
#include "core/map.h"
#include "core/scan.h"
#include "naught/ops/random.h"
#include "naught/ops/sorting.h"
#include "ops/draw.h"
#include "ops/floating.h"

namespace naught {
namespace {

Value checked_weight(const Value& weight) {
  return checked(weight, is_finite(weight) & (weight >= 0), "x must be finite and at least 0");
}

/// Each sample is a point in (0, total], looked up among the running sums.
Tensor with_replacement(const Tensor& weights, int64_t samples) {
  static constinit const Formula kWeight(Domain::kFloating,
                                         [](Value weight) { return checked_weight(weight); });
  static constinit const Formula kPoint(Domain::kFloating, [](Raw bits, Value total) {
    return open_unit(bits, total.type()) *
           checked(total, total > 0, "each row of x must have a positive element");
  });
  const int last = weights.ndim() - 1;
  const Tensor sums = scan({}, map(kWeight, {weights}, DType::float64), last);
  const Tensor total = reduce(kIdentity, {sums}, {Reducer::max, AxisSet().set(last), true});
  const Tensor bits = bits_on(weights.place(), weights.shape().slice(0, last) + Shape{samples});
  return searchsorted(sums, map(kPoint, {bits, total}));
}

/// Each position waits for an exponential time at the rate of its weight, and the first ones win.
Tensor without_replacement(const Tensor& weights, int64_t samples) {
  static constinit const Formula kIsPositive(
      Domain::kFloating, [](Value weight) { return checked_weight(weight) > 0; });
  static constinit const Formula kHaste(Domain::kFloating, [](Value weight, Value wait,
                                                              Raw positive, Raw samples) {
    return checked(log(weight) - log(wait), positive >= samples,
                   "without replacement, each row of x must have num_samples positive elements");
  });
  if (samples > weights.shape().back()) {
    fail<ValueError>("num_samples {} is more than the {} positions that x has without replacement",
                     samples, weights.shape().back());
  }
  const Reduction each_row{Reducer::sum, AxisSet().set(weights.ndim() - 1), true};
  const Tensor positive = reduce(kIsPositive, {weights}, each_row, DType::int64);
  const Tensor waits =
      exponential_on(weights.place(), weights.shape(), computed_as(weights.dtype()), 1);
  return topk(map(kHaste, {weights, waits, positive, samples}), samples)[1];
}

}  // namespace

Tensor multinomial(const Tensor& x, int64_t num_samples, bool replacement) {
  const Call call;
  require_floating(x, "x");
  if (x.ndim() != 1 && x.ndim() != 2) {
    fail<ValueError>("x must be a vector or a matrix, but has shape {}", x.shape());
  }
  if (num_samples < 0) fail<ValueError>("num_samples must not be negative, but is {}", num_samples);
  if (replacement || num_samples == 1) return with_replacement(x.detach(), num_samples);
  return without_replacement(x.detach(), num_samples);
}

}  // namespace naught
