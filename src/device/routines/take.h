#pragma once

#include <cstdint>

namespace naught::routine {

/// int32 or int64 positions -> the same as int64, checked against `size`
struct CheckIndex {
  int64_t size;
  /// Negative ones count from the end.
  bool wraps;
};

/// x, int32 or int64 positions, which it checks -> those slices of x along `axis`
struct Take {
  int axis = 0;
  /// The axis is the last, and each row has positions of its own.
  bool by_row = false;
  bool wraps = true;
  /// A position whose slice reads as zeros.
  int64_t blank = -1;
};

}  // namespace naught::routine
