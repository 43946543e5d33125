#pragma once

#include "base/shapes.h"
#include "naught/tensor.h"

namespace naught {

/// The p-norm of a - b along `axes`, for any p but NaN. The differences are never stored, and the
/// result has the real dtype `dtype`.
Tensor norm_of_gap(const Tensor& a, const Operand& b, double p, AxisSet axes, bool keepdim,
                   DType dtype);

}  // namespace naught
