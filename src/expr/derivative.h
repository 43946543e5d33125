#pragma once

#include "expr/program.h"

// Programs derived from one with a single output. Each is built once and kept with it. Their
// inputs' sources count the original's inputs first, then the extra ones named here.

namespace naught::expr {

/// What was done with the output, and so how its gradient reaches each element.
enum class Seed : uint8_t {
  plain,     ///< Extra input: the gradient
  averaged,  ///< The gradient, and a number to divide it by
  extremum,  ///< The gradient, and the extremum; only elements that reach it take part
};

/// The vector-Jacobian product: an output for each input whose bit is set in `wanted`. A complex
/// number's gradient holds those of its two parts.
/// Each whose bit is also set in `added` has one more extra input, to which it is added.
const Program& derivative(const Program& program, uint32_t wanted, Seed seed, uint32_t added = 0);

/// Extra input: an extremum of the output. Gives 1 for each element that reaches it.
const Program& ties(const Program& program);

}  // namespace naught::expr
