#pragma once

#include "device/plan.h"

namespace naught::cpu {

/// Loops for one reducer and type. Totals are double for floating types and int64 for the others.
struct FoldLoops {
  /// totals[r] takes in each of the `length` values of row r.
  void (*rows)(void* totals, const void* values, int64_t rows, int64_t length);
  /// totals[i] takes in values[i].
  void (*columns)(void* totals, const void* values, int64_t count);
  void (*reset)(void* totals, int64_t count);
};
FoldLoops find_fold(Reducer reducer, DType type);

}  // namespace naught::cpu
