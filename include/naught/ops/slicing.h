#pragma once

#include "naught/op.h"

// Subscripts as functions. Starts, ends and strides mean what they do in Python's slices.

namespace naught {

NAUGHT_OP(Tensor, slice,
          (const Tensor& input, const Integers& axes, const Integers& starts, const Integers& ends),
          kPure, "A view of the range from each start up to each end along `axes`.");
NAUGHT_OP(Tensor, strided_slice,
          (const Tensor& x, const Integers& axes, const Integers& starts, const Integers& ends,
           const Integers& strides),
          kPure, "As slice, in steps of `strides`, which may be negative.");
NAUGHT_OP(Tensor, crop,
          (const Tensor& x, std::optional<Shape> shape = {}, std::optional<Shape> offsets = {}),
          kFunction,
          "A copy of the box of `shape` that starts at `offsets`; -1 reaches to the end.");

NAUGHT_OP(Tensor, slice_scatter,
          (const Tensor& x, const Tensor& value, const Integers& axes, const Integers& starts,
           const Integers& ends, const Integers& strides),
          kPure, "A copy of x with `value`, broadcast, in its strided_slice.");
NAUGHT_OP(Tensor, select_scatter,
          (const Tensor& x, const Tensor& values, int64_t axis, int64_t index), kPure,
          "A copy of x with `values` at position `index` along `axis`.");

}  // namespace naught
