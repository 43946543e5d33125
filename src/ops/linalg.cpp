#include "naught/ops/linalg.h"

#include "base/fail.h"
#include "core/map.h"
#include "core/matmul.h"
#include "core/views.h"
#include "naught/ops/arithmetic.h"
#include "ops/contraction.h"

namespace naught {
namespace {

/// [..., k] times [k, n], as one tall product, which is faster than a batch, and so is its
/// gradient.
Tensor multiply_rows(const Tensor& left, const Tensor& right, const Tensor& addend = {}) {
  if (left.ndim() == 2) return matrix_product(left, right, addend);
  const Shape rows = left.shape().slice(0, left.ndim() - 1);
  return reshaped(
      matrix_product(reshaped(left, {rows.product(), left.shape().back()}), right, addend),
      rows + Shape{right.shape().back()});
}

/// [..., m, k] times [..., k, n].
Tensor multiply_matrices(const Tensor& left, const Tensor& right) {
  const int rank = std::max(left.ndim(), right.ndim());
  if (!has_matrix_product(left)) {
    return reduce(kTimes, {unsqueezed(left, left.ndim()), unsqueezed(right, right.ndim() - 2)},
                  {.axes = AxisSet().set(rank - 1)});
  }
  return right.ndim() > 2 ? matrix_product(left, right) : multiply_rows(left, right);
}

}  // namespace

Tensor matmul(const Tensor& x, const Tensor& y, bool transpose_x, bool transpose_y) {
  const Call call;
  if (x.ndim() == 0 || y.ndim() == 0) {
    fail<ValueError>("x has shape {} and y has shape {}; each needs an axis", x.shape(), y.shape());
  }
  const DType dtype = promote_types(x.dtype(), y.dtype());
  const auto as_matrix = [&](const Tensor& side, bool transposed, int missing_axis) {
    const Tensor values = convert(side, dtype);
    if (side.ndim() == 1) return unsqueezed(values, missing_axis);
    return transposed ? matrix_transpose(values) : values;
  };
  const Tensor left = as_matrix(x, transpose_x, 0);
  const Tensor right = as_matrix(y, transpose_y, 1);
  const int64_t depth = right.shape()[right.ndim() - 2];
  if (left.shape().back() != depth) {
    fail<ValueError>("x has shape {} and y has shape {}; their inner sizes {} and {} must match",
                     x.shape(), y.shape(), left.shape().back(), depth);
  }
  Shape batches = left.shape().slice(0, left.ndim() - 2);
  if (!broadcast_into(batches, right.shape().slice(0, right.ndim() - 2))) {
    fail<ValueError>("x has shape {} and y has shape {}; their leading axes must broadcast",
                     x.shape(), y.shape());
  }
  Tensor product = multiply_matrices(left, right);
  if (x.ndim() > 1 && y.ndim() > 1) return product;
  if (x.ndim() > 1) batches.push_back(left.shape()[left.ndim() - 2]);
  if (y.ndim() > 1) batches.push_back(right.shape().back());
  return reshaped(product, batches);
}

Tensor linear(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias) {
  const Call call;
  if (!bias) return matmul(x, weight);
  const DType dtype = promote_types(promote_types(x.dtype(), weight.dtype()), bias->dtype());
  if (is_inexact(dtype) && x.ndim() >= 1 && weight.ndim() == 2 &&
      x.shape().back() == weight.shape()[0] && bias->shape() == Shape{weight.shape()[1]}) {
    return multiply_rows(convert(x, dtype), convert(weight, dtype), convert(*bias, dtype));
  }
  const Tensor product = matmul(x, weight);
  check_broadcasts_to(bias->shape(), product.shape());
  return add(product, *bias);
}

}  // namespace naught
