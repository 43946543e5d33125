#include "naught/ops/loss.h"

#include "base/fail.h"
#include "core/map.h"
#include "ops/shared_formulas.h"

namespace naught {
namespace {

/// The reduction that all losses share. The element-wise losses are folded as they are computed.
/// Only a loss that `has_batchmean` takes that mode.
Tensor reduced_loss(const Formula& formula, Operands operands, std::string_view mode, double empty,
                    bool has_batchmean = false) {
  if (mode == "none") return map(formula, operands);
  Reduction reduction{.axes = AxisSet().set()};
  if (mode == "mean" || (mode == "batchmean" && has_batchmean)) {
    reduction.average = {.empty = empty, .counted = mode == "mean" ? reduction.axes : AxisSet(1)};
  } else if (mode != "sum") {
    fail<ValueError>("reduction must be 'none', 'sum'{} or 'mean', not '{}'",
                     has_batchmean ? ", 'batchmean'" : "", mode);
  }
  return reduce(formula, operands, reduction);
}

}  // namespace

Tensor kl_div(const Tensor& input, const Tensor& label, std::string_view reduction, bool log_target,
              double empty) {
  static constinit const Formula kFromProbability(
      Domain::kInexact, [](Value x, Value t) { return select(t <= 0, 0, t * (log(t) - x)); });
  static constinit const Formula kFromLogarithm(Domain::kInexact, [](Value x, Value t) {
    return select(t <= -kInfinity, 0, exp(t) * (t - x));
  });
  const Call call;
  return reduced_loss(log_target ? kFromLogarithm : kFromProbability, {input, label}, reduction,
                      empty, /*has_batchmean=*/true);
}

Tensor hinge_embedding_loss(const Tensor& input, const Tensor& label, double margin,
                            std::string_view reduction, double empty) {
  static constinit const Formula kHinge(Domain::kInexact, [](Value x, Value y, Value margin) {
    return select(y == 1, x, select((y != -1) | (margin <= x), 0, margin - x));
  });
  const Call call;
  return reduced_loss(kHinge, {input, label, margin}, reduction, empty);
}

Tensor l1_loss(const Tensor& input, const Tensor& label, std::string_view reduction, double empty) {
  const Call call;
  return reduced_loss(kGap, {input, label}, reduction, empty);
}

Tensor mse_loss(const Tensor& input, const Tensor& label, std::string_view reduction,
                double empty) {
  const Call call;
  return reduced_loss(kSquaredGap, {input, label}, reduction, empty);
}

Tensor log_loss(const Tensor& input, const Tensor& label, double epsilon) {
  static constinit const Formula kLogLoss(Domain::kFloating, [](Value p, Value y, Value epsilon) {
    return (y - 1) * log(1 - p + epsilon) - y * log(p + epsilon);
  });
  const Call call;
  return map(kLogLoss, {input, label, epsilon});
}

}  // namespace naught
