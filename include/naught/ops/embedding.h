#pragma once

#include "naught/op.h"

// Operators on ids and lengths.

namespace naught {

NAUGHT_OP(Tensor, embedding,
          (const Tensor& x, const Tensor& weight, std::optional<int64_t> padding_idx = {},
           std::optional<double> max_norm = {}, double norm_type = 2.0, bool sparse = false,
           bool scale_grad_by_freq = false),
          kFunctional,
          "The rows of `weight` that the ids in x name; zeros for `padding_idx`, whose row gets no "
          "gradient. Rows whose norm exceeds `max_norm` are first scaled down to it, in `weight` "
          "itself. With `sparse`, a leaf's gradient is a SelectedRows. `scale_grad_by_freq` "
          "divides each row's gradient by the number of its ids in x.");
NAUGHT_OP(Tensor, shard_index,
          (const Tensor& input, int64_t index_num, int64_t nshards, int64_t shard_id,
           int64_t ignore_value = -1),
          kPure,
          "With the ids below `index_num` cut into `nshards` equal ranges, each id's position in "
          "range `shard_id`, or `ignore_value` if it lies in another.");
NAUGHT_OP(Tensor, sequence_mask,
          (const Tensor& x, std::optional<int64_t> maxlen = {}, DType dtype = DType::int64),
          kFunctional,
          "For each length in x, a row that starts with so many ones. Rows are `maxlen` long, or "
          "else as long as the longest.");

}  // namespace naught
