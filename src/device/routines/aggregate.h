#pragma once

#include "device/plan.h"

namespace naught::routine {

/// Row targets[e] of the result folds row sources[e] of x, for each edge e. Without sources that is
/// row e. In a sum each edge may have weights, one for each of as many equal stretches of the row.
/// Floating sums are kept in float64.
///
/// x; int64 targets and optional sources, all in range; optional weights -> rows; the int64 count
/// of edges to each
struct Aggregate {
  Reducer reducer;
};

}  // namespace naught::routine
