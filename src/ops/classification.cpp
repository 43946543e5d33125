#include "naught/ops/classification.h"

#include "core/compact.h"
#include "core/index.h"
#include "core/views.h"
#include "naught/ops/arithmetic.h"
#include "naught/ops/linalg.h"
#include "naught/ops/selection.h"
#include "ops/axes.h"
#include "ops/class_labels.h"
#include "ops/reduced_loss.h"
#include "ops/widened.h"

namespace naught {
namespace {

/// Powers of 1 and 2 need no pow; 0 stands for any other.
template <int kPower>
constinit const Formula kViolation(Domain::kAny, [](Raw position, Raw id, Value x, Value own,
                                                    Value margin, Value p) {
  const Value gap = hinge(margin - own + x);
  return select(position == id, 0, kPower == 1 ? gap : kPower == 2 ? gap * gap : pow(gap, p));
});

void require_matrix_of_scores(const Tensor& x, std::string_view name) {
  require_floating(x, name);
  if (x.ndim() != 2) fail<ValueError>("{} must be [samples, classes], not {}", name, x.shape());
}

void check_cutoffs(const Integers& cutoffs, size_t tail_weights) {
  const bool ascends = std::ranges::adjacent_find(cutoffs, std::greater_equal()) == cutoffs.end();
  if (cutoffs.empty() || cutoffs[0] < 0 || !ascends) {
    fail<ValueError>("cutoffs must be ascending numbers of classes");
  }
  if (tail_weights % 2 != 0 || tail_weights / 2 < cutoffs.size() - 1) {
    fail<ValueError>("{} cutoffs need {} pairs of tail_weights, but there are {} tensors",
                     cutoffs.size(), cutoffs.size() - 1, tail_weights);
  }
}

}  // namespace

Results margin_cross_entropy(const Tensor& logits, const Tensor& label, double margin1,
                             double margin2, double margin3, double scale,
                             std::optional<bool> group, bool return_softmax,
                             std::optional<std::string_view> reduction, double empty) {
  static constinit const Formula kWithMargins(
      Domain::kAny, [](Value x, Value factor, Value turn, Value drop) {
        return select((factor == 1) & (turn == 0), x, cos(factor * acos(x) + turn)) - drop;
      });
  static constinit const Formula kScaled(Domain::kAny,
                                         [](Raw position, Raw id, Value x, Value own, Value scale) {
                                           return select(position == id, own, x) * scale;
                                         });
  const Call call;
  require_matrix_of_scores(logits, "logits");
  if (group.value_or(false)) fail<ValueError>("group must be None or False, not True");
  const Tensor x = widened(logits);
  const ClassLabels labels(x, 1, label);
  const Tensor own = map(kWithMargins, {labels.pick(x), margin1, margin2, margin3});
  Results results =
      softmax_with_cross_entropy(map(kScaled, {labels.positions(), labels.ids(), x, own, scale}),
                                 labels.ids(), false, -100, true, return_softmax);
  results[0] = reduced_loss(kIdentity, {results[0]}, reduction.value_or("none"), empty);
  for (Tensor& result : results) result = convert(result, logits.dtype());
  return results;
}

Tensor multi_margin_loss(const Tensor& input, const Tensor& label, int64_t p, double margin,
                         const std::optional<Tensor>& weight, std::string_view reduction,
                         double empty) {
  const Call call;
  require_matrix_of_scores(input, "input");
  if (p < 1) fail<ValueError>("p must be at least 1, not {}", p);
  const Tensor x = widened(input);
  const ClassLabels labels(x, 1, label);
  const Formula& violation = p == 1 ? kViolation<1> : p == 2 ? kViolation<2> : kViolation<0>;
  Tensor losses =
      reduce(violation, {labels.positions(), labels.ids(), x, labels.pick(x), margin, p},
             {Reducer::sum, AxisSet().set(1), true, {{empty}}});
  if (weight) losses = multiply(losses, labels.pick_weights(widened_like(x, *weight, "weight")));
  return reduced_loss(kIdentity, {reshaped(losses, {x.shape()[0]})}, reduction, empty,
                      input.dtype());
}

Tensor dice_loss(const Tensor& input, const Tensor& label, double epsilon, double empty) {
  static constinit const Formula kDice(Domain::kAny, [](Value overlap, Value total, Value rest) {
    return 1 - 2 * overlap / (total + rest);
  });
  const Call call;
  require_floating(input, "input");
  require_rank(input, "input", 2);
  const Tensor x = widened(input);
  const ClassLabels labels(x, x.ndim() - 1, label);
  const Reduction per_sample{.axes = normalize_axes({}, x.ndim()).reset(0)};
  const auto marked = static_cast<double>(reduced_count(labels.ids().shape(), per_sample.axes));
  return reduced_loss(kDice,
                      {reduce(kIdentity, {labels.pick(x)}, per_sample),
                       reduce(kIdentity, {x}, per_sample), marked + epsilon},
                      "mean", empty, input.dtype());
}

Results adaptive_log_softmax_with_loss(const Tensor& input, const Tensor& label,
                                       const Tensor& head_weight,
                                       const std::vector<Tensor>& tail_weights,
                                       const Integers& cutoffs,
                                       const std::optional<Tensor>& head_bias, double empty) {
  static constinit const Formula kWithin(
      Domain::kAny, [](Raw id, Raw low, Raw high) { return (id >= low) & (id < high); });
  static constinit const Formula kNegated(Domain::kAny, [](Value x) { return -x; });
  const Call call;
  require_floating(input, "input");
  if (input.ndim() != 1 && input.ndim() != 2) {
    fail<ValueError>("input must have 1 or 2 axes, not shape {}", input.shape());
  }
  require_shape(label, "label", input.shape().slice(0, input.ndim() - 1));
  check_cutoffs(cutoffs, tail_weights.size());
  const auto losses_of = [](const Tensor& scores, const Tensor& ids) {
    return cross_entropy(scores, ids, {}, -100, "none");
  };
  const int64_t samples = label.numel();
  const Tensor x = reshaped(widened(input), {samples, input.shape().back()});
  const Tensor ids = checked_index(reshaped(label, {samples}), cutoffs.back(), /*wraps=*/false);

  Tensor head_ids = ids;
  std::vector<Tensor> tail_losses;
  for (int64_t k = 0; k + 1 < std::ssize(cutoffs); ++k) {
    const Tensor inside = map(kWithin, {ids, cutoffs[k], cutoffs[k + 1]});
    const Tensor rows = compress(iota(samples, x.place()), inside);
    const Tensor scores =
        linear(linear(index_select(x, rows), tail_weights[2 * k]), tail_weights[2 * k + 1]);
    const Tensor losses = losses_of(scores, subtract(lookup(ids, {rows}), cutoffs[k]));
    tail_losses.push_back(scatter_add({samples}, {rows}, losses));
    head_ids = where(inside, cutoffs[0] + k, head_ids);
  }
  Tensor losses = losses_of(linear(x, head_weight, head_bias), head_ids);
  for (const Tensor& part : tail_losses) losses = add(losses, part);
  return {map(kNegated, {reshaped(losses, label.shape())}, input.dtype()),
          reduced_loss(kIdentity, {losses}, "mean", empty, input.dtype())};
}

}  // namespace naught
