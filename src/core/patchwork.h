#pragma once

#include "device/routines/patchwork.h"
#include "naught/tensor.h"

namespace naught {

/// A copy of x with each axis pieced together from runs of it: rolled, or padded in any mode.
Tensor patchwork(const Tensor& x, const Pattern& pattern, const Scalar& fill_value = 0);

}  // namespace naught
