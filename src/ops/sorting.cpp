#include "naught/ops/sorting.h"

#include "base/fail.h"
#include "core/map.h"
#include "core/routine.h"
#include "core/scan.h"
#include "core/views.h"
#include "device/routines/ordering.h"
#include "naught/ops/reduction.h"
#include "naught/ops/selection.h"
#include "ops/axes.h"
#include "ops/rows.h"

namespace naught {
namespace {

void check_k(int64_t k, int64_t least, const Tensor& x, const Rows& rows) {
  if (k >= least && k <= rows.length()) return;
  fail<ValueError>("k must be at least {} and at most the axis's size, {} in shape {}, but is {}",
                   least, rows.length(), x.shape(), k);
}

Chosen chosen_from(const Rows& rows, const Tensor& positions, bool keepdim) {
  return {rows.collapsed(rows.pick(positions), keepdim), rows.collapsed(positions, keepdim)};
}

/// For each row of `values`, how many elements of that row of `sequences` come before each.
Tensor bisect(const Tensor& sequences, const Tensor& values, bool right) {
  static constinit const Formula kProbe(Domain::kAny, [](Value found, Value step, Value length) {
    return min(found + step, length) - 1;
  });
  static constinit const Formula kAdvance(
      Domain::kAny, [](Value element, Value value, Raw right, Raw probe, Raw found) {
        const Value before = select(right, (element <= value) | is_nan(value),
                                    (element < value) | (is_nan(value) & ~is_nan(element)));
        return select(before, probe + 1, found);
      });
  auto fast = try_routine(routine::SearchSorted{right}, {{values.shape(), DType::int64}},
                          {sequences, values});
  if (fast) return fast->front();
  const Rows rows(sequences, 1);
  Tensor found = filled(values.shape(), 0, DType::int64, values.place());
  for (uint64_t step = std::bit_floor<uint64_t>(rows.length()); step > 0; step /= 2) {
    const Tensor probe = map(kProbe, {found, step, rows.length()});
    found = map(kAdvance, {rows.pick(probe), values, right, probe, found}, DType::int64);
  }
  return found;
}

}  // namespace

Tensor argsort(const Tensor& x, int64_t axis, bool descending, bool /*stable*/) {
  const Call call;
  const Rows rows(comparable(x), axis);
  return rows.restored(sorted_positions(rows.matrix(), descending));
}

Tensor sort(const Tensor& x, int64_t axis, bool descending, bool /*stable*/) {
  const Call call;
  const Rows rows(x, axis);
  const Tensor keys = comparable(rows.matrix());
  if (!is_recording({x})) {
    const auto fast =
        try_routine(routine::SortedValues{descending}, {{keys.shape(), keys.dtype()}}, {keys});
    if (fast) return rows.restored(convert(fast->front(), x.dtype()));
  }
  return rows.restored(rows.pick(sorted_positions(keys, descending)));
}

Chosen topk(const Tensor& x, int64_t k, std::optional<int64_t> axis, bool largest,
            bool /*sorted*/) {
  const Call call;
  const Rows rows(x, axis.value_or(-1));
  const Tensor keys = comparable(rows.matrix());
  check_k(k, x.ndim() == 0 ? 1 : 0, x, rows);
  const Shape shape{rows.count(), k};
  const auto fast =
      try_routine(routine::TopK{largest}, {{shape, keys.dtype()}, {shape, DType::int64}}, {keys});
  const Tensor positions = fast ? fast->back() : narrowed(sorted_positions(keys, largest), 1, 0, k);
  const Tensor values =
      fast && !is_recording({x}) ? convert(fast->front(), x.dtype()) : rows.pick(positions);
  return {rows.restored(values), rows.restored(positions)};
}

Chosen kthvalue(const Tensor& x, int64_t k, std::optional<int64_t> axis, bool keepdim) {
  const Call call;
  require_real(x);
  const Rows rows(x, axis.value_or(-1));
  check_k(k, 1, x, rows);
  const Tensor ranks = filled({rows.count(), 1}, k - 1, DType::int64, x.place());
  return chosen_from(rows, ranked_positions(rows, ranks), keepdim);
}

Chosen mode(const Tensor& x, int64_t axis, bool keepdim) {
  static constinit const Formula kSame(Domain::kAny, [](Value a, Value b) { return a == b; });
  const Call call;
  require_real(x);
  require_candidates(x.shape(), normalize_axes(axis, x.ndim()));
  const Rows rows(x, axis);
  const Rows keys(comparable(rows.matrix()), 1);
  const Tensor order = sorted_positions(keys.matrix(), /*descending=*/false);
  const auto [earlier, later] = neighbours(keys.pick(order), 1);
  // How often each element has come before: a count that a change of value resets.
  const Tensor continues = joined({filled({rows.count(), 1}, 0, DType::int64, x.place()),
                                   map(kSame, {earlier, later}, DType::int64)},
                                  1);
  const Tensor longest = argmax(scan(continues, continues, 1), 1, /*keepdim=*/true);
  return chosen_from(rows, Rows(order, 1).pick(longest), keepdim);
}

Tensor searchsorted(const Tensor& sorted_sequence, const Tensor& values, bool out_int32, bool right,
                    std::optional<std::string_view> side, std::optional<Tensor> sorter) {
  const Call call;
  if (side && side != "left" && side != "right") {
    fail<ValueError>("side must be 'left' or 'right', not '{}'", *side);
  }
  if (side == "left" && right) fail<ValueError>("side='left' contradicts right=True");
  const Shape& shape = sorted_sequence.shape();
  const int last = shape.rank() - 1;
  if (last < 0 || (last > 0 && (values.ndim() != shape.rank() ||
                                values.shape().slice(0, last) != shape.slice(0, last)))) {
    fail<ValueError>(
        "sorted_sequence must be 1-D or have the leading axes of values, but their shapes are {} "
        "and {}",
        shape, values.shape());
  }
  if (sorter && sorter->shape() != shape) {
    fail<ValueError>("sorter must have the sequence's shape {}, not {}", shape, sorter->shape());
  }
  const Tensor sequence =
      comparable(sorter ? take_along_axis(sorted_sequence, *sorter, -1) : sorted_sequence);
  const Tensor sought = comparable(values);
  // float32 does not hold every integer.
  const DType dtype = is_floating(sequence.dtype()) == is_floating(sought.dtype())
                          ? promote_types(sequence.dtype(), sought.dtype())
                          : DType::float64;
  const Tensor found = bisect(
      Rows(convert(sequence, dtype), -1).matrix(),
      Rows(convert(sought, dtype), normalize_axes(last > 0 ? Axes(-1) : Axes(), values.ndim()))
          .matrix(),
      right || side == "right");
  return reshaped(convert(found, out_int32 ? DType::int32 : DType::int64), values.shape());
}

Tensor bucketize(const Tensor& x, const Tensor& sorted_sequence, bool out_int32, bool right) {
  const Call call;
  require_vector(sorted_sequence, "sorted_sequence");
  return searchsorted(sorted_sequence, x, out_int32, right);
}

}  // namespace naught
