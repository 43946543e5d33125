#include "naught/ops/scatter.h"

#include "base/element.h"
#include "core/index.h"
#include "core/map.h"
#include "core/scan.h"
#include "core/views.h"
#include "naught/in_place.h"
#include "ops/axes.h"
#include "ops/padded.h"
#include "ops/positions.h"

namespace naught {
namespace {

/// A validated write, to be made on a copy of its target or in place.
struct Write {
  /// The target itself, or a view of it with more axes of size 1.
  Tensor target;
  std::vector<Tensor> indices;
  Tensor values;
  /// Without one, the values replace the elements.
  std::optional<Reducer> reducer{};
  bool includes_self = true;
  bool averages = false;

  Tensor on_copy() const {
    if (!reducer) return scattered(target, indices, values);
    return averages ? averaged() : scatter_reduce(target, indices, values, *reducer, includes_self);
  }

  void in_place() {
    if (!reducer) return scatter_into(target, indices, values);
    if (reducer == Reducer::sum && !averages) {
      return scatter_add_into(target, indices, values, includes_self);
    }
    update(target, [&](const Tensor& /*old*/) { return on_copy(); });
  }

  Tensor averaged() const {
    static constinit const Formula kMean(Domain::kAny, [](Value total, Value count) {
      return is_integer(total.type()) ? floor_divide(total, max(count, 1))
                                      : total / max(real(count), 1);
    });
    const DType dtype = target.dtype();
    const DType wide = is_inexact(dtype) ? computed_as(dtype) : DType::int64;
    const Tensor counts =
        scatter_reduce(filled(target.shape(), includes_self, DType::int64, target.place()), indices,
                       filled({}, 1, DType::int64, target.place()), Reducer::sum);
    const Tensor totals =
        scatter_reduce(convert(target, wide), indices, values, Reducer::sum, includes_self);
    return map(kMean, {totals, counts}, dtype);
  }
};

void check_shape(const Tensor& x, std::string_view name, const Shape& expected) {
  if (x.shape() == expected) return;
  fail<ValueError>("{} must have shape {}, not {}", name, expected, x.shape());
}

/// A vector of positions along `axis`, of which one alone may be 0-D.
std::vector<Tensor> checked_slices(const Tensor& x, const Tensor& index, int axis) {
  if (index.ndim() > 0) require_vector(index, "index");
  return slices_along(x, checked_index(index, x.shape()[axis]), axis);
}

Write rows_write(const Tensor& x, const Tensor& index, const Tensor& updates, bool overwrite) {
  require_rank(x, "x", 1);
  const int64_t count = index.numel();
  const bool column = index.ndim() == 2 && index.shape()[1] == 1;
  Shape shape = x.shape();
  shape[0] = count;
  // As in Paddle, rows of `updates` beyond the index are left out.
  Tensor rows = index.ndim() == 0 && updates.ndim() < x.ndim() ? unsqueezed(updates, 0) : updates;
  if (rows.ndim() > 0 && rows.shape()[0] > count) rows = narrowed(rows, 0, 0, count);
  auto indices = checked_slices(x, column ? reshaped(index, {count}) : index, 0);
  check_shape(rows, "updates", shape);
  return {x, std::move(indices), value_for(x, rows),
          overwrite ? std::nullopt : std::optional(Reducer::sum), /*includes_self=*/false};
}

Write slices_sum(const Tensor& x, const Tensor& index, int64_t axis, const Tensor& value,
                 const Scalar& alpha) {
  static constinit const Formula kScaled(Domain::kAny, [](Value x, Value k) { return x * k; });
  const int along = existing_axis(x, axis);
  Shape shape = x.shape();
  shape[along] = index.numel();
  check_shape(value, "value", shape);
  return {x, checked_slices(x, index, along),
          value_for(x, alpha.to_complex() == 1.0 ? value : map(kScaled, {value, alpha})),
          Reducer::sum};
}

Write slices_fill(const Tensor& x, const Tensor& index, int64_t axis, const Operand& value) {
  const Tensor single = value_for(x, value);
  check_shape(single, "value", {});
  return {x, checked_slices(x, index, existing_axis(x, axis)), single};
}

Write subscript_write(const Tensor& x, const std::vector<Tensor>& entries, const Operand& value,
                      bool accumulate) {
  if (entries.empty()) fail<ValueError>("indices must hold at least one tensor");
  auto [target, indices] = resolve_subscript(x, entries);
  return {target, std::move(indices), value_for(x, value),
          accumulate ? std::optional(Reducer::sum) : std::nullopt};
}

std::optional<Reducer> parse_reducer(std::string_view name) {
  if (name == "assign") return std::nullopt;
  if (name == "add" || name == "mean") return Reducer::sum;
  if (name == "mul" || name == "multiply") return Reducer::prod;
  if (name == "amax") return Reducer::max;
  if (name == "amin") return Reducer::min;
  fail<ValueError>(
      "reduce must be 'assign', 'add', 'mul', 'multiply', 'mean', 'amax' or 'amin', not '{}'",
      name);
}

Write elements_write(const Tensor& x, const Tensor& index, const Operand& value, int64_t axis,
                     std::string_view reduce, bool includes_self, bool broadcasts) {
  const int along = normalize_axis(axis, x.ndim());
  Write write{x, {}, value_for(x, value), parse_reducer(reduce), includes_self, reduce == "mean"};
  if (x.ndim() == 0 && index.ndim() == 0) {
    write.target = unsqueezed(x, 0);
    write.indices = {checked_index(index, 1)};
    return write;
  }
  write.indices = elements_along(x, index, along, broadcasts);
  for (int other = 0; other < x.ndim(); ++other) {
    const int64_t size = index.shape()[other];
    if (other != along && size > std::max<int64_t>(x.shape()[other], 1)) {
      fail<ValueError>("indices of shape {} exceed shape {} along axis {}", index.shape(),
                       x.shape(), other);
    }
    if (!broadcasts && write.values.ndim() == x.ndim() && write.values.shape()[other] > size) {
      write.values = narrowed(write.values, other, 0, size);
    }
  }
  return write;
}

Tensor shaped_like(const Tensor& x, const Tensor& result) {
  return result.shape() == x.shape() ? result : reshaped(result, x.shape());
}

}  // namespace

Tensor scatter(const Tensor& x, const Tensor& index, const Tensor& updates, bool overwrite) {
  const Call call;
  return rows_write(x, index, updates, overwrite).on_copy();
}

Tensor scatter_(Tensor x, const Tensor& index, const Tensor& updates, bool overwrite) {
  const Call call;
  rows_write(x, index, updates, overwrite).in_place();
  return x;
}

Tensor scatter_nd_add(const Tensor& x, const Tensor& index, const Tensor& updates) {
  const Call call;
  const Coordinates at(x, index);
  check_shape(updates, "updates", at.shape);
  return shaped_like(x, scatter_reduce(at.source, at.indices, value_for(x, updates), Reducer::sum));
}

Tensor scatter_nd(const Tensor& index, const Tensor& updates, const Shape& shape) {
  const Call call;
  checked_count(shape);
  const Tensor zeros = broadcast(filled({}, 0, updates.dtype(), updates.place()), shape);
  return scatter_nd_add(zeros, index, updates);
}

Tensor index_add(const Tensor& x, const Tensor& index, int64_t axis, const Tensor& value,
                 Scalar alpha) {
  const Call call;
  return slices_sum(x, index, axis, value, alpha).on_copy();
}

Tensor index_add_(Tensor x, const Tensor& index, int64_t axis, const Tensor& value, Scalar alpha) {
  const Call call;
  slices_sum(x, index, axis, value, alpha).in_place();
  return x;
}

Tensor index_fill(const Tensor& x, const Tensor& index, int64_t axis, const Operand& value) {
  const Call call;
  return slices_fill(x, index, axis, value).on_copy();
}

Tensor index_fill_(Tensor x, const Tensor& index, int64_t axis, const Operand& value) {
  const Call call;
  slices_fill(x, index, axis, value).in_place();
  return x;
}

Tensor index_put(const Tensor& x, const std::vector<Tensor>& indices, const Operand& value,
                 bool accumulate) {
  const Call call;
  return shaped_like(x, subscript_write(x, indices, value, accumulate).on_copy());
}

Tensor index_put_(Tensor x, const std::vector<Tensor>& indices, const Operand& value,
                  bool accumulate) {
  const Call call;
  subscript_write(x, indices, value, accumulate).in_place();
  return x;
}

Tensor put_along_axis(const Tensor& arr, const Tensor& indices, const Operand& values, int64_t axis,
                      std::string_view reduce, bool include_self, bool broadcast) {
  const Call call;
  return shaped_like(
      arr, elements_write(arr, indices, values, axis, reduce, include_self, broadcast).on_copy());
}

Tensor put_along_axis_(Tensor arr, const Tensor& indices, const Operand& values, int64_t axis,
                       std::string_view reduce, bool include_self, bool broadcast) {
  const Call call;
  elements_write(arr, indices, values, axis, reduce, include_self, broadcast).in_place();
  return arr;
}

// Counting the mask as it goes needs no wait for its total. Position 0 of the source is a spare.
Tensor masked_scatter(const Tensor& x, const Tensor& mask, const Tensor& value) {
  static constinit const Formula kInSupply(Domain::kAny, [](Raw seen, Raw supply) {
    return require(seen <= supply, expr::Fault::index_out_of_range, seen - 1, supply) + 1;
  });
  static constinit const Formula kChosen(
      Domain::kAny, [](Raw mask, Value fresh, Value old) { return select(mask, fresh, old); });
  const Call call;
  check_mask(mask, "mask");
  const Shape shape = space_of({x, mask}).shape;
  const Tensor flags = reshaped(copy(broadcast(mask, shape), DType::int64), {shape.product()});
  const Tensor positions = map(kInSupply, {scan({}, flags, 0), value.numel()}, DType::int64);
  const Tensor source = padded(reshaped(value_for(x, value), {value.numel()}), {1}, {0});
  return map(kChosen, {mask, lookup(source, {reshaped(positions, shape)}), x});
}

}  // namespace naught
