#pragma once

#include "naught/op.h"

namespace naught {

NAUGHT_OP(Tensor, cumsum,
          (const Tensor& x, std::optional<int64_t> axis = {}, std::optional<DType> dtype = {}),
          kUpdating, "Running sums along `axis`, or of the flattened x. Integers give int64.");
NAUGHT_OP(Tensor, cumprod,
          (const Tensor& x, std::optional<int64_t> dim = {}, std::optional<DType> dtype = {}),
          kUpdating,
          "Running products along `dim`, or of the flattened x. The gradient takes linear time and "
          "is right at zeros.");

}  // namespace naught
