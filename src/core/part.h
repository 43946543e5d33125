#pragma once

#include "base/shapes.h"
#include "core/window.h"

// Views whose layout is worked out by the caller.

namespace naught {

/// Other elements of the memory of x, tied to it for writes but with no history yet. Under NoGrad
/// a view is as good as detached.
Tensor view_of(const Tensor& x, const Layout& layout);

/// The window that `cut`, which maps a layout to that of a part, opens on a row-major whole.
template <class CutLayout>
Window window_on(const Shape& shape, const CutLayout& cut) {
  const Layout whole{shape, contiguous_strides(shape)};
  return {whole, cut(whole)};
}

/// A view that may leave elements out, or show them more than once.
template <class CutLayout>
Tensor part_of(const Tensor& x, const CutLayout& cut) {
  Tensor part = view_of(x, cut(array_of(x)));
  if (is_recording({x})) {
    record(part, {x}, [window = window_on(x.shape(), cut)](Backward& step) {
      step.give(0, embed(step.grad(), window, step.take_total(0)));
    });
  }
  return part;
}

}  // namespace naught
