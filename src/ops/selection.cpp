#include "naught/ops/selection.h"

#include "base/fail.h"
#include "core/compact.h"
#include "core/index.h"
#include "core/map.h"
#include "core/routine.h"
#include "core/views.h"
#include "device/routines/one_hot.h"
#include "naught/ops/manipulation.h"
#include "naught/ops/reduction.h"
#include "ops/positions.h"
#include "ops/shared_formulas.h"

namespace naught {
namespace {

constinit const Formula kWhere(Domain::kAny, [](Raw condition, Value x, Value y) {
  return select(condition, x, y);
});

void check_mask(const Tensor& mask, std::string_view name) {
  if (mask.dtype() != DType::boolean) {
    fail<TypeError>("{} must be bool, not {}", name, mask.dtype());
  }
}

/// Looks `index` up along `axis`; it has the rank of x, and the other axes broadcast.
Tensor lookup_along(const Tensor& x, const Tensor& index, int axis) {
  const Tensor checked = checked_index(index, x.shape()[axis]);
  return lookup(axis == 0 ? x : swapped(unsqueezed(x, 0), 0, axis + 1), {checked});
}

}  // namespace

std::vector<Tensor> true_positions(const Tensor& mask, std::optional<int64_t> known_count) {
  static constinit const Formula kCoordinate(Domain::kAny,
                                             [](Value flat, Value stride, Value size) {
                                               return remainder(floor_divide(flat, stride), size);
                                             });
  const Tensor flat =
      compress(reshaped(iota(mask.numel(), mask.place()), mask.shape()), mask, known_count);
  if (mask.ndim() == 1) return {flat};
  const Shape strides = contiguous_strides(mask.shape());
  std::vector<Tensor> positions(mask.ndim());
  for (int axis = 0; axis < mask.ndim(); ++axis) {
    positions[axis] = map(kCoordinate, {flat, strides[axis], mask.shape()[axis]});
  }
  return positions;
}

Tensor where(const Tensor& condition, const Operand& x, const Operand& y) {
  const Call call;
  check_mask(condition, "condition");
  return map(kWhere, {condition, x, y});
}

Tensor masked_fill(const Tensor& x, const Tensor& mask, const Operand& value) {
  const Call call;
  check_mask(mask, "mask");
  const Tensor fill_value = value.is_tensor() ? convert(value.tensor(), x.dtype())
                                              : filled({}, value.scalar(), x.dtype(), x.place());
  return map(kWhere, {mask, fill_value, x});
}

Tensor masked_select(const Tensor& x, const Tensor& mask) {
  const Call call;
  check_mask(mask, "mask");
  if (x.shape() == mask.shape()) return compress(x, mask);
  const Shape shape = space_of({x, mask}).shape;
  return compress(broadcast(x, shape), broadcast(mask, shape));
}

Tensor nonzero(const Tensor& x) {
  const Call call;
  if (x.ndim() == 0) return narrowed(nonzero(unsqueezed(x, 0)), 1, 0, 0);
  return stack(true_positions(convert(x, DType::boolean)), 1);
}

Tensor index_select(const Tensor& x, const Tensor& index, int64_t axis) {
  const Call call;
  if (x.ndim() == 0 || index.ndim() != 1) {
    fail<ValueError>("x must have an axis and index exactly one, but their shapes are {} and {}",
                     x.shape(), index.shape());
  }
  const int along = normalize_axis(axis, x.ndim());
  Shape spread = Shape::filled(x.ndim(), 1);
  spread[along] = index.numel();
  return lookup_along(x, reshaped(index, spread), along);
}

Tensor gather(const Tensor& x, const Tensor& index, std::optional<int64_t> axis) {
  const Call call;
  const int64_t along = axis.value_or(0);
  if (index.ndim() == 0) return squeeze(index_select(x, unsqueezed(index, 0), along), along);
  const bool column = index.ndim() == 2 && index.shape()[1] == 1;
  return index_select(x, column ? squeeze(index, 1) : index, along);
}

Tensor take_along_axis(const Tensor& arr, const Tensor& indices, int64_t axis, bool broadcast) {
  const Call call;
  const int along = normalize_axis(axis, arr.ndim());
  if (arr.ndim() == 0 && indices.ndim() == 0) {
    return lookup_along(unsqueezed(arr, 0), indices, 0);
  }
  Tensor source = arr;
  bool fits = indices.ndim() == arr.ndim();
  for (int other = 0; fits && other < arr.ndim(); ++other) {
    const int64_t have = arr.shape()[other];
    const int64_t want = indices.shape()[other];
    if (other == along || have == want) continue;
    fits = broadcast ? have == 1 || want == 1 : want < have;
    if (fits && !broadcast) source = narrowed(source, other, 0, want);
  }
  if (!fits) {
    fail<ValueError>("indices of shape {} do not suit shape {} apart from axis {}", indices.shape(),
                     arr.shape(), along);
  }
  return lookup_along(source, indices, along);
}

Tensor one_hot(const Tensor& x, int64_t num_classes) {
  const Call call;
  if (!is_integer(x.dtype())) fail<TypeError>("the ids must be integers, not {}", x.dtype());
  if (num_classes < -1) {
    fail<ValueError>("num_classes must not be negative, but is {}", num_classes);
  }
  const int64_t classes = num_classes >= 0
                              ? num_classes
                              : max(convert(x, DType::int64), {}, false, -1).item().to_int() + 1;

  auto fast = try_routine(routine::OneHot(), {{x.shape() + Shape{classes}, DType::float32}},
                          {convert(x, DType::int64)});
  if (fast) return fast->front();
  const Tensor ids = checked_index(x, classes, /*wraps=*/false);
  return map(kSamePosition, {unsqueezed(ids, x.ndim()), iota(classes, x.place())}, DType::float32);
}

}  // namespace naught
