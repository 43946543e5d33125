#pragma once

#include "naught/op.h"

namespace naught {

NAUGHT_OP(
    Tensor, unfold, (const Tensor& x, int64_t axis, int64_t size, int64_t step), kPure,
    "A view of the windows of `size` elements that start every `step` along `axis`. That axis "
    "counts the windows, and a new last one runs through each.");

}  // namespace naught
