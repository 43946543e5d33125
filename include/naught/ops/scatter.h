#pragma once

#include "naught/op.h"

// Writes at positions that tensors name. Values are converted to the dtype of x. Of several writes
// to one element the last wins, and only it gets a gradient. The forms that work in place have
// records of their own, so that they cost only what they touch.

namespace naught {

NAUGHT_OP(Tensor, scatter,
          (const Tensor& x, const Tensor& index, const Tensor& updates, bool overwrite = true),
          kPure,
          "A copy of x with row index[i] replaced by updates[i]. Without `overwrite`, the updates "
          "for one row add up.");
NAUGHT_OP(Tensor, scatter_,
          (Tensor x, const Tensor& index, const Tensor& updates, bool overwrite = true), kPure,
          "scatter, in place.");

NAUGHT_OP(Tensor, scatter_nd_add, (const Tensor& x, const Tensor& index, const Tensor& updates),
          kPure, "A copy of x with `updates` added where gather_nd would find them.");
NAUGHT_OP(Tensor, scatter_nd, (const Tensor& index, const Tensor& updates, const Shape& shape),
          kPure, "scatter_nd_add on zeros of `shape`.");

NAUGHT_OP(Tensor, index_add,
          (const Tensor& x, const Tensor& index, int64_t axis, const Tensor& value,
           Scalar alpha = 1),
          kPure, "A copy of x with alpha * value added where index_select would find it.");
NAUGHT_OP(Tensor, index_add_,
          (Tensor x, const Tensor& index, int64_t axis, const Tensor& value, Scalar alpha = 1),
          kPure, "index_add, in place.");

NAUGHT_OP(Tensor, index_fill,
          (const Tensor& x, const Tensor& index, int64_t axis, const Operand& value), kPure,
          "A copy of x with one value in the slices along `axis` that `index` names.");
NAUGHT_OP(Tensor, index_fill_, (Tensor x, const Tensor& index, int64_t axis, const Operand& value),
          kPure, "index_fill, in place.");

NAUGHT_OP(Tensor, index_put,
          (const Tensor& x, const std::vector<Tensor>& indices, const Operand& value,
           bool accumulate = false),
          kPure, "A copy of x with `value` written, or added, at x[indices]: positions or masks.");
NAUGHT_OP(Tensor, index_put_,
          (Tensor x, const std::vector<Tensor>& indices, const Operand& value,
           bool accumulate = false),
          kPure, "index_put, in place.");

NAUGHT_OP(Tensor, put_along_axis,
          (const Tensor& arr, const Tensor& indices, const Operand& values, int64_t axis,
           std::string_view reduce = "assign", bool include_self = true, bool broadcast = true),
          kPure,
          "A copy of `arr` with `values` where take_along_axis would find them. `reduce` is "
          "'assign', or folds all that land on an element, and with `include_self` that element: "
          "'add', 'mul' or 'multiply', 'mean', 'amax', 'amin'.");
NAUGHT_OP(Tensor, put_along_axis_,
          (Tensor arr, const Tensor& indices, const Operand& values, int64_t axis,
           std::string_view reduce = "assign", bool include_self = true, bool broadcast = true),
          kPure, "put_along_axis, in place.");

NAUGHT_OP(Tensor, masked_scatter, (const Tensor& x, const Tensor& mask, const Tensor& value),
          kUpdating,
          "x with the first elements of `value`, in row-major order, where `mask` holds. x and the "
          "mask are broadcast.");

}  // namespace naught
