#pragma once

#include "core/launch.h"

// Map and Reduce with autograd. A program's gradient is another program, run the same way, which
// is how every order of derivative comes about.

namespace naught {

Tensor run_map(const expr::Program& program, const Space& space, Operands operands);
Tensor run_reduce(const expr::Program& program, const Space& space, Operands operands,
                  const Reduction& reduction);

}  // namespace naught
