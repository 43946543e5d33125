#pragma once

#include "core/formula.h"

// The formulas that several families of operators use.

namespace naught {

/// |a - b|.
extern const Formula kGap;
/// (a - b)^2, of real numbers.
extern const Formula kSquaredGap;
/// The root of a sum of squares. At 0 it has no slope, and 0 is the smallest subgradient.
extern const Formula kSquareRoot;
/// Whether two positions are the same.
extern const Formula kSamePosition;

}  // namespace naught
