#pragma once

#include "naught/op.h"

namespace naught {

NAUGHT_OP(
    Results, unique,
    (const Tensor& x, bool return_index = false, bool return_inverse = false,
     bool return_counts = false, std::optional<int64_t> axis = {}, DType dtype = DType::int64,
     bool sorted = true),
    kPure,
    "The distinct elements of the flattened x, or its distinct slices along `axis`. They are "
    "sorted, "
    "which satisfies both values of `sorted`, and no NaN equals another. On request, also the "
    "first "
    "position of each, which of them each element is, and how often each occurs, all in `dtype`.");
NAUGHT_OP(Results, unique_consecutive,
          (const Tensor& x, bool return_inverse = false, bool return_counts = false,
           std::optional<int64_t> axis = {}, DType dtype = DType::int64),
          kPure, "As unique, but it only merges neighbours, and keeps their order.");

}  // namespace naught
