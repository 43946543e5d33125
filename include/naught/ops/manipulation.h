#pragma once

#include "naught/op.h"

namespace naught {

NAUGHT_OP(Tensor, reshape, (const Tensor& x, const Shape& shape), kUpdating | kReshapes,
          "x with another shape, as a view where its strides allow. One size may be -1. A 0 copies "
          "that axis of a non-empty x, and is a size for an empty one: [0, 8, 4] reshaped to "
          "[0, -1] is [0, 32].");
NAUGHT_OP(Tensor, flatten, (const Tensor& x, int64_t start_axis = 0, int64_t stop_axis = -1),
          kUpdating | kReshapes,
          "x with the axes from start_axis to stop_axis, both included, merged into one.");
NAUGHT_OP(Tensor, unflatten, (const Tensor& x, int64_t axis, const Shape& shape), kPure,
          "x with `axis` cut into several, of which one size may be -1.");
NAUGHT_OP(Tensor, squeeze, (const Tensor& x, const Axes& axis = {}),
          kUpdating | kReshapes | kVariable,
          "A view without those of the given axes, or of all, that have size 1.");
NAUGHT_OP(Tensor, unsqueeze, (const Tensor& x, const Axes& axis), kUpdating | kReshapes,
          "A view with an axis of size 1 inserted at each given position in turn.");
NAUGHT_OP(Tensor, transpose, (const Tensor& x, const Shape& perm, std::optional<int64_t> dim1 = {}),
          kUpdating | kReshapes,
          "A view whose axis i is axis perm[i] of x. Given two axes, it exchanges them.");
NAUGHT_OP(Tensor, permute, (const Tensor& input, const Shape& dims), kPure,
          "A view whose axis i is axis dims[i] of `input`.");
NAUGHT_OP(Tensor, t, (const Tensor& input), kUpdating | kReshapes,
          "The transpose of a matrix; a vector or a 0-D tensor stays as it is.");
NAUGHT_OP(Tensor, moveaxis, (const Tensor& x, const Axes& source, const Axes& destination), kPure,
          "A view with the axes `source` at the positions `destination`, and the others in order.");
NAUGHT_OP_AS("matrix_transpose", Tensor, transpose_matrices, (const Tensor& x), kPure | kLinalg,
             "A view with the last two axes exchanged.");
NAUGHT_OP(
    Tensor, roll, (const Tensor& x, const Integers& shifts, const Axes& axis = {}), kPure,
    "A copy with the elements moved on by `shifts` along `axis`, or in row-major order. Those "
    "that leave at one end come back at the other.");
NAUGHT_OP(Tensor, flip, (const Tensor& x, const Axes& axis), kPure,
          "A copy with the given axes reversed.");
NAUGHT_ALIAS("reverse", flip, kPure);
NAUGHT_OP(Tensor, rot90, (const Tensor& x, int64_t k = 1, const Axes& axes = {0, 1}), kPure,
          "A copy turned k quarter turns, from the first of two axes toward the second.");

NAUGHT_OP(Tensor, expand, (const Tensor& x, const Shape& shape), kPure,
          "A copy of x broadcast to `shape`, in which -1 keeps an axis.");
NAUGHT_OP(Tensor, broadcast_to, (const Tensor& x, const Shape& shape), kPure,
          "The same as expand.");
NAUGHT_OP(Tensor, expand_as, (const Tensor& x, const Tensor& y), kPure,
          "A copy of x broadcast to the shape of y.");
NAUGHT_OP(std::vector<Tensor>, broadcast_tensors, (const std::vector<Tensor>& input), kFunction,
          "Copies of the tensors, broadcast to one shape.");
NAUGHT_OP(Tensor, tile, (const Tensor& x, const Shape& repeat_times), kPure,
          "x repeated along each axis.");
NAUGHT_OP(
    Tensor, repeat_interleave,
    (const Tensor& x, const std::variant<int64_t, Tensor>& repeats,
     std::optional<int64_t> axis = {}, Keyword<std::optional<int64_t>> output_size = {}),
    kPure,
    "x with each slice along `axis`, or each element, repeated: all equally often, or each as "
    "often as `repeats` says. `output_size` must be their sum; it tells a graph the size.");

NAUGHT_OP(Tensor, concat, (const std::vector<Tensor>& x, int64_t axis = 0), kFunction,
          "The tensors joined along an axis that they have. Their dtypes are promoted.");
NAUGHT_ALIAS("cat", concat, kFunction);
NAUGHT_OP(Tensor, stack, (const std::vector<Tensor>& x, int64_t axis = 0), kFunction,
          "The tensors joined along a new axis.");
NAUGHT_OP(std::vector<Tensor>, split,
          (const Tensor& x, const Sections& num_or_sections, int64_t axis = 0), kPure,
          "Copies of consecutive pieces: so many equal ones, or ones of the given sizes.");
NAUGHT_OP(std::vector<Tensor>, chunk, (const Tensor& x, int64_t chunks, int64_t axis = 0), kPure,
          "Copies of `chunks` equal pieces.");
NAUGHT_OP(std::vector<Tensor>, unbind, (const Tensor& input, int64_t axis = 0), kPure | kVariable,
          "A view for each position along `axis`, without that axis.");
NAUGHT_OP(std::vector<Tensor>, unstack,
          (const Tensor& x, int64_t axis = 0, std::optional<int64_t> num = {}), kPure | kVariable,
          "As unbind, but copies. `num` must be the size of the axis.");

}  // namespace naught
