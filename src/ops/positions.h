#pragma once

#include <vector>

#include "naught/tensor.h"

namespace naught {

/// For each axis of a bool mask, where along it the true elements are.
std::vector<Tensor> true_positions(const Tensor& mask);

}  // namespace naught
