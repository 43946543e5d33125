#pragma once

#include "base/shapes.h"
#include "naught/tensor.h"

namespace naught {

/// sum(exp(x)) as exp(shift) * total, so that nothing overflows. Both keep the reduced axes and are
/// at least float32; only the total has a gradient.
struct Exponentials {
  Exponentials(const Tensor& x, AxisSet axes);

  Tensor shift;
  Tensor total;
};

}  // namespace naught
