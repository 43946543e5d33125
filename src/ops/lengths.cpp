#include "naught/ops/lengths.h"

#include <cmath>

#include "base/element.h"
#include "base/fail.h"
#include "core/map.h"
#include "core/views.h"
#include "naught/ops/decompositions.h"
#include "naught/ops/linalg.h"
#include "ops/matrices.h"
#include "ops/p_norm.h"

namespace naught {
namespace {

using Order = std::variant<double, std::string_view>;
constexpr Order kFrobenius = "fro";
constexpr Order kNuclear = "nuc";

DType measured_dtype(DType dtype) {
  return is_inexact(dtype) ? real_of(dtype) : get_default_dtype();
}

Tensor length(const Tensor& x, double p, AxisSet axes, bool keepdim, DType dtype) {
  return norm_of_gap(x, 0, p, axes, keepdim, dtype);
}

void check_matrix_order(const Order& p) {
  const auto* number = std::get_if<double>(&p);
  if (number != nullptr ? std::abs(*number) == 1 || std::abs(*number) == 2 || std::isinf(*number)
                        : p == kFrobenius || p == kNuclear) {
    return;
  }
  fail<ValueError>("for matrices p must be 'fro', 'nuc', 1, -1, 2, -2, inf or -inf, not {}",
                   number != nullptr ? describe("{}", *number) : describe("'{}'", std::get<1>(p)));
}

/// The singular values of the matrices along two axes, in the last axis.
Tensor singular_values(const Tensor& x, int rows, int columns) {
  Shape order;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (axis != rows && axis != columns) order.push_back(axis);
  }
  const DType dtype = is_complex(x.dtype()) ? x.dtype() : computed_as(measured_dtype(x.dtype()));
  return svdvals(permuted(convert(x, dtype), order + Shape{rows, columns}));
}

/// |x - y| from |x|^2 + |y|^2 - 2 x . y.
Tensor distances_by_product(const Tensor& x, const Tensor& y, DType dtype) {
  static constinit const Formula kSquare(Domain::kAny, [](Value x) { return x * x; });
  static constinit const Formula kDistance(Domain::kAny, [](Value product, Value xx, Value yy) {
    const Value square = xx + yy - 2 * product;
    return select(square <= 0, 0, sqrt(square));
  });
  const auto squares = [](const Tensor& rows) {
    return reduce(kSquare, {rows}, {.axes = AxisSet().set(rows.ndim() - 1), .keepdim = true});
  };
  return map(kDistance, {matmul(x, y, false, true), squares(x), matrix_transpose(squares(y))},
             dtype);
}

}  // namespace

Tensor vector_norm(const Tensor& x, double p, const Axes& axis, bool keepdim,
                   std::optional<DType> dtype) {
  const Call call;
  if (std::isnan(p)) fail<ValueError>("p must be a number, not nan");
  if (dtype && !is_inexact(*dtype)) fail<TypeError>("a norm cannot have dtype {}", *dtype);
  const Tensor values = convert(x, dtype.value_or(x.dtype()));
  return length(values, p, normalize_axes(axis, x.ndim()), keepdim, measured_dtype(values.dtype()));
}

Tensor matrix_norm(const Tensor& x, const Order& p, const Axes& axis, bool keepdim) {
  const Call call;
  check_matrices(x, "x");
  check_matrix_order(p);
  const AxisSet axes = normalize_axes(axis, x.ndim());
  if (axis.rank() != 2 || axes.count() != 2) {
    fail<ValueError>("axis must name two axes, not {}", axis);
  }
  const DType dtype = measured_dtype(x.dtype());
  if (p == kFrobenius) return length(x, 2, axes, keepdim, dtype);

  const int rows = normalize_axis(axis[0], x.ndim());
  const int columns = normalize_axis(axis[1], x.ndim());
  const Shape shape = reduced_shape(x.shape(), axes, keepdim);
  const double order = p == kNuclear ? 2 : std::get<double>(p);
  const double extreme = std::copysign(kInfinity, order);
  if (std::abs(order) == 2) {
    const Tensor values = singular_values(x, rows, columns);
    const AxisSet last = AxisSet().set(values.ndim() - 1);
    return reshaped(length(values, p == kNuclear ? 1 : extreme, last, false, dtype), shape);
  }
  const AxisSet summed = AxisSet().set(std::isinf(order) ? columns : rows);
  return length(length(x, 1, summed, true, computed_as(dtype)), extreme, axes, keepdim, dtype);
}

Tensor norm(const Tensor& x, const std::optional<Order>& p, const Axes& axis, bool keepdim,
            std::optional<DType> dtype) {
  const Call call;
  if (dtype && !is_inexact(*dtype)) fail<TypeError>("a norm cannot have dtype {}", *dtype);
  const Tensor values = convert(x, dtype.value_or(x.dtype()));
  const Order order = p.value_or(2.0);
  if (axis.rank() != 2 && (order == kFrobenius || order.index() == 0)) {
    return vector_norm(values, order == kFrobenius ? 2 : std::get<double>(order), axis, keepdim);
  }
  return matrix_norm(values, order, axis.rank() == 0 && x.ndim() == 2 ? Axes{0, 1} : axis, keepdim);
}

Tensor cond(const Tensor& x, const std::optional<Order>& p) {
  static constinit const Formula kRatio(Domain::kAny, [](Value a, Value b) { return a / b; });
  static constinit const Formula kProduct(Domain::kAny, [](Value own, Value of_inverse) {
    return select(is_finite(own) & ~is_finite(of_inverse), kInfinity, own * of_inverse);
  });
  const Call call;
  const Order order = p.value_or(2.0);
  check_matrix_order(order);
  if (order == Order(2.0) || order == Order(-2.0)) {
    const Tensor values = svdvals(x);
    const double extreme = std::copysign(kInfinity, std::get<double>(order));
    return map(kRatio, {vector_norm(values, extreme, -1), vector_norm(values, -extreme, -1)});
  }
  check_square(x, "x");
  return map(kProduct, {matrix_norm(x, order), matrix_norm(inverse_of(x, factor(x)), order)});
}

Tensor cdist(const Tensor& x, const Tensor& y, double p, std::string_view compute_mode) {
  constexpr int64_t kFewRows = 25;
  const Call call;
  const DType dtype = promote_types(x.dtype(), y.dtype());
  if (!is_floating(dtype)) fail<TypeError>("x and y must be floating, not {}", dtype);
  check_matrices(x, "x");
  check_matrices(y, "y");
  Shape batch = batch_of(x);
  if (columns_of(x) != columns_of(y) || !broadcast_into(batch, batch_of(y))) {
    fail<ValueError>(
        "x has shape {} and y has shape {}; their last axes must match, and their "
        "leading axes broadcast",
        x.shape(), y.shape());
  }
  if (!(p >= 0)) fail<ValueError>("p must be from 0 to inf, not {}", p);
  const bool always = compute_mode == "use_mm_for_euclid_dist";
  const bool if_many = compute_mode == "use_mm_for_euclid_dist_if_necessary";
  if (!always && !if_many && compute_mode != "donot_use_mm_for_euclid_dist") {
    fail<ValueError>(
        "compute_mode must be 'use_mm_for_euclid_dist_if_necessary', "
        "'use_mm_for_euclid_dist' or 'donot_use_mm_for_euclid_dist', not '{}'",
        compute_mode);
  }
  if (p == 2 && (always || (if_many && std::max(rows_of(x), rows_of(y)) > kFewRows))) {
    return distances_by_product(convert(x, computed_as(dtype)), convert(y, computed_as(dtype)),
                                dtype);
  }
  return norm_of_gap(as_row(x), unsqueezed(y, y.ndim() - 2), p, AxisSet().set(batch.rank() + 2),
                     false, dtype);
}

}  // namespace naught
