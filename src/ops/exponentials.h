#pragma once

#include "base/shapes.h"
#include "core/formula.h"

// Sums of exponentials are taken of x - shift, so that nothing overflows.

namespace naught {

/// The largest element along `axes`, or 0 where that is infinite. It keeps the axes, is at least
/// float32, and has no gradient.
Tensor shift_for(const Tensor& x, AxisSet axes);

/// exp(x - shift).
extern const Formula kShiftedExp;

}  // namespace naught
