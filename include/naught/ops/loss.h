#pragma once

#include "naught/op.h"

// Losses of single elements. Here and in every other loss, `reduction` is "none", "sum" or "mean",
// and the mean of no elements is `empty`.

namespace naught {

NAUGHT_OP(Tensor, kl_div,
          (const Tensor& input, const Tensor& label, std::string_view reduction = "mean",
           bool log_target = false, Keyword<double> empty = kNaN),
          kFunctional | kFusible,
          "label * (log(label) - input), and 0 where the label is not positive; with log_target, "
          "exp(label) * (label - input). The reduction 'batchmean' divides the sum by the size of "
          "axis 0.");
NAUGHT_OP(Tensor, hinge_embedding_loss,
          (const Tensor& input, const Tensor& label, double margin = 1.0,
           std::string_view reduction = "mean", Keyword<double> empty = kNaN),
          kFunctional | kFusible,
          "input where the label is 1, max(0, margin - input) where it is -1, and 0 elsewhere.");
NAUGHT_OP(Tensor, l1_loss,
          (const Tensor& input, const Tensor& label, std::string_view reduction = "mean",
           Keyword<double> empty = kNaN),
          kFunctional | kFusible, "|input - label|.");
NAUGHT_OP(Tensor, mse_loss,
          (const Tensor& input, const Tensor& label, std::string_view reduction = "mean",
           Keyword<double> empty = kNaN),
          kFunctional | kFusible, "(input - label) squared.");
NAUGHT_OP(Tensor, log_loss, (const Tensor& input, const Tensor& label, double epsilon = 0.0001),
          kFunctional | kFusible,
          "-label * log(input + epsilon) - (1 - label) * log(1 - input + epsilon).");
NAUGHT_OP(Tensor, square_error_cost, (const Tensor& input, const Tensor& label),
          kFunctional | kFusible, "(input - label) squared, unreduced.");
NAUGHT_OP(
    Tensor, smooth_l1_loss,
    (const Tensor& input, const Tensor& label, std::string_view reduction = "mean",
     double delta = 1.0, bool is_huber = true, Keyword<double> empty = kNaN),
    kFunctional,
    "Huber's loss: half the squared gap up to `delta`, and linear beyond. Without is_huber it "
    "is divided by delta.");
NAUGHT_OP(Tensor, binary_cross_entropy,
          (const Tensor& input, const Tensor& label, const std::optional<Tensor>& weight = {},
           std::string_view reduction = "mean", Keyword<double> empty = kNaN),
          kFunctional,
          "-weight * (label * log(input) + (1 - label) * log(1 - input)) for input in [0, 1]. "
          "Neither logarithm goes below -100.");
NAUGHT_OP(Tensor, binary_cross_entropy_with_logits,
          (const Tensor& logit, const Tensor& label, const std::optional<Tensor>& weight = {},
           std::string_view reduction = "mean", const std::optional<Tensor>& pos_weight = {},
           Keyword<double> empty = kNaN),
          kFunctional,
          "The binary cross entropy of sigmoid(logit), without overflow. `pos_weight` scales the "
          "term of the positive class.");
NAUGHT_OP(Tensor, sigmoid_focal_loss,
          (const Tensor& logit, const Tensor& label, const std::optional<Tensor>& normalizer = {},
           double alpha = 0.25, double gamma = 2.0, std::string_view reduction = "sum",
           Keyword<double> empty = kNaN),
          kFunctional,
          "The binary cross entropy of sigmoid(logit), times the probability of the wrong class to "
          "the power `gamma`, times `alpha` for positives and 1 - alpha for negatives, over "
          "`normalizer`.");
NAUGHT_OP(Tensor, soft_margin_loss,
          (const Tensor& input, const Tensor& label, std::string_view reduction = "mean",
           Keyword<double> empty = kNaN),
          kFunctional, "log(1 + exp(-label * input)), without overflow.");
NAUGHT_OP(Tensor, multi_label_soft_margin_loss,
          (const Tensor& input, const Tensor& label, const std::optional<Tensor>& weight = {},
           std::string_view reduction = "mean", Keyword<double> empty = kNaN),
          kFunctional, "binary_cross_entropy_with_logits, first averaged over the last axis.");
NAUGHT_OP(Tensor, margin_ranking_loss,
          (const Tensor& input, const Tensor& other, const Tensor& label, double margin = 0.0,
           std::string_view reduction = "mean", Keyword<double> empty = kNaN),
          kFunctional | kFusible, "max(0, margin - label * (input - other)).");
NAUGHT_OP(Tensor, poisson_nll_loss,
          (const Tensor& input, const Tensor& label, bool log_input = true, bool full = false,
           double epsilon = 1e-8, std::string_view reduction = "mean",
           Keyword<double> empty = kNaN),
          kFunctional,
          "exp(input) - label * input; without log_input, input - label * log(input + epsilon). "
          "`full` adds Stirling's approximation of log(label!) where the label is above 1.");
NAUGHT_OP(
    Tensor, gaussian_nll_loss,
    (const Tensor& input, const Tensor& label, const Tensor& variance, bool full = false,
     double epsilon = 1e-6, std::string_view reduction = "mean", Keyword<double> empty = kNaN),
    kFunctional,
    "(log(v) + (input - label)^2 / v) / 2 for v = max(variance, epsilon). The variance may be "
    "shared along the last axis. `full` adds log(2 pi) / 2.");

}  // namespace naught
