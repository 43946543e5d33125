#pragma once

#include <string_view>

#include "naught/tensor.h"

namespace naught {

enum class PadMode : uint8_t { constant, reflect, replicate, circular };
PadMode parse_pad_mode(std::string_view mode);

/// A copy of x with margins of the given widths along each axis. A negative width cuts.
Tensor padded(const Tensor& x, const Shape& before, const Shape& after,
              PadMode mode = PadMode::constant, const Scalar& value = 0);

}  // namespace naught
