#pragma once

#include "naught/tensor.h"

namespace naught {

/// Layer norm over the axes from `first_axis` on; RMS norm unless it `centres`.
Tensor row_norm(const Tensor& x, int first_axis, const std::optional<Tensor>& weight,
                const std::optional<Tensor>& bias, double epsilon, bool centres);

}  // namespace naught
