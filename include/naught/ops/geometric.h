#pragma once

#include "naught/op.h"

// Segments, and messages along the edges of a graph. A row that nothing reaches is 0, whatever the
// fold, and ties in max and min share the gradient.

namespace naught {

NAUGHT_OP(
    Tensor, segment_sum,
    (const Tensor& data, const Tensor& segment_ids, Keyword<std::optional<int64_t>> out_size = {}),
    kGeometric | kIncubate,
    "Row i is the sum of the rows of `data` whose id is i; the ids need not be sorted. There are "
    "`out_size` rows, by default one more than the largest id.");
NAUGHT_OP(Tensor, segment_mean,
          (const Tensor& data, const Tensor& segment_ids,
           Keyword<std::optional<int64_t>> out_size = {}),
          kGeometric | kIncubate, "As segment_sum, with the mean. An empty segment gives 0.");
NAUGHT_OP(
    Tensor, segment_max,
    (const Tensor& data, const Tensor& segment_ids, Keyword<std::optional<int64_t>> out_size = {}),
    kGeometric | kIncubate,
    "As segment_sum, with the largest. An empty segment gives 0, and ties share the gradient.");
NAUGHT_OP(Tensor, segment_min,
          (const Tensor& data, const Tensor& segment_ids,
           Keyword<std::optional<int64_t>> out_size = {}),
          kGeometric | kIncubate, "As segment_max, with the smallest.");

NAUGHT_OP(
    Tensor, send_u_recv,
    (const Tensor& x, const Tensor& src_index, const Tensor& dst_index,
     std::string_view reduce_op = "sum", std::optional<int64_t> out_size = {}),
    kGeometric,
    "Each edge carries its source's row of x to its destination, where `reduce_op` folds what "
    "arrives: "
    "'sum', 'mean', 'max' or 'min', or 0 if nothing does. There are `out_size` rows if that is "
    "positive, and otherwise as many as in x.");
NAUGHT_OP(
    Tensor, send_ue_recv,
    (const Tensor& x, const Tensor& y, const Tensor& src_index, const Tensor& dst_index,
     std::string_view message_op = "add", std::string_view reduce_op = "sum",
     std::optional<int64_t> out_size = {}),
    kGeometric,
    "As send_u_recv, but `message_op` first combines each message with its edge's row of y: 'add', "
    "'sub', 'mul' or 'div'. The two rows are broadcast, and that of a 1-D tensor has one element.");
NAUGHT_OP(Tensor, send_uv,
          (const Tensor& x, const Tensor& y, const Tensor& src_index, const Tensor& dst_index,
           std::string_view message_op = "add"),
          kGeometric,
          "For each edge, its source's row of x combined with its destination's row of y, as in "
          "send_ue_recv.");

/// The new numbers of each edge's source and destination, and the old number of each node.
using Subgraph = std::array<Tensor, 3>;

NAUGHT_OP(Subgraph, reindex_graph,
          (const Tensor& x, const Tensor& neighbors, const Tensor& count,
           const std::optional<Tensor>& value_buffer = {},
           const std::optional<Tensor>& index_buffer = {}),
          kGeometric,
          "Numbers the nodes in x, then their `neighbors`, in order of first appearance; node i "
          "has the next "
          "count[i] neighbours. Returns each edge's new source and destination, and each node's "
          "old number. "
          "The int32 buffers are room that it may use, and it needs none.");
NAUGHT_OP(
    Results, sample_neighbors,
    (const Tensor& row, const Tensor& colptr, const Tensor& input_nodes, int64_t sample_size = -1,
     const std::optional<Tensor>& eids = {}, bool return_eids = false,
     const std::optional<Tensor>& perm_buffer = {}),
    kGeometric,
    "For each input node n, `sample_size` of its neighbours row[colptr[n]:colptr[n + 1]], drawn "
    "without "
    "replacement; all of them if there are no more, or with -1. Returns them, their int32 count "
    "for each "
    "node, and on request their `eids`. `perm_buffer` is room that it may use, and it needs none.");

}  // namespace naught
