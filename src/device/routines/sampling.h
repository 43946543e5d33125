#pragma once

namespace naught::routine {

/// x [N, C, ...], pixel coordinates [N, P] for each spatial axis -> the samples [N, C, P]
struct Sample {
  /// Takes the pixel at or before each point instead of interpolating.
  bool floors;
};

/// The samples' gradient, the coordinates -> the gradient of x
struct SampleBackward {
  bool floors;
};

/// x, the coordinates, the samples' gradient -> the gradient of each coordinate
struct SampleSlopes {};

}  // namespace naught::routine
