#pragma once

#include "naught/op.h"

// Losses whose labels name classes. A label outside the classes is an IndexError.

namespace naught {

NAUGHT_OP(Tensor, cross_entropy,
          (const Tensor& input, const Tensor& label, const std::optional<Tensor>& weight = {},
           int64_t ignore_index = -100, std::string_view reduction = "mean",
           bool soft_label = false, int64_t axis = -1, bool use_softmax = true,
           double label_smoothing = 0.0, Keyword<double> empty = kNaN),
          kFunctional,
          "-log(softmax(input)) along `axis` at each label, or weighted by a soft label. Without "
          "use_softmax the input holds probabilities. `weight` has a factor for each class, and "
          "the mean then divides by the sum of the samples' factors. Labels equal to ignore_index "
          "cost 0 and get a zero gradient; as in Paddle, an unweighted mean leaves them out of "
          "its count only if ignore_index is not negative.");
NAUGHT_OP(Results, softmax_with_cross_entropy,
          (const Tensor& logits, const Tensor& label, bool soft_label = false,
           int64_t ignore_index = -100, bool numeric_stable_mode = true,
           bool return_softmax = false, int64_t axis = -1),
          kFunctional,
          "The unreduced cross_entropy, which keeps `axis` with size 1, and the softmax if it is "
          "asked for. Both settings of numeric_stable_mode give the stable result.");
NAUGHT_OP(Tensor, nll_loss,
          (const Tensor& input, const Tensor& label, const std::optional<Tensor>& weight = {},
           int64_t ignore_index = -100, std::string_view reduction = "mean",
           Keyword<double> empty = kNaN),
          kFunctional,
          "-weight[label] * input[:, label]. The mean divides by the summed weight of the labels "
          "that are not ignored, and is 0 if all are.");
NAUGHT_OP(Results, margin_cross_entropy,
          (const Tensor& logits, const Tensor& label, double margin1 = 1.0, double margin2 = 0.5,
           double margin3 = 0.0, double scale = 64.0, std::optional<bool> group = {},
           bool return_softmax = false, std::optional<std::string_view> reduction = "mean",
           Keyword<double> empty = kNaN),
          kFunctional,
          "ArcFace: the cross entropy of scale * logits, which are cosines, with the label's "
          "replaced by cos(margin1 * angle + margin2) - margin3. All the classes must be on this "
          "rank, so `group` is None or False.");
NAUGHT_OP(Tensor, multi_margin_loss,
          (const Tensor& input, const Tensor& label, int64_t p = 1, double margin = 1.0,
           const std::optional<Tensor>& weight = {}, std::string_view reduction = "mean",
           Keyword<double> empty = kNaN),
          kFunctional,
          "For each row x, weight[label] * max(0, margin - x[label] + x[j])^p, summed over the "
          "other classes j and divided by the number of classes.");
NAUGHT_OP(Tensor, dice_loss,
          (const Tensor& input, const Tensor& label, double epsilon = 1e-5,
           Keyword<double> empty = kNaN),
          kFunctional,
          "The mean over axis 0 of 1 - 2 * overlap / (total + epsilon), between probabilities "
          "along the last axis and one-hot labels.");
NAUGHT_OP(Tensor, label_smooth,
          (const Tensor& label, const std::optional<Tensor>& prior_dist = {}, double epsilon = 0.1),
          kFunctional,
          "(1 - epsilon) * label + epsilon * prior_dist, which is uniform over the last axis by "
          "default.");
NAUGHT_OP(Results, adaptive_log_softmax_with_loss,
          (const Tensor& input, const Tensor& label, const Tensor& head_weight,
           const std::vector<Tensor>& tail_weights, const Integers& cutoffs,
           const std::optional<Tensor>& head_bias = {}, Keyword<double> empty = kNaN),
          kFunctional,
          "The log-probability of each label, and the mean of its negative. The head scores the "
          "classes below cutoffs[0], then a cluster for each further cutoff; the next two "
          "tail_weights score the classes of that cluster, for its samples only.");
NAUGHT_OP(Tensor, ctc_loss,
          (const Tensor& log_probs, const Tensor& labels, const Tensor& input_lengths,
           const Tensor& label_lengths, int64_t blank = 0, std::string_view reduction = "mean",
           bool norm_by_times = false, bool zero_infinity = false, Keyword<double> empty = kNaN),
          kFunctional,
          "Connectionist temporal classification, of logits of [time, batch, classes], to which it "
          "applies softmax. Labels that do not fit their input cost inf, or 0 with zero_infinity, "
          "and have a zero gradient. The mean first divides each loss by its number of labels, at "
          "least 1. norm_by_times divides only the gradients by the input lengths.");

}  // namespace naught
