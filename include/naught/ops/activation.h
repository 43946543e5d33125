#pragma once

#include "naught/op.h"

namespace naught {

NAUGHT_UNARY(relu, kFunctional | kInPlace, kNumeric, "max(x, 0). Its gradient at 0 is 0.",
             select(x <= 0, 0, x));

// The exponent is never positive, so neither the value nor a derivative overflows.
NAUGHT_UNARY(sigmoid, kUpdating | kFunctional, kInexact, "1 / (1 + exp(-x)).", [&] {
  const Value small = exp(select(x < 0, x, -x));
  return select(x < 0, small, 1) / (1 + small);
}());

NAUGHT_OP(Tensor, softmax, (const Tensor& x, int64_t axis = -1, std::optional<DType> dtype = {}),
          kFunctional | kInPlace | kMethod,
          "exp(x), scaled to sum to 1 along `axis`. x is first cast to `dtype`, if given.");
NAUGHT_OP(Tensor, log_softmax,
          (const Tensor& x, int64_t axis = -1, std::optional<DType> dtype = {}), kFunctional,
          "The logarithm of softmax, computed without forming it.");

}  // namespace naught
