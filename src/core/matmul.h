#pragma once

#include "naught/tensor.h"

namespace naught {

/// Whether `matrix_product` takes x: always if it is floating or complex.
bool has_matrix_product(const Tensor& x);

/// [..., m, k] times [..., k, n], of one dtype; the leading axes broadcast.
/// An addend, if defined, broadcasts to the product, and is added before the sum is rounded.
Tensor matrix_product(const Tensor& left, const Tensor& right, const Tensor& addend = {});

/// With the last two axes exchanged.
Tensor matrix_transpose(const Tensor& x);
/// The conjugate of that.
Tensor adjoint(const Tensor& x);

/// sum_to(matrix_product(left, right), shape), in no more memory than the operands take.
Tensor product_summed_to(const Tensor& left, const Tensor& right, const Shape& shape);

}  // namespace naught
