#pragma once

#include <cstdint>

// A box's image is an int64, and these do not fall. Pairs are [boxes, 2], with x before y.

namespace naught::routine {

/// x, each box's image, and the pairs of its start, its bins' size and their number of samples
/// -> the bins [boxes, C, rows, columns]
struct RoiAlign {};

/// The same with the bins' gradient for x -> the gradient of x
struct RoiAlignBackward {};

/// x, each box's image, and where its bins start and end: [boxes, rows, 2] and [boxes, columns, 2]
/// -> the bins; optionally the flat position in x of each one's first largest pixel, or the size of
/// x
struct RoiPool {};

/// Boxes in order of rank; optionally an int64 group for each, which come in runs; optionally a
/// bool for those that take part -> whether each is kept
struct Suppress {
  double threshold;
  /// The most boxes to keep in a group.
  int64_t limit;
  /// Each box that is kept multiplies a threshold above 0.5 by this.
  double decay = 1;
  /// Added to the sides of boxes.
  double margin = 0;
};

}  // namespace naught::routine
