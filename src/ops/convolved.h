#pragma once

#include <array>

#include "device/routines/convolution.h"
#include "naught/tensor.h"

namespace naught {

/// The input, the weight and the output of a convolution, in one floating dtype.
using Sides = std::array<Tensor, 3>;

/// The unknown side from the other two, with gradients of every order. A bias, if defined, has an
/// element for each channel of the output, which must then be the unknown.
Tensor convolved(const routine::Convolution& problem, const Sides& sides, const Tensor& bias = {});

/// A vector, shaped to broadcast along the channels of images.
Tensor along_channels(const Tensor& vector, ImageFormat format);

}  // namespace naught
