#pragma once

#include "naught/op.h"

// Products besides matmul. Dtypes are promoted, and a sum over nothing is 0.

namespace naught {

NAUGHT_OP(Tensor, mm, (const Tensor& input, const Tensor& mat2), kPure, "The same as matmul.");
NAUGHT_OP(Tensor, bmm, (const Tensor& x, const Tensor& y), kPure,
          "[b, m, k] times [b, k, n], matrix by matrix.");
NAUGHT_OP(Tensor, mv, (const Tensor& x, const Tensor& vec), kPure, "A matrix times a vector.");
NAUGHT_OP(Tensor, addmm,
          (const Tensor& input, const Tensor& x, const Tensor& y, double beta = 1.0,
           double alpha = 1.0),
          kUpdating,
          "beta * input + alpha * x @ y, for matrices x and y. `input` broadcasts to the product, "
          "and is not read if beta is 0.");
NAUGHT_OP(Tensor, baddbmm,
          (const Tensor& input, const Tensor& x, const Tensor& y, double beta = 1.0,
           double alpha = 1.0),
          kUpdating, "As addmm, with the product of bmm.");
NAUGHT_OP(Tensor, multi_dot, (const std::vector<Tensor>& x), kLinalg,
          "The product of two or more matrices, in the cheapest order. The first and the last may "
          "be vectors.");
NAUGHT_OP(Tensor, bilinear,
          (const Tensor& x1, const Tensor& x2, const Tensor& weight,
           const std::optional<Tensor>& bias = {}),
          kFunctional, "x1[b] @ weight[o] @ x2[b] + bias[0, o], for each row b and each output o.");

NAUGHT_OP(Tensor, dot, (const Tensor& x, const Tensor& y), kPure,
          "sum(x * y) of two vectors, or of each pair of rows. Nothing is conjugated.");
NAUGHT_OP(Tensor, vecdot, (const Tensor& x, const Tensor& y, int64_t axis = -1),
          kFunction | kLinalg, "sum(conj(x) * y, axis).");
NAUGHT_OP(Tensor, inner, (const Tensor& x, const Tensor& y), kPure,
          "The dot product of each row of x with each row of y. A 0-D tensor just multiplies.");
NAUGHT_OP(Tensor, outer, (const Tensor& x, const Tensor& y), kPure,
          "The matrix of each element of x times each element of y.");
NAUGHT_OP(Tensor, kron, (const Tensor& x, const Tensor& y), kPure,
          "The Kronecker product: a block x[i] * y for each element of x.");
NAUGHT_OP(Tensor, cross, (const Tensor& x, const Tensor& y, std::optional<int64_t> axis = 9),
          kPure | kLinalg,
          "The cross product along `axis`; with 9 or None, along the first axis of size 3. The "
          "other axes broadcast.");

NAUGHT_OP(Tensor, tensordot,
          (const Tensor& x, const Tensor& y, const Integers& axes = 2,
           const Keyword<Integers>& y_axes = {}),
          kPure,
          "Sums products over pairs of axes. A number pairs so many last axes of x with the first "
          "of y. A list names those of x, and y_axes those of y; the longer list completes the "
          "shorter. A size of 1 broadcasts.");
NAUGHT_OP(Tensor, einsum, (std::string_view equation, const Rest<std::vector<Tensor>>& operands),
          kFunction,
          "Sums of products in Einstein's notation, such as 'bij,bjk->bik'. Labels are a-z and "
          "A-Z; '...' stands for the other axes; a size of 1 broadcasts; and a label that repeats "
          "in one term means a diagonal. Without '->', the result has the labels that occur once, "
          "in ASCII order. Up to 64 operands are multiplied in pairs, in the cheapest order for up "
          "to five and a good one for more; each product can have 11 axes.");

NAUGHT_OP(Tensor, cov,
          (const Tensor& x, bool rowvar = true, bool ddof = true,
           const std::optional<Tensor>& fweights = {}, const std::optional<Tensor>& aweights = {}),
          kLinalg | kMethod | kVariable,
          "The covariances of the rows of x, or of its columns; 0-D for one variable, and NaN over "
          "no observations. `ddof` makes them unbiased. fweights count the observations, and "
          "aweights say how much each is trusted.");
NAUGHT_OP(Tensor, corrcoef, (const Tensor& x, bool rowvar = true), kLinalg | kMethod | kVariable,
          "Pearson's correlation coefficients, shaped as those of cov.");

}  // namespace naught
