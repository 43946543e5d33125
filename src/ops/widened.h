#pragma once

#include "base/element.h"
#include "base/fail.h"
#include "core/map.h"
#include "ops/floating.h"

// The arguments of losses, norms and other composites of real floating tensors.

namespace naught {

inline void require_shape(const Tensor& x, std::string_view name, const Shape& shape) {
  if (x.shape() != shape) fail<ValueError>("{} must have shape {}, not {}", name, shape, x.shape());
}

/// A composite starts with this, so that a half type is rounded only once in each direction.
inline Tensor widened(const Tensor& x) { return convert(x, computed_as(x.dtype())); }

/// A floating argument that goes with `x`, in the dtype that x is computed in.
inline Tensor widened_like(const Tensor& x, const Tensor& other, std::string_view name) {
  require_floating(other, name);
  return convert(other, computed_as(x.dtype()));
}

}  // namespace naught
