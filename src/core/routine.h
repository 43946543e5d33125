#pragma once

#include <functional>

#include "device/plan.h"
#include "naught/tensor.h"

// Fast kernels for composite operators, and the way back to the composite for their gradients.

namespace naught {

/// The backend's fast kernel, if it has one and nothing is empty. The result has no history.
std::optional<Tensor> try_routine(Routine routine, const Shape& shape, DType dtype,
                                  std::initializer_list<Tensor> inputs, double parameter = 0);

/// In a backward pass, the gradient of `composite` at x, found by running it again.
Tensor recomputed_gradient(const std::function<Tensor(const Tensor&)>& composite, const Tensor& x,
                           const Tensor& gradient);

}  // namespace naught
