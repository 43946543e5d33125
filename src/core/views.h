#pragma once

#include <vector>

#include "core/node.h"

// Tensors that share their source's memory. Arguments are literal and already validated.

namespace naught {

/// A copy where no view can have that shape.
Tensor reshaped(const Tensor& x, const Shape& shape);
Tensor permuted(const Tensor& x, const Shape& order);
/// With two axes exchanged.
Tensor swapped(const Tensor& x, int a, int b);
Tensor broadcast(const Tensor& x, const Shape& shape);
Tensor unsqueezed(const Tensor& x, int axis);

/// What a basic subscript does to one axis.
struct Cut {
  enum Kind : uint8_t { kRange, kPoint, kNewAxis };

  Kind kind;
  int64_t start = 0;
  int64_t count = 1;
  int64_t step = 1;
};
/// The cuts apply to the leading axes in turn.
Tensor sliced(const Tensor& x, std::span<const Cut> cuts);
Tensor narrowed(const Tensor& x, int axis, int64_t start, int64_t count);

/// Consecutive pieces along `axis`, whose gradients are joined in one pass.
std::vector<Tensor> pieces(const Tensor& x, int axis, const std::vector<int64_t>& sizes);
/// The reverse, as a copy. The parts differ only along `axis`.
Tensor joined(const std::vector<Tensor>& parts, int axis);

}  // namespace naught
