#pragma once

#include "naught/op.h"

// Tables made from vectors.

namespace naught {

NAUGHT_OP(std::vector<Tensor>, meshgrid,
          (const Rest<std::vector<Tensor>>& args, std::optional<std::string_view> indexing = {}),
          kFunction,
          "Each vector, along an axis of its own and repeated along those of the others. Indexing "
          "'ij' keeps the axes in order, and 'xy' exchanges the first two.");
NAUGHT_OP(Tensor, cartesian_prod, (const std::vector<Tensor>& x), kFunction,
          "A row for each way to take one element from each vector. One vector stays as it is.");
NAUGHT_OP(Tensor, combinations, (const Tensor& x, int64_t r = 2, bool with_replacement = false),
          kPure,
          "A row for each way to take r elements of a vector in order, as itertools lists them. "
          "With r = 0 the shape is [0].");
NAUGHT_OP(Tensor, vander, (const Tensor& x, std::optional<int64_t> n = {}, bool increasing = false),
          kPure,
          "A row for each element of a vector, with its powers from n - 1 down to 0, or up.");

}  // namespace naught
