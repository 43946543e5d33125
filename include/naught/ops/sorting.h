#pragma once

#include "naught/op.h"

// Throughout, NaN counts as largest and equal elements keep their order.

namespace naught {

NAUGHT_OP(Tensor, argsort,
          (const Tensor& x, int64_t axis = -1, bool descending = false, bool stable = false), kPure,
          "The positions that sort x along `axis`. NaN counts as largest. Equal elements keep "
          "their order, which satisfies both values of `stable`.");
NAUGHT_OP(Tensor, sort,
          (const Tensor& x, int64_t axis = -1, bool descending = false, bool stable = false), kPure,
          "x sorted along `axis`, in the order of argsort.");

/// Elements, and their positions along an axis.
using Chosen = std::array<Tensor, 2>;

NAUGHT_OP(
    Chosen, topk,
    (const Tensor& x, int64_t k, std::optional<int64_t> axis = {}, bool largest = true,
     bool sorted = true),
    kPure,
    "The k largest or smallest elements along `axis`, by default the last, and their positions. "
    "They come in the order of argsort, which satisfies both values of `sorted`.");
NAUGHT_OP(Chosen, kthvalue,
          (const Tensor& x, int64_t k, std::optional<int64_t> axis = {}, bool keepdim = false),
          kPure,
          "The k-th smallest element along `axis`, by default the last, and its position. k counts "
          "from 1.");
NAUGHT_OP(Chosen, mode, (const Tensor& x, int64_t axis = -1, bool keepdim = false), kPure,
          "The commonest element along `axis`, or the smallest of several, and its last position.");

NAUGHT_OP(
    Tensor, searchsorted,
    (const Tensor& sorted_sequence, const Tensor& values, bool out_int32 = false,
     bool right = false, Keyword<std::optional<std::string_view>> side = {},
     Keyword<std::optional<Tensor>> sorter = {}),
    kFunction,
    "Where each value would go along the last axis of `sorted_sequence`: before equal elements, or "
    "after them with `right` or side='right'. The sequence is 1-D, or has the leading axes of "
    "`values`. If it is not sorted, `sorter` gives the positions that sort it.");
NAUGHT_OP(Tensor, bucketize,
          (const Tensor& x, const Tensor& sorted_sequence, bool out_int32 = false,
           bool right = false),
          kPure, "searchsorted of x in a 1-D sequence.");

}  // namespace naught
