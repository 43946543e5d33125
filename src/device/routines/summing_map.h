#pragma once

#include "device/plan.h"
#include "expr/program.h"

namespace naught::routine {

/// A Map, some of whose outputs are smaller than its space, and take the sum of all that falls on
/// each element. Those are contiguous, and float32 or float64. The results are all its outputs.
struct SummingMap {
  const expr::Program* program = nullptr;
  const Plan* plan = nullptr;
  /// A bit for each such output.
  uint32_t summed = 0;
};

}  // namespace naught::routine
