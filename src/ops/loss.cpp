#include "naught/ops/loss.h"

#include "base/fail.h"
#include "core/map.h"
#include "core/views.h"
#include "expr/special.h"
#include "ops/reduced_loss.h"
#include "ops/shared_formulas.h"
#include "ops/widened.h"

namespace naught {
namespace {

constexpr double kHalfLogTwoPi = 0.91893853320467274178;

/// A weight that was left out is 1.
Operand weight_for(const Tensor& input, const std::optional<Tensor>& weight, const char* name) {
  if (!weight) return 1.0;
  Shape shape = input.shape();
  if (!broadcast_into(shape, weight->shape()) || shape != input.shape()) {
    fail<ValueError>("{} has shape {}, which does not broadcast to the input's {}", name,
                     weight->shape(), input.shape());
  }
  return *weight;
}

void check_pair(const Tensor& input, const Tensor& label, const char* input_name = "input") {
  require_floating(input, input_name);
  require_shape(label, "label", input.shape());
}

/// positive * -log(sigmoid(x)) + negative * -log(1 - sigmoid(x)). Both terms share one logarithm,
/// and nothing cancels.
Value logistic_loss(const Value& x, const Value& positive, const Value& negative) {
  const Value shared = expr::softplus(select(x < 0, x, -x));
  return (positive + negative) * shared + select(x < 0, -positive, negative) * x;
}

constinit const Formula kWeightedLogistic(Domain::kFloating, [](Value x, Value y, Value weight) {
  return weight * logistic_loss(x, y, 1 - y);
});

/// The usual gamma of 2 needs no pow.
template <bool kSquares>
constinit const Formula kFocal(Domain::kFloating, [](Value x, Value y, Value normalizer,
                                                     Value alpha, Value gamma) {
  const Value unlikely = expr::sigmoid(select(x < 0, x, -x));
  const Value agreement = select(x < 0, 1 - y, y);
  const Value miss = agreement * unlikely + (1 - agreement) * (1 - unlikely);
  const Value focus =
      kSquares ? miss * miss : select((miss == 0) & (gamma > 0), 0, pow(miss, gamma));
  return (alpha * y + (1 - alpha) * (1 - y)) * (1 / normalizer) * focus *
         logistic_loss(x, y, 1 - y);
});

template <bool kLogInput, bool kFull>
constinit const Formula kPoisson(Domain::kFloating, [](Value x, Value y, Value epsilon) {
  const Value loss = kLogInput ? exp(x) - y * x : x - y * log(x + epsilon);
  if (!kFull) return loss;
  return loss + select(y > 1, (y + 0.5) * log(y) - y + kHalfLogTwoPi, 0);
});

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
                      empty, {}, /*has_batchmean=*/true);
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

Tensor square_error_cost(const Tensor& input, const Tensor& label) {
  const Call call;
  return map(kSquaredGap, {input, label});
}

Tensor smooth_l1_loss(const Tensor& input, const Tensor& label, std::string_view reduction,
                      double delta, bool is_huber, double empty) {
  static constinit const Formula kHuber(Domain::kFloating, [](Value x, Value y, Value delta,
                                                              Value curvature, Value slope) {
    const Value gap = x - y;
    return select(abs(gap) < delta, 0.5 * curvature * gap * gap, slope * (abs(gap) - 0.5 * delta));
  });
  const Call call;
  check_pair(input, label);
  if (!(delta >= 0)) fail<ValueError>("delta must not be negative, but is {}", delta);
  return reduced_loss(kHuber, {input, label, delta, is_huber ? 1 : 1 / delta, is_huber ? delta : 1},
                      reduction, empty);
}

Tensor binary_cross_entropy(const Tensor& input, const Tensor& label,
                            const std::optional<Tensor>& weight, std::string_view reduction,
                            double empty) {
  static constinit const Formula kBinary(Domain::kFloating, [](Value x, Value y, Value weight) {
    const auto bounded_log = [](const Value& p) { return select(log(p) < -100, -100, log(p)); };
    const Value p = checked(x, ~((x < 0) | (x > 1)), "input must be in [0, 1]");
    return weight * ((y - 1) * bounded_log(1 - p) - y * bounded_log(p));
  });
  const Call call;
  check_pair(input, label);
  return reduced_loss(kBinary, {input, label, weight_for(input, weight, "weight")}, reduction,
                      empty);
}

Tensor binary_cross_entropy_with_logits(const Tensor& logit, const Tensor& label,
                                        const std::optional<Tensor>& weight,
                                        std::string_view reduction,
                                        const std::optional<Tensor>& pos_weight, double empty) {
  static constinit const Formula kTilted(Domain::kFloating,
                                         [](Value x, Value y, Value weight, Value tilt) {
                                           return weight * logistic_loss(x, tilt * y, 1 - y);
                                         });
  const Call call;
  check_pair(logit, label, "logit");
  return reduced_loss(kTilted,
                      {logit, label, weight_for(logit, weight, "weight"),
                       weight_for(logit, pos_weight, "pos_weight")},
                      reduction, empty);
}

Tensor sigmoid_focal_loss(const Tensor& logit, const Tensor& label,
                          const std::optional<Tensor>& normalizer, double alpha, double gamma,
                          std::string_view reduction, double empty) {
  const Call call;
  check_pair(logit, label, "logit");
  if (normalizer && (normalizer->ndim() > 1 || normalizer->numel() != 1)) {
    fail<ValueError>("normalizer must have shape [] or [1], not {}", normalizer->shape());
  }
  return reduced_loss(
      gamma == 2 ? kFocal<true> : kFocal<false>,
      {logit, label, normalizer ? Operand(*normalizer) : Operand(1.0), alpha, gamma}, reduction,
      empty);
}

Tensor soft_margin_loss(const Tensor& input, const Tensor& label, std::string_view reduction,
                        double empty) {
  static constinit const Formula kSoftMargin(
      Domain::kFloating, [](Value x, Raw y) { return expr::softplus(-cast(y, x.type()) * x); });
  const Call call;
  check_pair(input, label);
  return reduced_loss(kSoftMargin, {input, label}, reduction, empty);
}

Tensor multi_label_soft_margin_loss(const Tensor& input, const Tensor& label,
                                    const std::optional<Tensor>& weight, std::string_view reduction,
                                    double empty) {
  const Call call;
  check_pair(input, label);
  const Reduction over_classes{.axes = normalize_axes(-1, input.ndim()), .average = {{empty}}};
  const Tensor losses =
      reduce(kWeightedLogistic, {input, label, weight_for(input, weight, "weight")}, over_classes,
             computed_as(input.dtype()));
  return reduced_loss(kIdentity, {losses}, reduction, empty, input.dtype());
}

Tensor margin_ranking_loss(const Tensor& input, const Tensor& other, const Tensor& label,
                           double margin, std::string_view reduction, double empty) {
  static constinit const Formula kRanking(
      Domain::kFloating,
      [](Value a, Value b, Value y, Value margin) { return hinge((b - a) * y + margin); });
  const Call call;
  return reduced_loss(kRanking, {input, other, label, margin}, reduction, empty);
}

Tensor poisson_nll_loss(const Tensor& input, const Tensor& label, bool log_input, bool full,
                        double epsilon, std::string_view reduction, double empty) {
  const Call call;
  check_pair(input, label);
  if (!(epsilon > 0)) fail<ValueError>("epsilon must be positive, not {}", epsilon);
  const Formula& formula = log_input ? (full ? kPoisson<true, true> : kPoisson<true, false>)
                                     : (full ? kPoisson<false, true> : kPoisson<false, false>);
  return reduced_loss(formula, {input, label, epsilon}, reduction, empty);
}

Tensor gaussian_nll_loss(const Tensor& input, const Tensor& label, const Tensor& variance,
                         bool full, double epsilon, std::string_view reduction, double empty) {
  static constinit const Formula kGaussian(
      Domain::kFloating, [](Value x, Value y, Value given, Value epsilon, Value constant) {
        const Value valid = checked(given, ~(given < 0), "variance must not be negative");
        const Value v = select(valid < epsilon, epsilon, valid);
        return 0.5 * (log(v) + (x - y) * (x - y) / v) + constant;
      });
  const Call call;
  require_floating(input, "input");
  const Shape rows = input.shape().slice(0, std::max(input.ndim() - 1, 0));
  const bool is_shared = variance.shape() != input.shape();
  if (is_shared && variance.shape() != rows && variance.shape() != rows + Shape{1}) {
    fail<ValueError>("variance must have shape {}, {} or {}, not {}", input.shape(),
                     rows + Shape{1}, rows, variance.shape());
  }
  return reduced_loss(kGaussian,
                      {input, label, is_shared ? reshaped(variance, rows + Shape{1}) : variance,
                       epsilon, full ? kHalfLogTwoPi : 0},
                      reduction, empty);
}

}  // namespace naught
