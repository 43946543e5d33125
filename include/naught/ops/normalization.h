#pragma once

#include "naught/op.h"

// Variances are the biased ones. A data_format such as "NCHW" or "NLC" says only whether the
// channels come second or last. The result has the dtype of x, whatever the parameters have.

namespace naught {

NAUGHT_OP(Tensor, layer_norm,
          (const Tensor& x, const Integers& normalized_shape,
           const std::optional<Tensor>& weight = {}, const std::optional<Tensor>& bias = {},
           double epsilon = 1e-5),
          kFunctional,
          "(x - mean) / sqrt(variance + epsilon) * weight + bias over the last axes, which have "
          "normalized_shape. The weight and the bias have that shape, or are flat.");
NAUGHT_OP(Tensor, batch_norm,
          (const Tensor& x, const std::optional<Tensor>& running_mean,
           const std::optional<Tensor>& running_var, const std::optional<Tensor>& weight = {},
           const std::optional<Tensor>& bias = {}, bool training = false, double momentum = 0.9,
           double epsilon = 1e-5, std::string_view data_format = "NCHW",
           std::optional<bool> use_global_stats = {}),
          kFunctional,
          "Normalises each channel by the running statistics if use_global_stats, which defaults "
          "to `not training`. Otherwise it uses the batch's own, and the running ones become "
          "momentum * running + (1 - momentum) * own; an empty batch leaves them as they are.");
NAUGHT_OP(Tensor, instance_norm,
          (const Tensor& x, const std::optional<Tensor>& running_mean = {},
           const std::optional<Tensor>& running_var = {}, const std::optional<Tensor>& weight = {},
           const std::optional<Tensor>& bias = {}, bool use_input_stats = true,
           double momentum = 0.9, double eps = 1e-5, std::string_view data_format = "NCHW"),
          kFunctional,
          "Normalises each channel of each sample. Running statistics, if given, follow the mean "
          "of the samples' as in batch_norm, or without use_input_stats take their place.");
NAUGHT_OP(Tensor, group_norm,
          (const Tensor& x, int64_t num_groups, double epsilon = 1e-5,
           const std::optional<Tensor>& weight = {}, const std::optional<Tensor>& bias = {},
           std::string_view data_format = "NCHW"),
          kFunctional,
          "Normalises each of `num_groups` runs of channels in each sample. The weight and the "
          "bias have an element for each channel.");
NAUGHT_OP(Tensor, local_response_norm,
          (const Tensor& x, int64_t size, double alpha = 1e-4, double beta = 0.75, double k = 1.0,
           std::string_view data_format = "NCHW"),
          kFunctional,
          "x / (k + alpha * m)^beta, where m is the mean square over `size` neighbouring channels, "
          "with zeros beyond the ends.");
NAUGHT_OP(Tensor, normalize,
          (const Tensor& x, double p = 2.0, int64_t axis = 1, double epsilon = 1e-12), kFunctional,
          "x over its p-norm along `axis`, which counts as at least epsilon.");

}  // namespace naught
