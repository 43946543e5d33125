#pragma once

#include "expr/value.h"

// Derivatives written by hand, for real functions whose automatic ones lose digits or time. A rule
// is a formula too, so the higher orders follow from it.

namespace naught::expr {

using Slope = Value (*)(const Value& x, const Value& result);
/// The slopes in x and in y; a literal 0 where the function is flat.
using Slopes = std::array<Value, 2> (*)(const Value& x, const Value& y, const Value& result);

/// `value`, taken as a function of x alone, with the derivative that `slope` gives.
Value with_slope(const Value& value, const Value& x, Slope slope);
/// Likewise of x and y. All three have one type, unless the rule is flat in y.
Value with_slopes(const Value& value, const Value& x, const Value& y, Slopes slopes);
/// x, with no derivative.
Value frozen(const Value& x);

/// Applies the rule of an `Op::ruled` instruction.
std::array<Value, 2> slopes_of(const Instruction& ruled, const Value& x, const Value& y,
                               const Value& result);

}  // namespace naught::expr
