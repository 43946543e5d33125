#include "core/accelerated.h"
#include "core/views.h"
#include "device/routines/softmax.h"
#include "naught/ops/activation.h"
#include "naught/ops/classification.h"
#include "ops/axes.h"
#include "ops/class_labels.h"
#include "ops/exponentials.h"
#include "ops/reduced_loss.h"
#include "ops/widened.h"

namespace naught {
namespace {

using routine::CrossEntropy;

constinit const Formula kUnlessIgnored(Domain::kAny, [](Raw id, Raw ignored, Value x) {
  return select(id == ignored, 0, x);
});
constinit const Formula kBlend(Domain::kAny, [](Value own, Value prior, Value epsilon) {
  return (1 - epsilon) * own + epsilon * prior;
});

Reduction sum_along(int axis) { return {Reducer::sum, AxisSet().set(axis), true}; }
Reduction mean_along(int axis) { return {Reducer::sum, AxisSet().set(axis), true, {{0}}}; }

int class_axis(const Tensor& scores, std::string_view name, int64_t axis) {
  require_floating(scores, name);
  if (scores.ndim() == 0) fail<ValueError>("{} needs an axis of classes, but is 0-D", name);
  return normalize_axis(axis, scores.ndim());
}

void check_smoothing(double epsilon, std::string_view name) {
  if (!(epsilon >= 0 && epsilon <= 1)) {
    fail<ValueError>("{} must be in [0, 1], not {}", name, epsilon);
  }
}

/// The score that a smoothed label expects.
Tensor expected(const ClassLabels& labels, const Tensor& scores, const CrossEntropy& settings) {
  Tensor own = labels.pick(scores);
  if (settings.smoothing == 0) return own;
  return map(kBlend,
             {own, reduce(kIdentity, {scores}, mean_along(settings.axis)), settings.smoothing});
}

/// Ignored rows are selected away and never multiplied by 0, so their gradient is zero whatever
/// they hold.
Tensor losses_of_logits(const CrossEntropy& settings, const std::vector<Tensor>& inputs) {
  static constinit const Formula kShifted(Domain::kAny,
                                          [](Raw id, Raw ignored, Value x, Value shift) {
                                            return select(id == ignored, 0, x - shift);
                                          });
  static constinit const Formula kPower(Domain::kAny, [](Value x) { return exp(x); });
  static constinit const Formula kLoss(Domain::kAny,
                                       [](Raw id, Raw ignored, Value total, Value score) {
                                         return select(id == ignored, 0, log(total) - score);
                                       });
  const auto [axis, ignored, smoothing] = settings;
  const Tensor logits = widened(inputs[0]);
  const ClassLabels labels(logits, axis, inputs[1], ignored);
  const Tensor x =
      map(kShifted, {labels.given(), ignored, logits, shift_for(logits, AxisSet().set(axis))});
  const Tensor total = reduce(kPower, {x}, sum_along(axis));
  return reshaped(map(kLoss, {labels.given(), ignored, total, expected(labels, x, settings)}),
                  inputs[1].shape());
}

Tensor losses_of_probabilities(const CrossEntropy& settings, const Tensor& input,
                               const Tensor& label) {
  static constinit const Formula kSurprise(
      Domain::kAny, [](Raw id, Raw ignored, Value p) { return select(id == ignored, 0, -log(p)); });
  const auto [axis, ignored, smoothing] = settings;
  const Tensor p = widened(input);
  const ClassLabels labels(p, axis, label, ignored);
  Tensor losses = map(kSurprise, {labels.given(), ignored, labels.pick(p)});
  if (smoothing > 0) {
    const Tensor spread = reduce(kSurprise, {labels.given(), ignored, p}, mean_along(axis));
    losses = map(kBlend, {losses, spread, smoothing});
  }
  return reshaped(losses, label.shape());
}

/// Of the label's shape, and at least float32.
Tensor hard_losses(const CrossEntropy& settings, const Tensor& logits, const Tensor& label) {
  ClassLabels::check(logits, settings.axis, label);
  const std::vector inputs{logits, convert(label, DType::int64)};
  if (settings.axis == logits.ndim() - 1) {
    const ResultForm each{label.shape(), computed_as(logits.dtype())};
    auto fast = try_accelerated(settings, {each, each, each}, inputs, losses_of_logits);
    if (fast) return fast->front();
  }
  return losses_of_logits(settings, inputs);
}

/// A class that is impossible and has no share of the label costs nothing.
Tensor soft_losses(const Tensor& input, const Tensor& label, int axis, bool use_softmax) {
  static constinit const Formula kOfLogarithms(Domain::kAny, [](Value x, Value t) {
    return select((t == 0) & (x == -kInfinity), 0, -t * x);
  });
  static constinit const Formula kOfProbabilities(
      Domain::kAny, [](Value p, Value t) { return select((t == 0) & (p == 0), 0, -t * log(p)); });
  const Tensor x = widened(input);
  return use_softmax ? reduce(kOfLogarithms, {log_softmax(x, axis), label}, sum_along(axis))
                     : reduce(kOfProbabilities, {x, label}, sum_along(axis));
}

Tensor checked_soft_label(const Tensor& input, const Tensor& label, int64_t ignore_index) {
  if (ignore_index >= 0) {
    fail<ValueError>("soft labels cannot be ignored, but ignore_index is {}", ignore_index);
  }
  require_shape(label, "a soft label", input.shape());
  return widened_like(input, label, "a soft label");
}

/// The weight of each sample, in the shape of `label`.
Tensor sample_weights(const CrossEntropy& settings, const Tensor& input, const Tensor& label,
                      const std::optional<Tensor>& weight) {
  const auto [axis, ignored, smoothing] = settings;
  if (!weight) return map(kUnlessIgnored, {label, ignored, 1.0}, computed_as(input.dtype()));
  const Tensor factors = widened_like(input, *weight, "weight");
  Tensor own = ClassLabels(input, axis, label, ignored).pick_weights(factors);
  if (smoothing > 0) {
    own = map(kBlend, {own, reduce(kIdentity, {factors}, mean_along(0)), smoothing});
  }
  return map(kUnlessIgnored, {label, ignored, reshaped(own, label.shape())});
}

/// The mean of the weighted losses over the mean of the weights, which leaves the mean over nothing
/// to the shared reduction.
Tensor weighted_loss(const Tensor& losses, const Tensor& weights, std::string_view reduction,
                     double empty, DType dtype) {
  static constinit const Formula kWeighted(Domain::kAny, [](Value loss, Value weight, Value unit) {
    return loss * weight / select(unit == 0, 1, unit);
  });
  if (reduction != "mean") {
    return reduced_loss(kWeighted, {losses, weights, 1.0}, reduction, empty, dtype);
  }
  const Tensor unit = reduced_loss(kIdentity, {weights}, reduction, 0);
  return reduced_loss(kWeighted, {losses, weights, unit}, reduction, empty, dtype);
}

}  // namespace

Tensor cross_entropy(const Tensor& input, const Tensor& label, const std::optional<Tensor>& weight,
                     int64_t ignore_index, std::string_view reduction, bool soft_label,
                     int64_t axis, bool use_softmax, double label_smoothing, double empty) {
  static constinit const Formula kProduct(Domain::kAny, [](Value a, Value b) { return a * b; });
  const Call call;
  const int along = class_axis(input, "input", axis);
  check_smoothing(label_smoothing, "label_smoothing");
  const bool smooths = label_smoothing > 0;
  const int64_t classes = input.shape()[along];
  Tensor losses;
  Tensor weights;
  if (smooths ? is_floating(label.dtype()) : soft_label) {
    Tensor target = checked_soft_label(input, label, ignore_index);
    if (smooths) {
      target = map(kBlend, {target, 1.0 / static_cast<double>(classes), label_smoothing});
    }
    losses = soft_losses(input, target, along, use_softmax);
    if (weight) {
      require_shape(*weight, "weight", {classes});
      const Tensor factors =
          laid_along(widened_like(input, *weight, "weight"), along, input.ndim());
      weights = reduce(kProduct, {target, factors}, sum_along(along));
    }
  } else {
    const CrossEntropy settings{along, ignore_index, label_smoothing};
    // Smoothed labels count as soft ones, whose losses keep the axis.
    const Tensor ids =
        smooths && label.ndim() == input.ndim() - 1 ? unsqueezed(label, along) : label;
    losses = use_softmax ? hard_losses(settings, input, ids)
                         : losses_of_probabilities(settings, input, ids);
    if (weight || ignore_index >= 0) weights = sample_weights(settings, input, ids, weight);
  }
  return weights.defined() ? weighted_loss(losses, weights, reduction, empty, input.dtype())
                           : reduced_loss(kIdentity, {losses}, reduction, empty, input.dtype());
}

Results softmax_with_cross_entropy(const Tensor& logits, const Tensor& label, bool soft_label,
                                   int64_t ignore_index, bool /*numeric_stable_mode*/,
                                   bool return_softmax, int64_t axis) {
  const Call call;
  const int along = class_axis(logits, "logits", axis);
  const Tensor losses = cross_entropy(logits, label, {}, ignore_index, "none", soft_label, along);
  Results results{reshaped(losses, reduced_shape(logits.shape(), AxisSet().set(along), true))};
  if (return_softmax) results.push_back(softmax(logits, along));
  return results;
}

Tensor nll_loss(const Tensor& input, const Tensor& label, const std::optional<Tensor>& weight,
                int64_t ignore_index, std::string_view reduction, double empty) {
  static constinit const Formula kNegated(
      Domain::kAny, [](Raw id, Raw ignored, Value x) { return select(id == ignored, 0, -x); });
  const Call call;
  require_floating(input, "input");
  require_rank(input, "input", 2);
  const ClassLabels labels(input, 1, label, ignore_index);
  const Shape samples = reduced_shape(input.shape(), AxisSet().set(1), false);
  const Tensor ids = reshaped(label, samples);
  const Tensor losses = map(kNegated, {ids, ignore_index, reshaped(labels.pick(input), samples)},
                            computed_as(input.dtype()));
  return weighted_loss(losses, sample_weights({1, ignore_index, 0}, input, ids, weight), reduction,
                       empty, input.dtype());
}

Tensor label_smooth(const Tensor& label, const std::optional<Tensor>& prior_dist, double epsilon) {
  const Call call;
  require_floating(label, "label");
  check_smoothing(epsilon, "epsilon");
  const Shape classes = label.shape().slice(std::max(label.ndim() - 1, 0), label.ndim());
  if (!prior_dist) {
    return map(kBlend, {label, 1.0 / static_cast<double>(classes.product()), epsilon});
  }
  if (prior_dist->shape() != classes) require_shape(*prior_dist, "prior_dist", Shape{1} + classes);
  return map(kBlend,
             {label, reshaped(widened_like(label, *prior_dist, "prior_dist"), classes), epsilon},
             label.dtype());
}

}  // namespace naught
