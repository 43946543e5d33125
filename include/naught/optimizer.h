#pragma once

#include <vector>

#include "naught/tensor.h"

namespace naught {

/// parameter -= learning_rate * (gradient + weight_decay * parameter), in one pass over each
/// parameter that has a gradient. Without decay, a SelectedRows costs only its rows.
void sgd_step(const std::vector<Tensor>& parameters, double learning_rate, double weight_decay = 0);

}  // namespace naught
