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
#include "ops/axes.h"
#include "ops/positions.h"
#include "ops/shared_formulas.h"

namespace naught {
namespace {

constinit const Formula kWhere(Domain::kAny, [](Raw condition, Value x, Value y) {
  return select(condition, x, y);
});

}  // namespace

Tensor where(const Tensor& condition, const Operand& x, const Operand& y) {
  const Call call;
  check_mask(condition, "condition");
  return map(kWhere, {condition, x, y});
}

Tensor masked_fill(const Tensor& x, const Tensor& mask, const Operand& value) {
  const Call call;
  const Tensor fill_value = value.is_tensor() ? convert(value.tensor(), x.dtype())
                                              : filled({}, value.scalar(), x.dtype(), x.place());
  return map(kWhere, {convert(mask, DType::boolean), fill_value, x});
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
  if (!is_recording({x})) {
    Shape shape = x.shape();
    shape[along] = index.numel();
    if (auto fast = try_take({.axis = along}, x, index, shape)) return *fast;
  }
  return lookup(x, slices_along(x, checked_index(index, x.shape()[along]), along));
}

Tensor gather(const Tensor& x, const Tensor& index, std::optional<int64_t> axis) {
  const Call call;
  const int64_t along = axis.value_or(0);
  if (index.ndim() == 0) return squeeze(index_select(x, unsqueezed(index, 0), along), along);
  const bool column = index.ndim() == 2 && index.shape()[1] == 1;
  return index_select(x, column ? squeeze(index, 1) : index, along);
}

Tensor gather_nd(const Tensor& x, const Tensor& index) {
  const Call call;
  const Coordinates at(x, index);
  return lookup(at.source, at.indices);
}

Tensor take(const Tensor& x, const Tensor& index, std::string_view mode) {
  static constinit const Formula kWrapped(
      Domain::kIntegral, [](Value at, Raw size) { return remainder(at, max(size, 1)); });
  static constinit const Formula kClipped(
      Domain::kIntegral, [](Value at, Raw size) { return max(min(at, size - 1), 0); });
  const Call call;
  if (mode != "raise" && mode != "wrap" && mode != "clip") {
    fail<ValueError>("mode must be 'raise', 'wrap' or 'clip', not '{}'", mode);
  }
  const int64_t size = x.numel();
  const Tensor positions =
      mode == "raise" ? index
                      : map(mode == "wrap" ? kWrapped : kClipped, {index, size}, DType::int64);
  return lookup(reshaped(x, {size}), {checked_index(positions, size)});
}

Tensor take_along_axis(const Tensor& arr, const Tensor& indices, int64_t axis, bool broadcast) {
  const Call call;
  const int along = normalize_axis(axis, arr.ndim());
  if (arr.ndim() == 0 && indices.ndim() == 0) {
    return lookup(unsqueezed(arr, 0), {checked_index(indices, 1)});
  }
  if (along == arr.ndim() - 1 && indices.ndim() == arr.ndim() && !is_recording({arr}) &&
      indices.shape().slice(0, along) == arr.shape().slice(0, along)) {
    auto fast = try_take({.axis = along, .by_row = true}, arr, indices, indices.shape());
    if (fast) return *fast;
  }
  return lookup(arr, elements_along(arr, indices, along, broadcast));
}

Tensor index_sample(const Tensor& x, const Tensor& index) {
  const Call call;
  if (x.ndim() != 2 || index.ndim() != 2 || x.shape()[0] != index.shape()[0]) {
    fail<ValueError>("x and index must be matrices of equally many rows, not of shapes {} and {}",
                     x.shape(), index.shape());
  }
  return take_along_axis(x, index, 1);
}

Tensor multiplex(const std::vector<Tensor>& inputs, const Tensor& index) {
  const Call call;
  const Tensor choices = stack(inputs);
  require_rank(inputs[0], "each input", 1);
  const int64_t rows = index.numel();
  if (index.ndim() == 0 || index.shape()[0] != rows || rows > choices.shape()[1]) {
    fail<ValueError>("index must be a column of at most {} rows, not of shape {}",
                     choices.shape()[1], index.shape());
  }
  const Tensor chosen = checked_index(index, choices.shape()[0]);
  return lookup(narrowed(choices, 1, 0, rows), slices_along(inputs[0], chosen, 0));
}

Tensor gather_tree(const Tensor& ids, const Tensor& parents) {
  const Call call;
  if (ids.ndim() != 3 || ids.shape() != parents.shape()) {
    fail<ValueError>("ids and parents must both be [steps, batch, beams], not {} and {}",
                     ids.shape(), parents.shape());
  }
  const Shape& shape = ids.shape();
  const Tensor beams = copy(broadcast(iota(shape[2], ids.place()), shape), DType::int64);
  const auto at = [](const Tensor& x, int64_t step) { return narrowed(x, 0, step, 1); };
  for (int64_t step = shape[0] - 1; step > 0; --step) {
    const Tensor earlier = checked_index(at(parents, step), shape[2], /*wraps=*/false);
    map_into(at(beams, step - 1), kIdentity, {lookup(earlier, {{}, {}, at(beams, step)})});
  }
  return lookup(ids, {{}, {}, beams});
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
