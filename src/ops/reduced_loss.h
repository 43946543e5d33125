#pragma once

#include "core/formula.h"

namespace naught {

/// The reduction that all losses share. The formula's values are folded as they are computed.
/// Only a loss that `has_batchmean` takes that mode.
Tensor reduced_loss(const Formula& formula, Operands operands, std::string_view mode, double empty,
                    std::optional<DType> result = {}, bool has_batchmean = false);

/// max(x, 0), whose slope at 0 is 0.
inline Value hinge(const Value& x) { return select(x <= 0, 0, x); }

}  // namespace naught
