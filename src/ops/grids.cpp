#include "naught/ops/grids.h"

#include "core/index.h"
#include "core/map.h"
#include "core/scan.h"
#include "core/views.h"
#include "naught/ops/manipulation.h"
#include "ops/axes.h"
#include "ops/positions.h"

namespace naught {
namespace {

/// Views of the vectors, each along its own axis of their common shape.
std::vector<Tensor> grid_views(std::vector<Tensor> vectors) {
  Shape shape;
  for (const Tensor& vector : vectors) shape.push_back(vector.numel());
  checked_count(shape);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const Shape own = Shape{shape[axis]} + Shape::filled(shape.rank() - axis - 1, 1);
    vectors[axis] = broadcast(reshaped(vectors[axis], own), shape);
  }
  return vectors;
}

/// The sequences of some length that never fall: each continues a shorter one with a last value.
struct Level {
  Tensor parents;
  Tensor last;
};

/// The levels up to `length`, over the values below `count`. None is larger than the next.
std::vector<Level> rising_sequences(int64_t count, int64_t length, Place place) {
  static constinit const Formula kDifference(Domain::kAny, [](Value a, Value b) { return a - b; });
  static constinit const Formula kValue(
      Domain::kAny, [](Value at, Value end, Value count) { return count - (end - at); });
  std::vector<Level> levels{{{}, iota(count, place)}};
  for (int64_t total = count; std::ssize(levels) < length;) {
    const int64_t known = std::ssize(levels);
    total = checked_count({total, count + known}) / (known + 1);
    const Tensor children = map(kDifference, {count, levels.back().last});
    const Tensor parents = run_owners(children, total);
    const Tensor ends = lookup(scan({}, children, 0), {parents});
    levels.push_back({parents, map(kValue, {iota(total, place), ends, count})});
  }
  return levels;
}

}  // namespace

std::vector<Tensor> meshgrid(const std::vector<Tensor>& args,
                             std::optional<std::string_view> indexing) {
  const Call call;
  if (indexing && indexing != "ij" && indexing != "xy") {
    fail<ValueError>("indexing must be 'ij' or 'xy', not '{}'", *indexing);
  }
  for (const Tensor& vector : args) {
    if (vector.ndim() > 0) require_vector(vector, "each argument");
  }
  const bool exchanges = indexing == "xy" && args.size() > 1;
  std::vector<Tensor> grids = grid_views(args);
  for (Tensor& grid : grids) grid = copy(exchanges ? swapped(grid, 0, 1) : grid, grid.dtype());
  return grids;
}

Tensor cartesian_prod(const std::vector<Tensor>& x) {
  const Call call;
  for (const Tensor& vector : x) require_vector(vector, "each of x");
  return x.size() == 1 ? x[0] : flatten(stack(grid_views(x), -1), 0, -2);
}

// Adding 0, 1, 2 ... to a sequence that never falls gives one that always rises.
Tensor combinations(const Tensor& x, int64_t r, bool with_replacement) {
  const Call call;
  require_vector(x, "x");
  if (r < 0 || r > kMaxPieces) fail<ValueError>("r must be from 0 to {}, not {}", kMaxPieces, r);
  if (r == 0) return copy(narrowed(x, 0, 0, 0), x.dtype());
  const int64_t rise = with_replacement ? 0 : 1;
  const std::vector<Level> levels =
      rising_sequences(std::max<int64_t>(x.numel() - rise * (r - 1), 0), r, x.place());
  std::vector<Tensor> columns(r);
  Tensor rows = iota(levels.back().last.numel(), x.place());
  for (int64_t column = r - 1; column >= 0; --column) {
    columns[column] = map(kSum, {lookup(levels[column].last, {rows}), rise * column});
    if (column > 0) rows = lookup(levels[column].parents, {rows});
  }
  return lookup(x, {stack(columns, 1)});
}

Tensor vander(const Tensor& x, std::optional<int64_t> n, bool increasing) {
  static constinit const Formula kFactor(
      Domain::kNumeric, [](Raw power, Value base) { return select(power == 0, 1, base); });
  const Call call;
  require_vector(x, "x");
  if (n.value_or(0) < 0) fail<ValueError>("n must not be negative, but is {}", *n);
  const Tensor factors = map(kFactor, {iota(n.value_or(x.numel()), x.place()), unsqueezed(x, 1)});
  const Tensor powers = scan(factors, {}, 1);
  return increasing ? powers : flip(powers, 1);
}

}  // namespace naught
