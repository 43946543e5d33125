#pragma once

#include <vector>

#include "core/formula.h"

// Reading images between their pixels. Coordinates count pixels, there is a tensor of them for each
// spatial axis, and all beyond the image is 0.

namespace naught {

/// The first operand, with a gradient of zeros for the second.
extern const Formula kFlatIn;

/// The dtype that floating tensors promote to. Each comes with its name, for a TypeError.
DType common_floating(std::initializer_list<std::pair<std::string_view, const Tensor&>> tensors);

/// A vector, with so many axes of size 1 after it.
Tensor upright(const Tensor& vector, int axes_after);

/// x [N, C, ...] at points in any of its `images`. These and the coordinates broadcast, and end in
/// an axis of size 1, along which the result has the channels.
Tensor sample_anywhere(const Tensor& x, const Tensor& images,
                       const std::vector<Tensor>& coordinates, bool floors = false);

/// Each image of x at its own points [N, P], as [N, C, P]. `floors` takes the pixel at or before
/// each point instead of interpolating.
Tensor sample(const Tensor& x, const std::vector<Tensor>& coordinates, bool floors = false);

}  // namespace naught
