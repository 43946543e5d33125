#pragma once

#include "base/sliding.h"

namespace naught::routine {

/// The sum of output * convolution(input, weight) is linear in each of the three. Its gradient for
/// the output is the convolution, and those for the other two are the convolution's gradients.
///
/// The two known sides in order, and a bias or null if the output is the unknown -> the unknown
struct Convolution {
  enum Side : uint8_t { kInput, kWeight, kOutput };

  Side unknown;
  ImageFormat format;
  Sliding sliding;
  int64_t batch;
  int64_t groups;
  /// Of the input and of the output, in each group.
  int64_t channels;
  int64_t filters;

  Shape shape_of(Side side) const {
    if (side == kInput) return format.shape(batch, groups * channels, sliding.input());
    if (side == kOutput) return format.shape(batch, groups * filters, sliding.output());
    return Shape{groups * filters, channels} + sliding.kernel();
  }

  /// Each window is one pixel, and each pixel one window.
  bool is_pointwise() const {
    return std::ranges::all_of(sliding, [](const SlidingAxis& axis) {
      return axis.kernel == 1 && axis.stride == 1 && axis.before == 0 && axis.output == axis.input;
    });
  }

  bool operator==(const Convolution&) const = default;
};

}  // namespace naught::routine
