#include "ops/rows.h"

#include "base/element.h"
#include "base/fail.h"
#include "core/index.h"
#include "core/map.h"
#include "core/routine.h"
#include "core/scan.h"
#include "core/views.h"
#include "device/routines/ordering.h"

namespace naught {
namespace {

/// Saves making a view, which shows in small calls.
Tensor shaped(const Tensor& x, const Shape& shape) {
  return x.shape() == shape ? x : reshaped(x, shape);
}

Tensor pick_from(const Tensor& matrix, const Tensor& positions) {
  return lookup(matrix, {unsqueezed(iota(matrix.shape()[0], matrix.place()), 1), positions});
}

}  // namespace

constinit const Formula kIsNumber(Domain::kAny, [](Value x) { return ~is_nan(x); });

Rows::Rows(const Tensor& x, AxisSet axes) : shape_(x.shape()), axes_(axes) {
  Shape kept;
  Shape folded;
  for (int axis = 0; axis < x.ndim(); ++axis) (axes[axis] ? folded : kept).push_back(axis);
  const Shape order = kept + folded;
  matrix_ = shaped(dense_copy_if_needed(std::ranges::is_sorted(order) ? x : permuted(x, order)),
                   {reduced_count(shape_, ~axes), reduced_count(shape_, axes)});
}

Tensor Rows::pick(const Tensor& positions) const { return pick_from(matrix_, positions); }

Tensor Rows::collapsed(const Tensor& column, bool keepdim) const {
  return shaped(dense_copy_if_needed(column), reduced_shape(shape_, axes_, keepdim));
}

Tensor Rows::restored(const Tensor& rows) const {
  if (axes_.none()) return reshaped(rows, shape_);
  const int axis = std::countr_zero(axes_.to_ulong());
  Shape shape = shape_;
  shape[axis] = rows.shape()[1];
  const auto [outer, length, inner] = lanes_of(shape, axis);
  if (inner == 1) return shaped(dense_copy_if_needed(rows), shape);
  const Tensor lanes = reshaped(rows, {outer, inner, length});
  return reshaped(dense_copy_if_needed(swapped(lanes, 1, 2)), shape);
}

void require_real(const Tensor& x) {
  if (is_complex(x.dtype())) fail<TypeError>("{} is not supported", x.dtype());
}

Tensor comparable(const Tensor& x) {
  require_real(x);
  return convert(x.stop_gradient() ? x : x.detach(),
                 promote_types(computed_as(x.dtype()), DType::int32));
}

Tensor ranked_positions(const Rows& rows, const Tensor& ranks) {
  const Tensor keys = comparable(rows.matrix());
  const auto fast =
      try_routine(routine::OrderStatistics{}, {{ranks.shape(), DType::int64}}, {keys, ranks});
  return fast ? fast->front() : pick_from(sorted_positions(keys, /*descending=*/false), ranks);
}

void check_position_dtype(DType dtype) {
  if (dtype != DType::int32 && dtype != DType::int64) {
    fail<TypeError>("dtype must be int32 or int64, not {}", dtype);
  }
}

bool holds_anywhere(const Tensor& mask) {
  return reduce(kIdentity, {mask}, {Reducer::max, normalize_axes({}, mask.ndim())})
      .item()
      .to_bool();
}

int64_t size_to_hold(const Tensor& ids) {
  if (!is_integer(ids.dtype())) fail<TypeError>("the ids must be integers, not {}", ids.dtype());
  const Tensor found =
      reduce(kIdentity, {ids}, {Reducer::max, normalize_axes({}, ids.ndim())}, DType::int64);
  const int64_t largest = found.item().to_int();
  return largest < 0 ? 0 : checked_count({largest}) + 1;
}

std::pair<Tensor, Tensor> neighbours(const Tensor& x, int axis) {
  const int64_t shift = std::min<int64_t>(x.shape()[axis], 1);
  const int64_t count = x.shape()[axis] - shift;
  return {narrowed(x, axis, 0, count), narrowed(x, axis, shift, count)};
}

}  // namespace naught
