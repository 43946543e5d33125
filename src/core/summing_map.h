#pragma once

#include "core/launch.h"

// The gradients of broadcast operands, in the same pass as the others'.

namespace naught {

/// Whether the backend can sum outputs of this dtype as it maps.
bool can_sum_in_map(const Backend& backend, DType dtype);
/// Whether sums with so many elements in all are few enough for each thread to keep its own.
bool are_few_sums(const Space& space, int64_t elements);

/// As `launch_map`, but an output whose bit is set in `summed` is fresh, and broadcasts to the
/// space.
void launch_summing_map(const expr::Program& program, const Space& space, Operands operands,
                        std::span<const Tensor> outputs, uint32_t summed);

}  // namespace naught
