#pragma once

#include "naught/op.h"

// A positive offset names a diagonal above the main one.

namespace naught {

NAUGHT_OP(Tensor, diagonal,
          (const Tensor& x, int64_t offset = 0, int64_t axis1 = 0, int64_t axis2 = 1),
          kPure | kLinalg,
          "A view without axis1 and axis2, whose last axis runs along their diagonal.");
NAUGHT_OP(Tensor, diag_embed,
          (const Tensor& input, int64_t offset = 0, int64_t dim1 = -2, int64_t dim2 = -1),
          kPure | kFunctional,
          "Square matrices along dim1 and dim2, with the last axis of `input` on a diagonal and "
          "zeros elsewhere.");
NAUGHT_OP(Tensor, diag, (const Tensor& x, int64_t offset = 0, Scalar padding_value = 0), kPure,
          "Of a matrix, a copy of a diagonal. Of a vector, the square matrix that has it on a "
          "diagonal and `padding_value` elsewhere.");
NAUGHT_OP(Tensor, diagflat, (const Tensor& x, int64_t offset = 0), kPure,
          "The square matrix with all the elements of x on a diagonal.");

NAUGHT_OP(Tensor, diagonal_scatter,
          (const Tensor& x, const Tensor& y, int64_t offset = 0, int64_t axis1 = 0,
           int64_t axis2 = 1),
          kPure, "A copy of x whose `diagonal` is y.");
NAUGHT_OP(Tensor, fill_diagonal_tensor,
          (const Tensor& x, const Tensor& y, int64_t offset = 0, int64_t dim1 = 0,
           int64_t dim2 = 1),
          kMethod | kInPlace, "The same as diagonal_scatter.");
NAUGHT_OP(Tensor, fill_diagonal_, (Tensor x, Scalar value, int64_t offset = 0, bool wrap = false),
          kMethod,
          "Sets a diagonal of a matrix to `value`; with `wrap`, a tall one starts it again below, "
          "after a row's gap. With more axes, all of one size, it sets x[i, i, ..., i + offset].");

NAUGHT_OP(Tensor, tril, (const Tensor& x, int64_t diagonal = 0), kUpdating,
          "The matrices in the last two axes, with zeros above a diagonal.");
NAUGHT_OP(Tensor, triu, (const Tensor& x, int64_t diagonal = 0), kUpdating,
          "The matrices in the last two axes, with zeros below a diagonal.");
NAUGHT_OP(Tensor, tril_indices,
          (int64_t row, std::optional<int64_t> col = {}, int64_t offset = 0,
           DType dtype = DType::int64),
          kCreation, "The rows, then the columns, of the elements that tril keeps: shape [2, n].");
NAUGHT_OP(Tensor, triu_indices,
          (int64_t row, std::optional<int64_t> col = {}, int64_t offset = 0,
           DType dtype = DType::int64),
          kCreation, "The rows, then the columns, of the elements that triu keeps: shape [2, n].");

}  // namespace naught
