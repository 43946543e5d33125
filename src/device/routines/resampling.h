#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "naught/shape.h"

namespace naught {

/// What each position along one axis of a result is made of. Pooling and interpolation are such a
/// table for each spatial axis, applied one after another.
struct Taps {
  /// Consecutive positions of the input. An empty run still starts at one of them, if there is any.
  struct Run {
    int64_t first = 0;
    int64_t count = 0;
  };

  int axis;
  /// The size of that axis in the input.
  int64_t input;
  std::vector<Run> runs;
  /// The largest count.
  int64_t width = 0;
  /// `width` for each run, and 0 past its count. An element of weight 0 is left out, even a NaN.
  std::vector<double> weights{};
  /// One for each run's sum, or none.
  std::vector<double> divisors{};

  int64_t output() const { return std::ssize(runs); }
};

inline Shape resampled_shape(Shape shape, std::span<const Taps> tables) {
  for (const Taps& taps : tables) shape[taps.axis] = taps.output();
  return shape;
}

namespace routine {

/// x -> the weighted sums. The tables are in the order of their axes.
struct Resample {
  std::span<const Taps> tables;
};

/// x -> the first largest element or NaN of each window, and perhaps its int32 position in the
/// flattened axes of the tables.
struct MaxPool {
  std::span<const Taps> tables;
};

/// The gradient of the maxima, their positions -> the gradient of x; each as [outer, plane, inner]
struct MaxPoolBackward {};

}  // namespace routine
}  // namespace naught
