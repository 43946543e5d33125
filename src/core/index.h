#pragma once

#include <vector>

#include "device/plan.h"
#include "naught/tensor.h"

// Gather and Scatter. Index i looks up axis i of the indexed tensor, and comes from
// `checked_index`. The other axes are broadcast against the indices. An undefined index leaves its
// axis among those, and a looked-up axis after it then counts as one of size 1.

namespace naught {

/// A private int64 copy of `index` that lies in [0, size), or else an IndexError that names the
/// offender. `wraps` lets negative values count from the end.
Tensor checked_index(const Tensor& index, int64_t size, bool wraps = true);

Tensor lookup(const Tensor& x, const std::vector<Tensor>& indices);

/// A tensor of `shape` in which each element is the fold of the `values`, broadcast, that a lookup
/// would find there: the reducer's identity if there are none. Ties in max and min share the
/// gradient. Only the sum takes complex numbers.
Tensor scatter_fold(const Shape& shape, const std::vector<Tensor>& indices, const Tensor& values,
                    Reducer reducer);
/// The same with the sum.
Tensor scatter_add(const Shape& shape, const std::vector<Tensor>& indices, const Tensor& values);
/// Likewise onto a copy of x, whose elements stay where no value lands. Elsewhere they count as one
/// more value if `includes_self`.
Tensor scatter_reduce(const Tensor& x, const std::vector<Tensor>& indices, const Tensor& values,
                      Reducer reducer, bool includes_self = true);

/// Writes `values`, broadcast, where a lookup would find them. On the CPU the last of several
/// writes to one element wins.
void scatter_into(const Tensor& x, const std::vector<Tensor>& indices, const Tensor& values);
/// The same on a copy of x, whose dtype the values have.
Tensor scattered(const Tensor& x, const std::vector<Tensor>& indices, const Tensor& values);
/// `scatter_reduce` with the sum, in place.
void scatter_add_into(const Tensor& x, const std::vector<Tensor>& indices, const Tensor& values,
                      bool includes_self = true);

}  // namespace naught
