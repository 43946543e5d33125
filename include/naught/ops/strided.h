#pragma once

#include "naught/op.h"

namespace naught {

NAUGHT_OP(
    Tensor, unfold, (const Tensor& x, int64_t axis, int64_t size, int64_t step), kPure,
    "A view of the windows of `size` elements that start every `step` along `axis`. That axis "
    "counts the windows, and a new last one runs through each.");
NAUGHT_OP(Tensor, as_strided,
          (const Tensor& x, const Shape& shape, const Integers& stride, int64_t offset = 0), kPure,
          "A view of the memory that x lies in. `stride` counts elements, and `offset` bytes from "
          "the start of that memory.");

NAUGHT_OP(Tensor, view, (const Tensor& x, const std::variant<Shape, DType>& shape_or_dtype), kPure,
          "With a shape: as reshape, but an error where that would copy. With a dtype: the same "
          "bytes as that dtype, along a longer or shorter last axis.");
NAUGHT_OP(Tensor, view_as, (const Tensor& x, const Tensor& other), kPure,
          "A view with the shape of `other`.");
NAUGHT_OP(Tensor, as_complex, (const Tensor& x), kPure,
          "The pairs along the last axis as complex numbers. It shares the memory of x where the "
          "strides allow, unless gradients flow through it.");
NAUGHT_OP(Tensor, as_real, (const Tensor& x), kPure,
          "The real and imaginary parts along a new last axis. It shares the memory of x unless "
          "gradients flow through it.");

NAUGHT_OP(Tensor, set_,
          (Tensor x, std::optional<Tensor> source = {}, std::optional<Shape> shape = {},
           std::optional<Integers> stride = {}, int64_t offset = 0),
          kMethod | kReshapes,
          "Makes x share the memory of `source`, with no history: as `source` itself, or laid out "
          "as by as_strided. With no source x becomes empty.");
NAUGHT_OP(Tensor, resize_, (Tensor x, const Shape& shape, bool fill_zero = false),
          kMethod | kReshapes,
          "Gives x another shape, and memory of its own that starts with its elements in row-major "
          "order. Any more are 0, which satisfies both values of `fill_zero`.");

}  // namespace naught
