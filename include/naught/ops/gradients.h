#pragma once

#include "naught/op.h"

// Clipping and unscaling. Each changes, in place, the gradients of those of `parameters` that have
// one. A SelectedRows stays one, and counts as its dense form would.

namespace naught {

NAUGHT_OP(void, clip_grad_by_value, (const std::vector<Tensor>& parameters, double min, double max),
          kStateful, "Moves each element into [min, max].");
NAUGHT_OP(void, clip_grad_by_norm, (const std::vector<Tensor>& parameters, double clip_norm),
          kStateful, "Scales each gradient whose 2-norm is above `clip_norm` down to that.");
NAUGHT_OP(void, clip_grad_by_global_norm, (const std::vector<Tensor>& parameters, double clip_norm),
          kStateful, "Likewise for the gradients as one vector.");
NAUGHT_OP(Tensor, clip_grad_norm,
          (const std::vector<Tensor>& parameters, double max_norm, double norm_type = 2,
           bool error_if_nonfinite = false),
          kStateful,
          "Scales the gradients by max_norm / (norm + 1e-6) if that is below 1. Returns the norm, "
          "which is that of the gradients' norms, and 0 over nothing.");

NAUGHT_OP(Tensor, unscale_grads, (const std::vector<Tensor>& parameters, const Tensor& scale),
          kStateful,
          "Divides the gradients by the one element of `scale`. Returns whether any element is "
          "then infinite or NaN.");
NAUGHT_OP(void, update_loss_scaling,
          (const Tensor& scale, const Tensor& incr_count, const Tensor& decr_count,
           const Tensor& found_inf, double incr_ratio = 2, double decr_ratio = 0.5,
           int64_t incr_every_n_steps = 2000, int64_t decr_every_n_nan_or_inf = 1),
          kStateful,
          "Counts the steps in a row without and with `found_inf`. When a count reaches its limit "
          "it restarts, and `scale` is multiplied by its ratio, unless it or its reciprocal would "
          "overflow. Each tensor has one element.");

}  // namespace naught
