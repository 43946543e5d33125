#pragma once

#include "device/plan.h"

namespace naught::cpu {

/// Loops for one reducer and type. Totals are double for floating types and int64 for the others.
/// Partials, which take in only a few values each, are of the type itself where that is safe.
struct FoldLoops {
  /// totals[r] takes in each of the `length` values of row r.
  void (*rows)(void* totals, const void* values, int64_t rows, int64_t length);
  /// partials[i] takes in each value of column i.
  void (*columns)(void* partials, const void* values, int64_t rows, int64_t width);
  /// totals[i] takes in partials[i], which starts again.
  void (*spill)(void* totals, void* partials, int64_t count);
  /// totals[i] takes in others[i].
  void (*merge)(void* totals, const void* others, int64_t count);
  void (*reset_totals)(void* totals, int64_t count);
  void (*reset_partials)(void* partials, int64_t count);
  int64_t value_size;
  int64_t partial_size;
};
/// A sum that `averages` is in double throughout, so that the mean of equal float32 numbers is that
/// number, and their variance 0.
FoldLoops find_fold(Reducer reducer, DType type, bool averages);

}  // namespace naught::cpu
