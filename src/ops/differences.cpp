#include "base/element.h"
#include "base/fail.h"
#include "core/map.h"
#include "core/views.h"
#include "naught/ops/manipulation.h"
#include "naught/ops/scan.h"
#include "ops/axes.h"
#include "ops/rows.h"

// Operators on pairs of neighbours: differences, and the trapezoid rule.

namespace naught {
namespace {

constinit const Formula kArea(Domain::kInexact, [](Value left, Value right, Value width) {
  return (left + right) * (width * 0.5);
});

/// The operands of kArea.
struct Trapezoids {
  Trapezoids(const Tensor& y, const std::optional<Tensor>& x, const std::optional<Operand>& dx,
             int64_t axis)
      : along(existing_axis(y, axis)), spacing(dx.value_or(1)) {
    if (x && dx) fail<ValueError>("give x or dx, not both");
    std::tie(left, right) = neighbours(y, along);
    if (spacing.is_tensor() && spacing.tensor().ndim() > 1) {
      fail<ValueError>("dx must have at most one axis, not shape {}", spacing.tensor().shape());
    }
    if (spacing.is_tensor()) check_broadcasts_to(spacing.tensor().shape(), left.shape());
    const Tensor* second = x ? &*x : spacing.is_tensor() ? &spacing.tensor() : &y;
    dtype = kArea.specialize({y, y, *second}).outputs[0].dtype;
    if (!x) return;
    Shape shape = x->shape();
    if (x->ndim() == 1) shape = shape + Shape::filled(y.ndim() - 1 - along, 1);
    const int own = along + shape.rank() - y.ndim();
    if (x->ndim() > y.ndim() || own < 0 || shape[own] != y.shape()[along]) {
      fail<ValueError>("x of shape {} does not place the samples along axis {} of shape {}",
                       x->shape(), along, y.shape());
    }
    widths = diff(reshaped(convert(*x, computed_as(x->dtype())), shape), 1, own);
  }

  Operand width() const { return widths.defined() ? Operand(widths) : spacing; }

  int along;
  Operand spacing;
  DType dtype;
  Tensor left;
  Tensor right;
  Tensor widths;
};

}  // namespace

Tensor diff(const Tensor& x, int64_t n, int64_t axis, const std::optional<Tensor>& prepend,
            const std::optional<Tensor>& append) {
  static constinit const Formula kStep(Domain::kAny, [](Value earlier, Value later) {
    return later.type() == DType::boolean ? later != earlier : later - earlier;
  });
  const Call call;
  if (n < 0) fail<ValueError>("n must not be negative, but is {}", n);
  const int along = existing_axis(x, axis);
  std::vector<Tensor> parts{x};
  if (prepend) parts.insert(parts.begin(), *prepend);
  if (append) parts.push_back(*append);
  Tensor result = parts.size() > 1 || n == 0 ? concat(parts, along) : x;
  const DType dtype = result.dtype();
  // Each round takes one element off, so further ones would change nothing.
  for (int64_t rounds = std::min(n, result.shape()[along] + 1); rounds > 0; --rounds) {
    const auto [earlier, later] = neighbours(result, along);
    result = map(kStep, {earlier, later}, rounds > 1 ? computed_as(dtype) : dtype);
  }
  return result;
}

Tensor trapezoid(const Tensor& y, const std::optional<Tensor>& x, std::optional<Operand> dx,
                 int64_t axis) {
  const Call call;
  const Trapezoids all(y, x, dx, axis);
  return reduce(kArea, {all.left, all.right, all.width()}, {Reducer::sum, AxisSet().set(all.along)},
                all.dtype);
}

Tensor cumulative_trapezoid(const Tensor& y, const std::optional<Tensor>& x,
                            std::optional<Operand> dx, int64_t axis) {
  const Call call;
  const Trapezoids all(y, x, dx, axis);
  const Tensor areas = map(kArea, {all.left, all.right, all.width()}, computed_as(all.dtype));
  return convert(cumsum(areas, all.along), all.dtype);
}

}  // namespace naught
