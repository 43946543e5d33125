#include "base/element.h"
#include "core/index.h"
#include "core/map.h"
#include "core/routine.h"
#include "device/routines/aggregate.h"
#include "naught/ops/arithmetic.h"
#include "naught/ops/geometric.h"
#include "ops/axes.h"
#include "ops/edges.h"
#include "ops/rows.h"

// Segment operators and message passing. A segment's rows are messages that need no lookup.

namespace naught {
namespace {

constinit const Formula kProduct(Domain::kAny, [](Value a, Value b) { return a * b; });

/// Checked int64 vectors. Without sources, edge e carries row e.
struct Edges {
  Tensor sources;
  Tensor targets;
  int64_t target_count;
};

struct Fold {
  Reducer reducer;
  bool averages = false;
};

Fold parse_fold(std::string_view name) {
  if (name == "sum" || name == "mean") return {Reducer::sum, name == "mean"};
  if (name == "max" || name == "min") return {name == "max" ? Reducer::max : Reducer::min};
  fail<ValueError>("reduce_op must be 'sum', 'mean', 'max' or 'min', not '{}'", name);
}

Tensor combined(std::string_view message_op, const Tensor& a, const Tensor& b) {
  if (message_op == "add") return add(a, b);
  if (message_op == "sub") return subtract(a, b);
  if (message_op == "mul") return multiply(a, b);
  if (message_op == "div") return divide(a, b);
  fail<ValueError>("message_op must be 'add', 'sub', 'mul' or 'div', not '{}'", message_op);
}

/// A vector that broadcasts along the rows of a tensor of this rank.
Tensor down_rows(const Tensor& vector, int rank) {
  return reshaped(vector, vector.shape() + Shape::filled(rank - 1, 1));
}

Shape with_rows(Shape shape, int64_t rows) {
  shape[0] = rows;
  return shape;
}

Tensor rows_at(const Tensor& x, const Tensor& ids) {
  return ids.defined() ? lookup(x, {down_rows(ids, x.ndim())}) : x;
}

/// Whether each of an edge's weights covers one stretch of a row of x.
bool weighs_stretches(const Tensor& weights, const Tensor& x) {
  int axis = 1;
  while (axis < x.ndim() && weights.shape()[axis] == x.shape()[axis]) ++axis;
  return weights.dtype() == x.dtype() && weights.shape().slice(axis, x.ndim()).product() == 1;
}

struct Folded {
  Tensor rows;
  /// How many edges reach each row, if that was learnt on the way.
  Tensor counts{};
};

/// The fold of the rows of x, times the `weights` of a sum if there are any, at the edges' targets.
Folded aggregate(const Tensor& x, const Edges& edges, Reducer reducer, const Tensor& weights = {}) {
  if (reducer != Reducer::sum) require_real(x);
  const bool weighted = weights.defined();
  const Operand factor = weighted ? Operand(weights) : Operand(1);
  const bool recording = is_recording({x, factor});
  const auto fast =
      (reducer == Reducer::sum || !recording) && (!weighted || weighs_stretches(weights, x))
          ? try_routine(routine::Aggregate{reducer},
                        {{with_rows(x.shape(), edges.target_count), x.dtype()},
                         {{edges.target_count}, DType::int64}},
                        {x, edges.targets, edges.sources, weights})
          : std::nullopt;
  if (!fast) {
    Tensor messages = rows_at(x, edges.sources);
    if (weighted) messages = map(kProduct, {messages, weights});
    // One row may take millions of messages.
    const DType dtype = messages.dtype();
    if (reducer == Reducer::sum && is_inexact(dtype)) {
      messages = convert(messages, promote_types(dtype, DType::float64));
    }
    return {convert(scatter_fold(with_rows(messages.shape(), edges.target_count),
                                 {down_rows(edges.targets, x.ndim())}, messages, reducer),
                    dtype)};
  }
  if (!recording) return {fast->front(), fast->back()};
  // The gradient of a sum is the same sum with the edges reversed.
  Node* node =
      record(fast->front(), {x, factor}, [edges, weighted, rows = x.shape()[0]](Backward& step) {
        const Tensor weights = weighted ? step.saved(0) : Tensor();
        if (step.wants(0)) {
          step.give(0, edges.sources.defined()
                           ? aggregate(step.grad(), {edges.targets, edges.sources, rows},
                                       Reducer::sum, weights)
                                 .rows
                           : rows_at(step.grad(), edges.targets));
        }
        if (!step.wants(1)) return;
        const Tensor arrived = rows_at(step.grad(), edges.targets);
        step.give(1,
                  reduce(kProduct, {arrived, rows_at(step.saved(1), edges.sources)},
                         {Reducer::sum, broadcast_axes(weights.shape(), arrived.shape()), true}));
      });
  if (weighted) {
    node->save_input(weights, 1);
    node->save_input(x, 0);
  }
  return {fast->front(), fast->back()};
}

/// Turns what `aggregate` gave into a mean, or clears the identity of an extremum.
Tensor finished(const Folded& folded, const Edges& edges, Fold fold, DType dtype) {
  static constinit const Formula kMean(Domain::kInexact, [](Value total, Raw count) {
    return total / cast(max(count, 1), real(total).type());
  });
  static constinit const Formula kIfReached(
      Domain::kAny, [](Value extremum, Raw count) { return select(count > 0, extremum, 0); });
  if (fold.reducer == Reducer::sum && !fold.averages) return convert(folded.rows, dtype);
  const Tensor counts = folded.counts.defined()
                            ? folded.counts
                            : scatter_add({edges.target_count}, {edges.targets},
                                          filled({}, 1, DType::int64, folded.rows.place()));
  return map(fold.averages ? kMean : kIfReached,
             {folded.rows, down_rows(counts, folded.rows.ndim())},
             fold.averages && !is_inexact(dtype) ? get_default_dtype() : dtype);
}

/// In a dtype that can hold a sum on its way.
Tensor widened(const Tensor& x) {
  return convert(x, promote_types(computed_as(x.dtype()), DType::int32));
}

Tensor deliver(const Tensor& x, const Edges& edges, Fold fold) {
  return finished(aggregate(widened(x), edges, fold.reducer), edges, fold, x.dtype());
}

Tensor segments(const Tensor& data, const Tensor& segment_ids, std::optional<int64_t> out_size,
                Fold fold) {
  require_rank(data, "data", 1);
  const Tensor ids = id_vector(segment_ids, "segment_ids");
  check_same_length("data", data.shape()[0], "segment_ids", ids.numel());
  if (out_size && *out_size < 0) {
    fail<ValueError>("out_size must not be negative, but is {}", *out_size);
  }
  const int64_t count = out_size ? *out_size : size_to_hold(ids);
  return deliver(data, {{}, checked_index(ids, count, /*wraps=*/false), count}, fold);
}

Edges edges_of(const Tensor& x, const Tensor& src_index, const Tensor& dst_index,
               std::optional<int64_t> target_count) {
  require_rank(x, "x", 1);
  const Tensor sources = id_vector(src_index, "src_index");
  const Tensor targets = id_vector(dst_index, "dst_index");
  check_same_length("src_index", sources.numel(), "dst_index", targets.numel());
  const int64_t count = target_count.value_or(x.shape()[0]);
  return {checked_index(sources, x.shape()[0], /*wraps=*/false),
          checked_index(targets, count, /*wraps=*/false), count};
}

std::optional<int64_t> if_positive(std::optional<int64_t> size) {
  return size > 0 ? size : std::nullopt;
}

/// x and y at one rank, so that their rows broadcast.
std::pair<Tensor, Tensor> aligned(const Tensor& x, const Tensor& y) {
  if (promote_types(x.dtype(), y.dtype()) == DType::boolean) {
    fail<TypeError>("bool is not supported");
  }
  const int rank = std::max({x.ndim(), y.ndim(), 2});
  const auto padded = [&](const Tensor& each) {
    Shape shape = each.shape();
    while (shape.rank() < rank) shape.insert(1, 1);
    return reshaped(each, shape);
  };
  std::pair both{padded(x), padded(y)};
  Shape row = both.first.shape().slice(1, rank);
  if (!broadcast_into(row, both.second.shape().slice(1, rank))) {
    fail<ValueError>("the rows of x and y must broadcast, but their shapes are {} and {}",
                     x.shape(), y.shape());
  }
  return both;
}

}  // namespace

Tensor segment_sum(const Tensor& data, const Tensor& segment_ids, std::optional<int64_t> out_size) {
  const Call call;
  return segments(data, segment_ids, out_size, {Reducer::sum});
}

Tensor segment_mean(const Tensor& data, const Tensor& segment_ids,
                    std::optional<int64_t> out_size) {
  const Call call;
  return segments(data, segment_ids, out_size, {Reducer::sum, /*averages=*/true});
}

Tensor segment_max(const Tensor& data, const Tensor& segment_ids, std::optional<int64_t> out_size) {
  const Call call;
  return segments(data, segment_ids, out_size, {Reducer::max});
}

Tensor segment_min(const Tensor& data, const Tensor& segment_ids, std::optional<int64_t> out_size) {
  const Call call;
  return segments(data, segment_ids, out_size, {Reducer::min});
}

Tensor send_u_recv(const Tensor& x, const Tensor& src_index, const Tensor& dst_index,
                   std::string_view reduce_op, std::optional<int64_t> out_size) {
  const Call call;
  return deliver(x, edges_of(x, src_index, dst_index, if_positive(out_size)),
                 parse_fold(reduce_op));
}

Tensor send_ue_recv(const Tensor& x, const Tensor& y, const Tensor& src_index,
                    const Tensor& dst_index, std::string_view message_op,
                    std::string_view reduce_op, std::optional<int64_t> out_size) {
  const Call call;
  const Fold fold = parse_fold(reduce_op);
  const Edges edges = edges_of(x, src_index, dst_index, if_positive(out_size));
  const Edges arrivals{{}, edges.targets, edges.target_count};
  require_rank(y, "y", 1);
  check_same_length("y", y.shape()[0], "src_index", edges.sources.numel());
  const auto [nodes, links] = aligned(x, y);
  // In these two cases a sum needs no tensor of all the messages.
  const DType dtype = promote_types(x.dtype(), y.dtype());
  const bool sums = fold.reducer == Reducer::sum && is_inexact(dtype);
  if (sums && message_op == "mul") {
    return finished(aggregate(widened(nodes), edges, Reducer::sum, widened(links)), edges, fold,
                    dtype);
  }
  if (sums && (message_op == "add" || message_op == "sub")) {
    const auto [total, counts] = aggregate(widened(nodes), edges, Reducer::sum);
    const Tensor links_total = aggregate(widened(links), arrivals, Reducer::sum).rows;
    return finished({combined(message_op, total, links_total), counts}, edges, fold, dtype);
  }
  const Tensor messages =
      combined(message_op, rows_at(widened(nodes), edges.sources), widened(links));
  return finished(aggregate(messages, arrivals, fold.reducer), edges, fold,
                  message_op == "div" && !is_inexact(dtype) ? messages.dtype() : dtype);
}

Tensor send_uv(const Tensor& x, const Tensor& y, const Tensor& src_index, const Tensor& dst_index,
               std::string_view message_op) {
  const Call call;
  require_rank(y, "y", 1);
  const Edges edges = edges_of(x, src_index, dst_index, y.shape()[0]);
  const auto [senders, receivers] = aligned(x, y);
  return combined(message_op, rows_at(senders, edges.sources), rows_at(receivers, edges.targets));
}

}  // namespace naught
