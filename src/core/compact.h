#pragma once

#include "naught/tensor.h"

namespace naught {

/// The elements of x where the bool `mask`, of the same shape, holds. Learning their number is the
/// only wait for the device; the gradient needs none.
Tensor compress(const Tensor& x, const Tensor& mask, std::optional<int64_t> known_count = {});

}  // namespace naught
