#include "device/routines/pdist.h"
#include "base/element.h"
#include "base/fail.h"
#include "core/compact.h"
#include "core/leaf.h"
#include "core/map.h"
#include "core/routine.h"
#include "core/views.h"
#include "naught/ops/linalg.h"
#include "ops/p_norm.h"

namespace naught {
namespace {

/// The composite works on a band of rows at a time, to keep its memory below the result's.
struct Band {
  int64_t first_row;
  int64_t rows;
  int64_t first_pair;
  int64_t pairs;

  /// Takes the band against all the rows from its first on, and keeps the upper triangle.
  Tensor distances_in(const Tensor& x, double p) const {
    static constinit const Formula kBefore(Domain::kAny, [](Value i, Value j) { return i < j; });
    const int64_t later = x.shape()[0] - first_row;
    const Tensor all =
        norm_of_gap(unsqueezed(narrowed(x, 0, first_row, rows), 1),
                    narrowed(x, 0, first_row, later), p, AxisSet().set(2), true, x.dtype());
    const Tensor positions = unsqueezed(iota(later, x.place()), 1);
    return compress(all, map(kBefore, {unsqueezed(narrowed(positions, 0, 0, rows), 1), positions}),
                    pairs);
  }
};

std::vector<Band> bands_of(const Tensor& x) {
  constexpr int64_t kBands = 64;
  // Smaller bands than this are not worth their launches.
  const int64_t least = x.place() == Place() ? 1 << 14 : 1 << 23;
  const int64_t n = x.shape()[0];
  const int64_t height = std::max(ceil_div(n, kBands), ceil_div(least, n + 1));
  std::vector<Band> bands;
  int64_t row = 0;
  int64_t pair = 0;
  do {
    const int64_t rows = std::min(height, n - row);
    bands.push_back({row, rows, pair, rows * (2 * (n - row) - rows - 1) / 2});
    row += rows;
    pair += bands.back().pairs;
  } while (row < n);
  return bands;
}

Tensor pairwise_distances(const Tensor& x, double p, int64_t pairs) {
  if (auto fast = try_routine(routine::Pdist{p}, {{{pairs}, x.dtype()}}, {x})) return fast->front();
  const NoGrad no_grad;
  const std::vector<Band> bands = bands_of(x);
  if (bands.size() == 1) return bands[0].distances_in(x, p);
  Tensor result = make_tensor(array_of(x).backend(), Shape{pairs}, x.dtype());
  for (const Band& band : bands) {
    map_into(narrowed(result, 0, band.first_pair, band.pairs), kIdentity,
             {band.distances_in(x, p)});
  }
  return result;
}

Tensor pairwise_gradient(const Tensor& gradient, const Tensor& result, const Tensor& x, double p) {
  if (!is_grad_enabled()) {
    auto fast =
        try_routine(routine::PdistBackward{p}, {{x.shape(), x.dtype()}}, {gradient, result, x});
    if (fast) return fast->front();
  }
  Tensor total;
  for (const Band& band : bands_of(x)) {
    const auto composite = [&](const std::vector<Tensor>& inputs) {
      return band.distances_in(inputs[0], p);
    };
    const Tensor share = narrowed(gradient, 0, band.first_pair, band.pairs);
    accumulate(total, recomputed_gradients(composite, {x}, share)[0]);
  }
  return total;
}

}  // namespace

Tensor pdist(const Tensor& x, double p) {
  const Call call;
  if (x.ndim() != 2) fail<ValueError>("x must have 2 axes, not shape {}", x.shape());
  if (!is_floating(x.dtype())) fail<TypeError>("x must be floating, not {}", x.dtype());
  if (!(p >= 0)) fail<ValueError>("p must be from 0 to inf, not {}", p);
  const int64_t n = x.shape()[0];
  const int64_t pairs = (checked_count({n, n}) - n) / 2;
  const Tensor points = convert(x, computed_as(x.dtype()));
  const Tensor result = pairwise_distances(points, p, pairs);
  Node* node = record(result, {points}, [p](Backward& step) {
    step.give(0, pairwise_gradient(step.grad(), step.saved(1), step.saved(0), p));
  });
  if (node != nullptr) {
    node->save_input(points, 0);
    node->save_output(result);
  }
  return convert(result, x.dtype());
}

}  // namespace naught
