#pragma once

#include "naught/op.h"

// The optimizers' rules. Each updates, in place, those of `parameters` that take gradients and have
// one, in one pass over each. The lists after `parameters` are the state, with a tensor for each
// parameter: of its shape and zero at first, unless the rule says otherwise. State is float32 for a
// half-precision parameter, and else of the parameter's dtype.

/// What every rule also takes:
/// - `weight_decay` times the parameter and `l1_decay` times its sign are added to the gradient;
/// - `masters` are float32 copies that are updated instead, and then rounded into the parameters;
/// - if the one-element bool `skip` holds, nothing changes. The host does not wait to read it.
// clang-format off
#define NAUGHT_STEP_OPTIONS                     \
  double weight_decay = 0, double l1_decay = 0, \
  const std::vector<Tensor>& masters = {}, const std::optional<Tensor>& skip = {}
// clang-format on

namespace naught {

NAUGHT_OP(void, sgd_step,
          (const std::vector<Tensor>& parameters, double learning_rate, NAUGHT_STEP_OPTIONS),
          kStateful, "Gradient descent. Without decay, a SelectedRows costs only its rows.");
NAUGHT_OP(void, momentum_step,
          (const std::vector<Tensor>& parameters, const std::vector<Tensor>& velocity,
           double learning_rate, double momentum = 0.9, bool use_nesterov = false,
           double rescale_grad = 1, NAUGHT_STEP_OPTIONS),
          kStateful, "Descent along a decaying sum of gradients.");
NAUGHT_OP(void, adagrad_step,
          (const std::vector<Tensor>& parameters, const std::vector<Tensor>& moment,
           double learning_rate, double epsilon = 1e-6, NAUGHT_STEP_OPTIONS),
          kStateful, "Adagrad. Without decay, a SelectedRows costs only its rows.");
NAUGHT_OP(void, adadelta_step,
          (const std::vector<Tensor>& parameters, const std::vector<Tensor>& avg_squared_grad,
           const std::vector<Tensor>& avg_squared_update, double learning_rate, double rho = 0.95,
           double epsilon = 1e-6, NAUGHT_STEP_OPTIONS),
          kStateful, "Adadelta.");
NAUGHT_OP(void, rmsprop_step,
          (const std::vector<Tensor>& parameters, const std::vector<Tensor>& velocity,
           const std::vector<Tensor>& mean_square, const std::vector<Tensor>& mean_grad,
           double learning_rate, double rho = 0.95, double epsilon = 1e-6, double momentum = 0,
           bool centered = false, NAUGHT_STEP_OPTIONS),
          kStateful, "RMSProp. `mean_grad` is used only if it is `centered`.");
NAUGHT_OP(void, rprop_step,
          (const std::vector<Tensor>& parameters, const std::vector<Tensor>& prevs,
           const std::vector<Tensor>& learning_rates, double min_rate = 1e-5, double max_rate = 50,
           double shrink = 0.5, double grow = 1.2, NAUGHT_STEP_OPTIONS),
          kStateful, "Resilient backpropagation. `learning_rates` start at the first step's size.");
NAUGHT_OP(void, asgd_step,
          (const std::vector<Tensor>& parameters, const std::vector<Tensor>& total,
           const std::vector<Tensor>& history, const std::vector<Tensor>& count,
           double learning_rate, NAUGHT_STEP_OPTIONS),
          kStateful,
          "Descent along the mean of the last n gradients. A `history` has a first axis of size n "
          "before its parameter's, and a `count` is one int64.");

NAUGHT_OP(void, adam_step,
          (const std::vector<Tensor>& parameters, const std::vector<Tensor>& moment1,
           const std::vector<Tensor>& moment2, const std::vector<Tensor>& beta1_pow,
           const std::vector<Tensor>& beta2_pow, double learning_rate, double beta1 = 0.9,
           double beta2 = 0.999, double epsilon = 1e-8, double decoupled_decay = 0,
           bool lazy_mode = false, const std::vector<Tensor>& moment2_max = {},
           NAUGHT_STEP_OPTIONS),
          kStateful,
          "Adam; AdamW with a `decoupled_decay`; AMSGrad with `moment2_max`. A power has one "
          "element, which starts at its beta. In `lazy_mode` a SelectedRows changes and costs only "
          "its rows.");
NAUGHT_OP(void, adamax_step,
          (const std::vector<Tensor>& parameters, const std::vector<Tensor>& moment,
           const std::vector<Tensor>& inf_norm, const std::vector<Tensor>& beta1_pow,
           double learning_rate, double beta1 = 0.9, double beta2 = 0.999, double epsilon = 1e-8,
           NAUGHT_STEP_OPTIONS),
          kStateful, "Adamax. The power is as in adam_step.");
NAUGHT_OP(void, lamb_step,
          (const std::vector<Tensor>& parameters, const std::vector<Tensor>& moment1,
           const std::vector<Tensor>& moment2, const std::vector<Tensor>& beta1_pow,
           const std::vector<Tensor>& beta2_pow, double learning_rate, double beta1 = 0.9,
           double beta2 = 0.999, double epsilon = 1e-6, double lamb_weight_decay = 0.01,
           bool always_adapt = false, NAUGHT_STEP_OPTIONS),
          kStateful,
          "LAMB, whose norms need more passes. The powers are as in adam_step. Without "
          "`lamb_weight_decay` a step is scaled to its parameter's norm only if `always_adapt`.");
NAUGHT_OP(
    void, nadam_step,
    (const std::vector<Tensor>& parameters, const std::vector<Tensor>& moment1,
     const std::vector<Tensor>& moment2, const std::vector<Tensor>& momentum_decay_pow,
     const std::vector<Tensor>& beta2_pow, const std::vector<Tensor>& mu_product,
     double learning_rate, double beta1 = 0.9, double beta2 = 0.999, double epsilon = 1e-8,
     double momentum_decay = 0.004, NAUGHT_STEP_OPTIONS),
    kStateful,
    "Adam with Nesterov's momentum. The state after the moments has one element, at first 1.");
NAUGHT_OP(void, radam_step,
          (const std::vector<Tensor>& parameters, const std::vector<Tensor>& moment1,
           const std::vector<Tensor>& moment2, const std::vector<Tensor>& beta1_pow,
           const std::vector<Tensor>& beta2_pow, const std::vector<Tensor>& rho,
           double learning_rate, double beta1 = 0.9, double beta2 = 0.999, double epsilon = 1e-8,
           NAUGHT_STEP_OPTIONS),
          kStateful, "Rectified Adam. The state after the moments has one element, at first 1.");

}  // namespace naught
