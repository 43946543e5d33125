#pragma once

#include "core/node.h"

// Any view is a window on a whole. Reading and replacing a window are each other's gradients, which
// serves slices, and writes through views of every kind.

namespace naught {

/// Two layouts over one stretch of memory, which starts at offset 0.
struct Window {
  Window(const Layout& whole, const Layout& part);

  Layout whole;
  Layout part;
};

/// With each axis along which one element is repeated cut to that element.
Layout without_expansion(Layout layout);

/// The part's elements, from a tensor of the whole's shape.
Tensor read_window(const Tensor& whole, const Window& window);

/// The gradient of `read_window`: zeros, with `part` added in.
/// A `total`, for a window on a row-major whole and under NoGrad, takes the place of the zeros.
Tensor embed(const Tensor& part, const Window& window, Tensor total = {});

/// A copy of `whole` with zeros in the window.
Tensor blank(const Tensor& whole, const Window& window);

}  // namespace naught
