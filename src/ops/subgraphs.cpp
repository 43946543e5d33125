#include "core/compact.h"
#include "core/index.h"
#include "core/map.h"
#include "naught/operators.h"
#include "naught/ops/geometric.h"
#include "naught/ops/manipulation.h"
#include "naught/ops/random.h"
#include "naught/ops/reduction.h"
#include "naught/ops/scan.h"
#include "naught/ops/sorting.h"
#include "naught/ops/unique.h"
#include "ops/edges.h"
#include "ops/rows.h"

// Sampling a graph's neighbourhoods, and numbering their nodes afresh.

namespace naught {
namespace {

/// For each of `total` edges, which node it belongs to, given where the edges of each node end.
Tensor owners(const Tensor& ends, int64_t total) {
  const Tensor closed = scatter_add({total + 1}, {ends}, filled({}, 1, DType::int64, ends.place()));
  return cumsum(narrowed(closed, 0, 0, total));
}

void check_buffer(const std::optional<Tensor>& buffer, std::string_view name) {
  if (buffer) id_vector(*buffer, name);
}

}  // namespace

Subgraph reindex_graph(const Tensor& x, const Tensor& neighbors, const Tensor& count,
                       const std::optional<Tensor>& value_buffer,
                       const std::optional<Tensor>& index_buffer) {
  static constinit const Formula kMiscounts(Domain::kAny,
                                            [](Value least, Value most, Value sum, Value edges) {
                                              return (least < 0) | (most > edges) | (sum != edges);
                                            });
  const Call call;
  const Tensor nodes = id_vector(x, "x");
  const Tensor others = id_vector(neighbors, "neighbors");
  const Tensor counts = convert(id_vector(count, "count"), DType::int64);
  const int64_t edges = others.numel();
  check_same_length("x", nodes.numel(), "count", counts.numel());
  check_buffer(value_buffer, "value_buffer");
  check_buffer(index_buffer, "index_buffer");
  if (holds_anywhere(map(kMiscounts, {min(counts, {}, false, 0), max(counts, {}, false, 0),
                                      sum(counts), edges}))) {
    fail<ValueError>("count must not be negative, and must add up to the {} neighbors", edges);
  }

  const Tensor all = concat({nodes, others});
  const Results found = unique(all, /*return_index=*/true, /*return_inverse=*/true);
  const Tensor is_new = filled(all.shape(), false, DType::boolean, x.place());
  scatter_into(is_new, {found[1]}, filled({}, true, DType::boolean, x.place()));
  const Tensor renumbered = convert(lookup(cumsum(is_new), {found[1]}) - 1, all.dtype());
  return {lookup(renumbered, {narrowed(found[2], 0, nodes.numel(), edges)}),
          lookup(renumbered, {lookup(found[2], {owners(cumsum(counts), edges)})}),
          compress(all, is_new, found[1].numel())};
}

Results sample_neighbors(const Tensor& row, const Tensor& colptr, const Tensor& input_nodes,
                         int64_t sample_size, const std::optional<Tensor>& eids, bool return_eids,
                         const std::optional<Tensor>& perm_buffer) {
  static constinit const Formula kFaulty(Domain::kAny, [](Value start, Value stop, Value edges) {
    return (start < 0) | (stop < start) | (stop > edges);
  });
  // Sorting by this shuffles the edges of each node that has too many, and moves no others.
  static constinit const Formula kLot(Domain::kAny,
                                      [](Value owner, Value degree, Value size, Value draw) {
                                        return owner * 0x1p32 + select(degree > size, draw, 0);
                                      });
  const Call call;
  const Tensor neighbors = id_vector(row, "row");
  if (sample_size < -1) fail<ValueError>("sample_size must be -1 or a count, not {}", sample_size);
  if (return_eids && !eids) fail<ValueError>("return_eids needs eids");
  if (return_eids) {
    check_same_length("row", neighbors.numel(), "eids", id_vector(*eids, "eids").numel());
  }
  check_buffer(perm_buffer, "perm_buffer");

  const auto [all_starts, all_stops] = neighbours(id_vector(colptr, "colptr"), 0);
  const Tensor nodes =
      checked_index(id_vector(input_nodes, "input_nodes"), all_starts.numel(), /*wraps=*/false);
  const Tensor starts = convert(lookup(all_starts, {nodes}), DType::int64);
  const Tensor stops = convert(lookup(all_stops, {nodes}), DType::int64);
  if (holds_anywhere(map(kFaulty, {starts, stops, neighbors.numel()}))) {
    fail<ValueError>("colptr must rise from 0 to at most the {} entries of row", neighbors.numel());
  }
  const Tensor degrees = stops - starts;
  const int64_t total = sum(degrees).item().to_int();
  const Tensor ends = cumsum(degrees);
  const Tensor owner = owners(ends, total);
  Tensor edges = iota(total, row.place()) + lookup(stops - ends, {owner});
  Tensor counts = degrees;
  if (sample_size >= 0) {
    const Tensor draws = randint(0, int64_t{1} << 32, Shape{total}).to(row.place());
    const Tensor order = argsort(map(kLot, {owner, lookup(degrees, {owner}), sample_size, draws}));
    const Tensor places = edges - lookup(starts, {owner});
    edges = lookup(edges, {compress(order, places < sample_size)});
    counts = minimum(degrees, sample_size);
  }
  Results results{lookup(neighbors, {edges}), convert(counts, DType::int32)};
  if (return_eids) results.push_back(lookup(id_vector(*eids, "eids"), {edges}));
  return results;
}

}  // namespace naught
