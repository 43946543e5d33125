#pragma once

#include <functional>

#include "naught/tensor.h"

namespace naught {

/// Writes `value`, broadcast and converted, into `x`. The two may overlap, and gradients flow
/// through the write, also when `x` is a view.
void overwrite(Tensor& x, const Operand& value);

/// Replaces the elements of `x` with `compute(x)`, which must keep its shape and its kind of dtype.
Tensor& update(Tensor& x, const std::function<Tensor(const Tensor&)>& compute);

}  // namespace naught
