#pragma once

#include "naught/op.h"

namespace naught {

NAUGHT_OP(Tensor, argsort,
          (const Tensor& x, int64_t axis = -1, bool descending = false, bool stable = false), kPure,
          "The positions that sort x along `axis`. NaN counts as largest. Equal elements keep "
          "their order, which satisfies both values of `stable`.");
NAUGHT_OP(Tensor, sort,
          (const Tensor& x, int64_t axis = -1, bool descending = false, bool stable = false), kPure,
          "x sorted along `axis`, in the order of argsort.");

}  // namespace naught
