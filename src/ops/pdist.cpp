#include <cmath>

#include "base/element.h"
#include "base/fail.h"
#include "core/compact.h"
#include "core/map.h"
#include "core/routine.h"
#include "core/views.h"
#include "naught/ops/linalg.h"

namespace naught {
namespace {

constinit const Formula kDiffers(Domain::kAny, [](Value a, Value b) { return sign(abs(a - b)); });
constinit const Formula kGap(Domain::kAny, [](Value a, Value b) { return abs(a - b); });
constinit const Formula kSquaredGap(Domain::kAny,
                                    [](Value a, Value b) { return (a - b) * (a - b); });
constinit const Formula kAtLeastZero(Domain::kAny, [](Value x) { return select(x < 0, 0, x); });
// Between equal points the norm has no slope, and 0 is the smallest subgradient.
constinit const Formula kSquareRoot(Domain::kAny,
                                    [](Value s) { return select(s == 0, 0, sqrt(s)); });
// Other powers are taken of gaps scaled by the largest, as they overflow easily.
constinit const Formula kScaledPower(Domain::kAny, [](Value a, Value b, Value largest, Value p) {
  const Value gap = abs(a - b);
  return select(gap == 0, 0, pow(gap / largest, p));
});
constinit const Formula kScaledRoot(Domain::kAny, [](Value total, Value largest, Value p) {
  return select((largest > 0) & is_finite(largest), largest * pow(total, 1 / p), largest);
});

/// The norms of a - b along the last of three axes, which are never stored.
Tensor distances(const Tensor& a, const Tensor& b, double p) {
  const Reduction sum{Reducer::sum, AxisSet().set(2), true};
  const auto largest = [&](const Tensor& x, const Tensor& y) {
    return map(kAtLeastZero, {reduce(kGap, {x, y}, {Reducer::max, sum.axes, true})});
  };
  if (p == 0 || p == 1) return reduce(p == 0 ? kDiffers : kGap, {a, b}, sum);
  if (p == 2) return map(kSquareRoot, {reduce(kSquaredGap, {a, b}, sum)});
  if (std::isinf(p)) return largest(a, b);
  const Tensor scale = largest(a.detach(), b.detach());
  return map(kScaledRoot, {reduce(kScaledPower, {a, b, scale, p}, sum), scale, p});
}

/// Takes a band of rows at a time against all the later ones, and keeps the upper triangle.
Tensor pairwise_distances(const Tensor& x, double p) {
  static constinit const Formula kBefore(Domain::kAny, [](Value i, Value j) { return i < j; });
  constexpr int64_t kBands = 8;
  constexpr int64_t kFewestRows = 256;
  const int64_t n = x.shape()[0];
  const int64_t band = std::max(ceil_div(n, kBands), kFewestRows);
  std::vector<Tensor> parts;
  int64_t first = 0;
  do {
    const int64_t rows = std::min(band, n - first);
    const Tensor all =
        distances(unsqueezed(narrowed(x, 0, first, rows), 1), narrowed(x, 0, first, n - first), p);
    const Tensor upper =
        map(kBefore, {unsqueezed(iota(rows, x.place()), 1), iota(n - first, x.place())});
    parts.push_back(compress(all, unsqueezed(upper, 2)));
    first += rows;
  } while (first < n);
  return parts.size() == 1 ? parts[0] : joined(parts, 0);
}

constexpr Accelerated kPdist{pairwise_distances, Routine::pdist, Routine::pdist_backward};

}  // namespace

Tensor pdist(const Tensor& x, double p) {
  const Call call;
  if (x.ndim() != 2) fail<ValueError>("x must have 2 axes, not shape {}", x.shape());
  if (!is_floating(x.dtype())) fail<TypeError>("x must be floating, not {}", x.dtype());
  if (!(p >= 0)) fail<ValueError>("p must be from 0 to inf, not {}", p);
  const int64_t n = x.shape()[0];
  const int64_t pairs = (checked_count({n, n}) - n) / 2;
  return convert(kPdist(convert(x, computed_as(x.dtype())), p, {pairs}), x.dtype());
}

}  // namespace naught
