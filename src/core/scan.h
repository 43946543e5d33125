#pragma once

#include "naught/tensor.h"

namespace naught {

/// h[i] = factors[i] * h[i - 1] + terms[i] along `axis`, as ScanPlan describes. One of the two may
/// be undefined; if both are given they have the same shape and dtype.
Tensor scan(const Tensor& factors, const Tensor& terms, int axis, bool transposed = false);

/// The int64 positions that sort the last axis.
Tensor sorted_positions(const Tensor& keys, bool descending);

}  // namespace naught
