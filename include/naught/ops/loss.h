#pragma once

#include "naught/op.h"

// `reduction` is "none", "sum" or "mean". The mean of no elements is `empty`.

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

}  // namespace naught
