#pragma once

#include "base/shapes.h"
#include "core/node.h"

// The Map and Reduce primitives on programs, below autograd.

namespace naught {

/// How a program's values are folded.
struct Reduction {
  /// Turns a sum into a mean.
  struct Average {
    double empty = kNaN;     ///< The answer when the divisor is 0
    int64_t correction = 0;  ///< Taken from the count
    /// The axes whose positions are counted, if not those that are folded.
    std::optional<AxisSet> counted{};
  };

  Reducer reducer = Reducer::sum;
  AxisSet axes{};
  bool keepdim = false;
  std::optional<Average> average{};
  /// The identity is no answer: see `require_candidates`.
  bool needs_candidates = false;

  int64_t divisor(const Shape& shape) const;
};

/// The policy for max and its kin, which have no identity that a user would want.
void require_candidates(const Shape& shape, AxisSet axes);

/// The positions that a program runs over, and where.
struct Space {
  Shape shape;
  Backend* backend;
};

/// The operands' broadcast shape, on their device.
Space space_of(Operands operands);

/// `operands` are in the order in which the program's inputs were declared.
void launch_map(const expr::Program& program, const Space& space, Operands operands,
                std::span<const Tensor> outputs);
Tensor launch_reduce(const expr::Program& program, const Space& space, Operands operands,
                     const Reduction& reduction);

}  // namespace naught
