#pragma once

#include "naught/tensor.h"

namespace naught {

/// softmax along the last axis, in which a row that is all -inf gives zeros, and zero gradients.
Tensor softmax_or_zeros(const Tensor& x);

}  // namespace naught
