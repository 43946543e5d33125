#pragma once

#include "naught/tensor.h"

namespace naught {

/// The bytes of x as elements of `dtype`; the last axis takes up the difference in size. Gradients
/// flow only between complex numbers and their parts. Autograd cannot follow a write from one dtype
/// to another, so the result is then a copy; otherwise it shares the memory wherever it can.
Tensor reinterpreted(const Tensor& x, DType dtype);

}  // namespace naught
