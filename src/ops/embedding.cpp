#include "naught/ops/embedding.h"

#include <cmath>

#include "base/element.h"
#include "core/index.h"
#include "core/leaf.h"
#include "core/map.h"
#include "core/views.h"
#include "naught/ops/reduction.h"
#include "naught/ops/selection.h"
#include "naught/selected_rows.h"
#include "ops/axes.h"
#include "ops/positions.h"
#include "ops/shared_formulas.h"

namespace naught {
namespace {

constexpr int64_t kNoPadding = -1;

Tensor without_padding(const Tensor& rows, const Tensor& ids, int64_t padding) {
  if (padding == kNoPadding) return rows;
  return masked_fill(rows, map(kSamePosition, {ids, padding}), 0);
}

Tensor row_norms(const Tensor& rows, double p) {
  static constinit const Formula kMagnitude(Domain::kInexact, [](Value x) { return abs(x); });
  static constinit const Formula kPower(Domain::kInexact,
                                        [](Value x, Value p) { return pow(abs(x), real(p)); });
  const Tensor wide = convert(rows, computed_as(rows.dtype()));
  Reduction along{.axes = AxisSet().set(rows.ndim() - 1), .keepdim = true};
  if (!std::isinf(p)) return map(kPower, {reduce(kPower, {wide, p}, along), 1 / p});
  along.reducer = Reducer::max;
  return reduce(kMagnitude, {wide}, along);
}

/// Repeated ids write the same row again.
void limit_norms(const Tensor& weight, const Tensor& ids, double limit, double p) {
  static constinit const Formula kLimited(Domain::kInexact, [](Value x, Raw norm, Value limit) {
    return select(norm > real(limit), x * (real(limit) / (norm + 1e-7)), x);
  });
  if (!(limit > 0 && p > 0)) {
    fail<ValueError>("max_norm and norm_type must be positive, not {} and {}", limit, p);
  }
  if (!is_inexact(weight.dtype())) {
    fail<TypeError>("max_norm needs a floating weight, not {}", weight.dtype());
  }
  const NoGrad no_grad;
  const Tensor rows = lookup(weight, {ids});
  scatter_into(weight, {ids}, map(kLimited, {rows, row_norms(rows, p), limit}, weight.dtype()));
}

/// What the backward pass of an embedding needs. The ids have a last axis of size 1.
struct EmbeddingGradient {
  Tensor ids;
  Shape shape;
  int64_t padding;
  bool sparse;
  bool by_frequency;

  void operator()(Backward& step) const {
    const Tensor rows = by_frequency ? shared_out(step.grad()) : step.grad();
    // A gradient that is differentiated again goes through operators, which need it dense.
    step.give(0, sparse && !is_grad_enabled() ? as_sparse(rows) : as_dense(rows));
  }

  Tensor shared_out(const Tensor& rows) const {
    static constinit const Formula kShare(Domain::kInexact,
                                          [](Value row, Raw count) { return row / count; });
    const Tensor counts = scatter_add({shape[0]}, {ids}, filled({}, 1, DType::int64, ids.place()));
    return map(kShare, {rows, lookup(counts, {ids})});
  }

  Tensor as_sparse(const Tensor& rows) const {
    // A copy, since the caller may still write to the seed.
    const Tensor values = exclusive(without_padding(rows, ids, padding));
    return SelectedRows(reshaped(ids, {ids.numel()}), reshaped(values, {ids.numel(), shape[1]}),
                        shape[0]);
  }

  Tensor as_dense(const Tensor& rows) const {
    Tensor total = scatter_add(shape, {ids}, rows);
    if (padding != kNoPadding) map_into(narrowed(total, 0, padding, 1), kIdentity, {0});
    return total;
  }
};

}  // namespace

Tensor embedding(const Tensor& x, const Tensor& weight, std::optional<int64_t> padding_idx,
                 std::optional<double> max_norm, double norm_type, bool sparse,
                 bool scale_grad_by_freq) {
  const Call call;
  if (weight.ndim() != 2) {
    fail<ValueError>("weight must be a matrix, not of shape {}", weight.shape());
  }
  const int64_t height = weight.shape()[0];
  if (padding_idx && (*padding_idx < -height || *padding_idx >= height)) {
    fail<ValueError>("padding_idx {} is out of range for {} rows", *padding_idx, height);
  }
  const int64_t padding = padding_idx ? (*padding_idx + height) % height : kNoPadding;
  const auto checked_ids = [&] {
    return unsqueezed(checked_index(x, height, /*wraps=*/false), x.ndim());
  };
  if (max_norm.value_or(0) != 0) limit_norms(weight, checked_ids(), *max_norm, norm_type);

  const auto fast =
      try_take({.wraps = false, .blank = padding}, weight, x, x.shape() + Shape{weight.shape()[1]});
  if (fast && !is_recording({weight})) return *fast;
  const Tensor ids = checked_ids();
  Tensor rows = fast ? *fast : without_padding(lookup(weight.detach(), {ids}), ids, padding);
  record(rows, {weight},
         EmbeddingGradient{ids, weight.shape(), padding, sparse, scale_grad_by_freq});
  return rows;
}

Tensor shard_index(const Tensor& input, int64_t index_num, int64_t nshards, int64_t shard_id,
                   int64_t ignore_value) {
  static constinit const Formula kLocal(
      Domain::kAny, [](Value id, Value first, Value size, Value ignored) {
        return select((id >= first) & (id - first < size), id - first, ignored);
      });
  const Call call;
  if (index_num <= 0) fail<ValueError>("index_num must be positive, not {}", index_num);
  if (shard_id < 0 || shard_id >= nshards) {
    fail<ValueError>("shard_id must be one of the {} shards, not {}", nshards, shard_id);
  }
  const int64_t size = (index_num - 1) / nshards + 1;
  const Tensor ids = checked_index(input, index_num, /*wraps=*/false);
  return map(kLocal, {ids, std::min(shard_id, index_num / size + 1) * size, size, ignore_value},
             input.dtype());
}

Tensor sequence_mask(const Tensor& x, std::optional<int64_t> maxlen, DType dtype) {
  static constinit const Formula kWithin(Domain::kAny,
                                         [](Raw at, Raw length) { return at < length; });
  const Call call;
  if (is_complex(x.dtype())) fail<TypeError>("the lengths must be real, not {}", x.dtype());
  const int64_t width = maxlen.value_or(-1) >= 0
                            ? *maxlen
                            : max(convert(x, DType::int64), {}, false, 0).item().to_int();
  return map(kWithin, {iota(width, x.place()), unsqueezed(x.detach(), x.ndim())}, dtype);
}

}  // namespace naught
