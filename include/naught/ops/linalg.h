#pragma once

#include "naught/op.h"

namespace naught {

NAUGHT_OP(Tensor, matmul,
          (const Tensor& x, const Tensor& y, bool transpose_x = false, bool transpose_y = false),
          kPure | kLinalg,
          "The matrix product over the last two axes; the others are broadcast. An inner size of 0 "
          "gives zeros.");
NAUGHT_OP(Tensor, linear,
          (const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias = {}),
          kFunctional, "x @ weight + bias, for a weight of shape [in, out].");
NAUGHT_OP(Tensor, pdist, (const Tensor& x, double p = 2.0), kFunction,
          "The p-norm distance of each pair of rows i < j, for any p in [0, inf].");

}  // namespace naught
