#pragma once

#include "naught/op.h"

// NumPy's ways to join and split.

namespace naught {

NAUGHT_OP(Results, atleast_1d, (const Rest<std::vector<Tensor>>& inputs), kPure,
          "Each tensor, with a 0-D one viewed as [1].");
NAUGHT_OP(Results, atleast_2d, (const Rest<std::vector<Tensor>>& inputs), kPure,
          "Each tensor, with leading axes of size 1 if it has fewer than two.");
NAUGHT_OP(Results, atleast_3d, (const Rest<std::vector<Tensor>>& inputs), kPure,
          "As atleast_2d, and then a matrix gets a last axis of size 1.");

NAUGHT_OP(Tensor, hstack, (const std::vector<Tensor>& x), kFunction,
          "The tensors joined along axis 1; vectors and 0-D tensors end to end.");
NAUGHT_OP(Tensor, vstack, (const std::vector<Tensor>& x), kFunction,
          "The tensors joined along axis 0, with vectors as rows.");
NAUGHT_ALIAS("row_stack", vstack, kFunction);
NAUGHT_OP(Tensor, dstack, (const std::vector<Tensor>& x), kFunction,
          "The tensors, as by atleast_3d, joined along axis 2.");
NAUGHT_OP(Tensor, column_stack, (const std::vector<Tensor>& x), kFunction,
          "The tensors joined along axis 1, with vectors as columns.");
NAUGHT_OP(Tensor, block_diag, (const std::vector<Tensor>& inputs), kFunction,
          "A matrix with the inputs, as by atleast_2d, along its diagonal and zeros elsewhere.");

NAUGHT_OP(std::vector<Tensor>, tensor_split,
          (const Tensor& x, const Integers& num_or_indices, int64_t axis = 0), kPure,
          "Copies of so many pieces, the first ones longer by one if need be; or views of the "
          "slices between the given positions.");
NAUGHT_OP(std::vector<Tensor>, hsplit, (const Tensor& x, const Integers& num_or_indices), kPure,
          "tensor_split along axis 1, or along a vector.");
NAUGHT_OP(std::vector<Tensor>, vsplit, (const Tensor& x, const Integers& num_or_indices), kPure,
          "tensor_split along axis 0 of at least two.");
NAUGHT_OP(std::vector<Tensor>, dsplit, (const Tensor& x, const Integers& num_or_indices), kPure,
          "tensor_split along axis 2.");

}  // namespace naught
