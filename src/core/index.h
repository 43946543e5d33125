#pragma once

#include <vector>

#include "naught/tensor.h"

// Gather and Scatter. With k indices, the first k axes of the indexed tensor are looked up, and the
// rest are broadcast against the indices. Each index comes from `checked_index`.

namespace naught {

/// A private int64 copy of `index` that lies in [0, size), or else an IndexError that names the
/// offender. `wraps` lets negative values count from the end.
Tensor checked_index(const Tensor& index, int64_t size, bool wraps = true);

Tensor lookup(const Tensor& x, const std::vector<Tensor>& indices);

/// Zeros of `shape`, with `values` added where a lookup would find them.
Tensor scatter_add(const Shape& shape, const std::vector<Tensor>& indices, const Tensor& values);

/// Writes `values`, broadcast, where a lookup would find them. On the CPU the last of several
/// writes to one element wins.
void scatter_into(const Tensor& x, const std::vector<Tensor>& indices, const Tensor& values);

}  // namespace naught
