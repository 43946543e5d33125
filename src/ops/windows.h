#pragma once

#include "base/shapes.h"
#include "ops/sliding.h"

// Sliding windows as a tensor. Each spatial axis, from `first_axis` on, becomes two: the windows,
// and the taps of each.

namespace naught {

/// A view of x, or of a copy padded with `fill`.
Tensor windows_of(const Tensor& x, int first_axis, const Sliding& sliding, const Scalar& fill = 0);
/// The axes of the taps.
AxisSet tap_axes(int first_axis, int rank);

/// Images as [batch, channels, taps..., windows...], which is still a view.
Tensor patches_of(const Tensor& channels_first, const Sliding& sliding);
/// Its gradient: images with each element added where it was taken from. They may have gaps.
Tensor folded(const Tensor& patches, const Sliding& sliding);

}  // namespace naught
