#pragma once

#include "naught/tensor.h"

namespace naught {

/// [..., m, k] times [..., k, n], of one floating or complex dtype; the leading axes broadcast.
Tensor matrix_product(const Tensor& left, const Tensor& right);

/// With the last two axes exchanged.
Tensor matrix_transpose(const Tensor& x);

}  // namespace naught
