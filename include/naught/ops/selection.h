#pragma once

#include "naught/op.h"

namespace naught {

NAUGHT_OP(Tensor, where, (const Tensor& condition, const Operand& x, const Operand& y),
          kPure | kFusible, "x where `condition` holds and y elsewhere, all broadcast.");
NAUGHT_OP(Tensor, masked_fill, (const Tensor& x, const Tensor& mask, const Operand& value),
          kUpdating | kFusible, "x with `value` where `mask` holds.");
NAUGHT_OP(Tensor, masked_select, (const Tensor& x, const Tensor& mask), kPure,
          "The elements of x where `mask` holds, as a 1-D tensor. The two are broadcast.");
NAUGHT_OP(Tensor, nonzero, (const Tensor& x), kPure,
          "The positions of the nonzero elements, one to a row.");
NAUGHT_OP(Tensor, index_select, (const Tensor& x, const Tensor& index, int64_t axis = 0), kPure,
          "The slices of x along `axis` that the 1-D `index` names.");
NAUGHT_OP(Tensor, gather, (const Tensor& x, const Tensor& index, std::optional<int64_t> axis = {}),
          kPure, "As index_select, along axis 0 by default. A 0-D index drops the axis.");
NAUGHT_OP(Tensor, gather_nd, (const Tensor& x, const Tensor& index), kPure | kVariable,
          "The slices of x whose positions in its first axes lie along the last axis of `index`.");
NAUGHT_OP(Tensor, take, (const Tensor& x, const Tensor& index, std::string_view mode = "raise"),
          kPure,
          "The elements at the row-major positions `index`. Those out of range 'raise' an error, "
          "'wrap' round, or are moved to the nearer end by 'clip'.");
NAUGHT_OP(Tensor, take_along_axis,
          (const Tensor& arr, const Tensor& indices, int64_t axis, bool broadcast = true), kPure,
          "For each position, the element that `indices` names along `axis`. The other axes are "
          "broadcast, or else cut to the size that `indices` has.");
NAUGHT_ALIAS("take_along_dim", take_along_axis, kPure);
NAUGHT_OP(Tensor, index_sample, (const Tensor& x, const Tensor& index), kPure,
          "From each row of the matrix x, the elements that the same row of `index` names.");
NAUGHT_OP(Tensor, multiplex, (const std::vector<Tensor>& inputs, const Tensor& index), kFunction,
          "Row i is row i of inputs[index[i]].");
NAUGHT_OP(Tensor, gather_tree, (const Tensor& ids, const Tensor& parents), kFunctional,
          "The sequences of a beam search, traced back from its last step through `parents`. All "
          "have the shape [steps, batch, beams].");
NAUGHT_OP(
    Tensor, one_hot, (const Tensor& x, int64_t num_classes = -1), kFunctional,
    "float32 rows of `num_classes` zeros with a 1 at each id in x. With -1 there is one class "
    "more than the largest id.");

}  // namespace naught
