#pragma once

#include <array>

#include "naught/shape.h"

// Where the windows of a convolution or a pooling lie. ops/sliding.h makes these from arguments.

namespace naught {

/// Tap k of window o reads position `start(o) + k * dilation`, which may be in the padding.
struct SlidingAxis {
  int64_t input = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t before = 0;
  int64_t after = 0;
  /// The number of windows.
  int64_t output = 1;

  int64_t start(int64_t window) const { return window * stride - before; }
  /// From a window's first tap to its last.
  int64_t extent() const { return (kernel - 1) * dilation + 1; }
  /// How far the last window reaches past the input, which need not be `after`.
  int64_t overhang() const { return std::max<int64_t>(start(output - 1) + extent() - input, 0); }

  bool operator==(const SlidingAxis&) const = default;
};

struct Sliding {
  static constexpr int kMaxAxes = 3;

  int rank = 0;
  std::array<SlidingAxis, kMaxAxes> axes{};

  SlidingAxis& operator[](int axis) { return axes[axis]; }
  const SlidingAxis& operator[](int axis) const { return axes[axis]; }
  const SlidingAxis* begin() const { return axes.data(); }
  const SlidingAxis* end() const { return begin() + rank; }

  Shape input() const { return each(&SlidingAxis::input); }
  Shape kernel() const { return each(&SlidingAxis::kernel); }
  Shape output() const { return each(&SlidingAxis::output); }
  Shape each(int64_t SlidingAxis::*member) const {
    Shape values;
    for (const SlidingAxis& axis : *this) values.push_back(axis.*member);
    return values;
  }

  bool operator==(const Sliding&) const = default;
};

/// The axes of a batch of images, which have 1 to 3 dimensions.
struct ImageFormat {
  int rank = 2;
  bool channels_last = false;

  int channel_axis() const { return channels_last ? rank + 1 : 1; }
  /// The first spatial axis.
  int first_axis() const { return channels_last ? 1 : 2; }

  int64_t channels(const Shape& images) const { return images[channel_axis()]; }
  Shape spatial(const Shape& images) const {
    return images.slice(first_axis(), first_axis() + rank);
  }
  Shape shape(int64_t batch, int64_t channels, const Shape& spatial) const {
    Shape images = Shape{batch} + spatial;
    images.insert(channel_axis(), channels);
    return images;
  }
  Shape resized(const Shape& images, const Shape& spatial) const {
    return shape(images[0], channels(images), spatial);
  }

  bool operator==(const ImageFormat&) const = default;
};

}  // namespace naught
