#include "naught/ops/unique.h"

#include "base/fail.h"
#include "core/compact.h"
#include "core/index.h"
#include "core/map.h"
#include "core/scan.h"
#include "core/views.h"
#include "naught/ops/scan.h"
#include "naught/ops/selection.h"
#include "naught/ops/sorting.h"
#include "ops/rows.h"

namespace naught {
namespace {

constinit const Formula kDiffer(Domain::kAny, [](Value a, Value b) { return a != b; });

/// Marks the columns of a matrix that start a run of equal ones, or else such elements of each row.
Tensor run_starts(const Tensor& matrix, bool whole_columns) {
  const auto [earlier, later] = neighbours(matrix, 1);
  const Tensor changes = whole_columns
                             ? reduce(kDiffer, {earlier, later}, {Reducer::max, AxisSet(1), true})
                             : map(kDiffer, {earlier, later});
  const Shape first{changes.shape()[0], matrix.shape()[1] - changes.shape()[1]};
  return joined({filled(first, true, DType::boolean, matrix.place()), changes}, 1);
}

/// The number of the run that each element is in.
Tensor run_numbers(const Tensor& starts) { return map(kSum, {cumsum(starts, -1), -1}); }

/// Undoes the `order` that each row was put in.
Tensor unsorted(const Tensor& rows, const Tensor& order) {
  Tensor result = make_tensor(array_of(rows).backend(), rows.shape(), rows.dtype());
  scatter_into(result, {unsqueezed(iota(rows.shape()[0], rows.place()), 1), order}, rows);
  return result;
}

/// For each element, how many distinct smaller ones its row has.
Tensor dense_ranks(const Tensor& matrix) {
  const Tensor order = sorted_positions(matrix, /*descending=*/false);
  return unsorted(run_numbers(run_starts(Rows(matrix, 1).pick(order), false)), order);
}

/// A row of keys that order the columns as words are. Each round ranks the rows and merges them in
/// pairs, so there are few rounds however long the words.
Tensor column_keys(Tensor matrix) {
  static constinit const Formula kTwoDigits(
      Domain::kAny, [](Value high, Value low, Value base) { return high * base + low; });
  while (matrix.shape()[0] > 1) {
    const Tensor ranks = dense_ranks(matrix);
    const int64_t pairs = ranks.shape()[0] / 2;
    const auto alternate = [&](int64_t first) {
      return sliced(ranks, std::array{Cut{Cut::kRange, first, pairs, 2}});
    };
    matrix = joined({map(kTwoDigits, {alternate(0), alternate(1), ranks.shape()[1]}),
                     narrowed(ranks, 0, 2 * pairs, ranks.shape()[0] % 2)},
                    0);
  }
  return reduce(kIdentity, {matrix}, {Reducer::sum, AxisSet(1), true});
}

/// The things that are compared, as the columns of a matrix.
struct Items {
  Items(const Tensor& input, std::optional<int64_t> axis)
      : x(axis && input.ndim() > 0 ? input : reshaped(input, {input.numel()})),
        along(normalize_axis(axis.value_or(0), input.ndim())),
        columns(Rows(x.detach(), along).matrix()) {}

  Tensor x;
  int along;
  Tensor columns;
};

/// The runs that a row of `starts` marks.
struct Runs {
  explicit Runs(const Tensor& starts)
      : length(starts.numel()),
        firsts(compress(unsqueezed(iota(length, starts.place()), 0), starts)) {}

  Tensor counts() const {
    return diff(firsts, 1, 0, {}, filled({1}, length, DType::int64, firsts.place()));
  }

  int64_t length;
  Tensor firsts;
};

Tensor flat(const Tensor& row, DType dtype) { return reshaped(convert(row, dtype), {row.numel()}); }

}  // namespace

Results unique(const Tensor& x, bool return_index, bool return_inverse, bool return_counts,
               std::optional<int64_t> axis, DType dtype, bool /*sorted*/) {
  const Call call;
  check_position_dtype(dtype);
  const Items items(x, axis);
  // Sorting the values alone is several times faster.
  if (items.x.ndim() == 1 && !return_index && !return_inverse && !is_recording({x})) {
    return unique_consecutive(sort(items.x), false, return_counts, {}, dtype);
  }
  const Tensor keys = column_keys(comparable(items.columns));
  const Tensor order = sorted_positions(keys, /*descending=*/false);
  const Tensor starts = run_starts(Rows(keys, 1).pick(order), false);
  const Runs runs(starts);
  const Tensor firsts = lookup(flat(order, DType::int64), {runs.firsts});
  Results results{index_select(items.x, firsts, items.along)};
  if (return_index) results.push_back(convert(firsts, dtype));
  if (return_inverse) results.push_back(flat(unsorted(run_numbers(starts), order), dtype));
  if (return_counts) results.push_back(convert(runs.counts(), dtype));
  return results;
}

Results unique_consecutive(const Tensor& x, bool return_inverse, bool return_counts,
                           std::optional<int64_t> axis, DType dtype) {
  const Call call;
  check_position_dtype(dtype);
  const Items items(x, axis);
  const Tensor starts = run_starts(items.columns, items.x.ndim() > 1);
  if (items.x.ndim() == 1 && !return_inverse && !return_counts) {
    return {compress(unsqueezed(items.x, 0), starts)};
  }
  const Runs runs(starts);
  Results results{index_select(items.x, runs.firsts, items.along)};
  if (return_inverse) results.push_back(flat(run_numbers(starts), dtype));
  if (return_counts) results.push_back(convert(runs.counts(), dtype));
  return results;
}

}  // namespace naught
