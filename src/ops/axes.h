#pragma once

#include "base/fail.h"
#include "base/shapes.h"
#include "naught/tensor.h"

// Checks of axis arguments.

namespace naught {

/// The most tensors that an axis is cut into by count.
inline constexpr int64_t kMaxPieces = 1 << 24;

/// An axis that the tensor really has.
inline int existing_axis(const Tensor& x, int64_t axis) {
  if (x.ndim() == 0) fail<ValueError>("a 0-D tensor has no axis {}", axis);
  return normalize_axis(axis, x.ndim());
}

/// As `normalize_axes`, but no axes mean none.
inline AxisSet listed_axes(const Axes& axes, int rank) {
  return axes.rank() > 0 ? normalize_axes(axes, rank) : AxisSet();
}

inline void require_rank(const Tensor& x, std::string_view name, int least) {
  if (x.ndim() >= least) return;
  fail<ValueError>("{} needs at least {} {}, but has shape {}", name, least,
                   least == 1 ? "axis" : "axes", x.shape());
}

inline void require_vector(const Tensor& x, std::string_view name) {
  if (x.ndim() != 1) fail<ValueError>("{} must be 1-D, not of shape {}", name, x.shape());
}

}  // namespace naught
