#pragma once

#include "device/plan.h"
#include "naught/tensor.h"

namespace naught {

/// An operator of one tensor and one number, with a composite definition and optional fast kernels.
struct Accelerated {
  Tensor (*composite)(const Tensor& x, double parameter);
  Routine forward;
  Routine backward;

  /// Runs the backend's fast kernel if it has one and nothing is empty, and the composite
  /// otherwise. Higher derivatives always come from the composite. The result has `shape`, and the
  /// dtype of x, which is float32 or float64.
  Tensor operator()(const Tensor& x, double parameter, const Shape& shape) const;
};

}  // namespace naught
