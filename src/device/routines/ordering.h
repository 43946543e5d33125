#pragma once

#include "device/plan.h"

// Their first input is real, in a dtype that arithmetic is done in, and positions are int64. As in
// the Sort primitive, NaN is largest and equal elements keep their order.

namespace naught::routine {

/// A matrix -> its rows sorted
struct SortedValues {
  bool descending;
};

/// A matrix -> the start of each row in sorted order; the positions of those elements
struct TopK {
  bool descending;
};

/// A matrix; some ranks for each row -> the positions of the elements of those ranks
struct OrderStatistics {};

/// Sorted rows; some values of the same dtype for each -> how many elements come before each value
struct SearchSorted {
  /// Equal elements come before it.
  bool right;
};

/// Lanes -> the position of the first extremum or NaN in each
struct ExtremePosition {
  Reducer reducer;
  Lanes lanes;
};

/// Lanes -> their running extrema; if there is a second result, where each was last met
struct RunningExtremum {
  Reducer reducer;
  Lanes lanes;
};

}  // namespace naught::routine
