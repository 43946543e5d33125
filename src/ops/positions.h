#pragma once

#include <vector>

#include "naught/tensor.h"

namespace naught {

/// For each axis of a bool mask, where along it the true elements are. Knowing their number saves
/// waiting for it.
std::vector<Tensor> true_positions(const Tensor& mask, std::optional<int64_t> known_count = {});

}  // namespace naught
