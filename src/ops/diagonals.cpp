#include "naught/ops/diagonals.h"

#include "core/map.h"
#include "core/part.h"
#include "core/views.h"
#include "naught/in_place.h"
#include "ops/axes.h"
#include "ops/positions.h"

namespace naught {
namespace {

/// Maps a layout to that of one of its diagonals.
class Diagonal {
 public:
  Diagonal(int rank, int64_t offset, int64_t axis1, int64_t axis2)
      : offset_(offset), down_(normalize_axis(axis1, rank)), across_(normalize_axis(axis2, rank)) {
    if (down_ == across_) fail<ValueError>("the axes {} and {} must differ", axis1, axis2);
  }

  Layout operator()(const Layout& whole) const {
    const auto& [shape, strides, start] = whole;
    const int64_t offset = std::clamp(offset_, -shape[down_], shape[across_]);
    const int64_t row = std::max<int64_t>(-offset, 0);
    const int64_t column = std::max<int64_t>(offset, 0);
    const AxisSet plane = AxisSet().set(down_).set(across_);
    Layout part{reduced_shape(shape, plane, false), reduced_shape(strides, plane, false),
                start + row * strides[down_] + column * strides[across_]};
    part.shape.push_back(std::min(shape[down_] - row, shape[across_] - column));
    part.strides.push_back(strides[down_] + strides[across_]);
    return part;
  }

  /// The shape of the square matrices that have diagonals of this shape.
  Shape around(Shape shape) const {
    constexpr int64_t kFar = int64_t{1} << 60;
    const int64_t side = shape.back() + std::abs(std::clamp(offset_, -kFar, kFar));
    shape.erase(shape.rank() - 1);
    shape.insert(std::min(down_, across_), side);
    shape.insert(std::max(down_, across_), side);
    checked_count(shape);
    return shape;
  }

 private:
  int64_t offset_;
  int down_;
  int across_;
};

enum class Side : bool { lower, upper };

/// True on one side of a diagonal and on it. Each diagonal is stored once.
Tensor triangle_mask(int64_t rows, int64_t columns, int64_t offset, Side side, Place place) {
  static constinit const Formula kUpTo(Domain::kAny,
                                       [](Raw edge) { return position_of(edge) <= edge; });
  static constinit const Formula kFrom(Domain::kAny,
                                       [](Raw edge) { return position_of(edge) >= edge; });
  const Tensor diagonals =
      generate(side == Side::lower ? kUpTo : kFrom, {rows + std::clamp(offset, -rows, columns)},
               {rows + columns}, DType::boolean, place);
  return make_tensor(array_of(diagonals), Layout{{rows, columns}, {-1, 1}, rows});
}

Tensor triangle(const Tensor& x, int64_t offset, Side side) {
  static constinit const Formula kKept(Domain::kAny,
                                       [](Raw kept, Value x) { return select(kept, x, 0); });
  require_rank(x, "x", 2);
  const int64_t rows = x.shape()[x.ndim() - 2];
  return map(kKept, {triangle_mask(rows, x.shape().back(), offset, side, x.place()), x}, x.dtype());
}

/// Only the box around the triangle is searched, of which it fills at least half.
Tensor triangle_indices(int64_t rows, int64_t columns, int64_t offset, Side side, DType dtype) {
  if (!is_integer(dtype)) fail<TypeError>("dtype must be an integer type, not {}", dtype);
  checked_count({rows, columns});
  offset = std::clamp(offset, -rows, columns);
  const bool lower = side == Side::lower;
  const int64_t top = lower ? std::max<int64_t>(-offset, 0) : 0;
  const int64_t left = lower ? 0 : std::max<int64_t>(offset, 0);
  const int64_t height = (lower ? rows : std::min(rows, columns - offset)) - top;
  const int64_t width = (lower ? std::min(columns, rows + offset) : columns) - left;
  offset += top - left;
  const int64_t corner = std::max<int64_t>((lower ? width - offset : height + offset) - 1, 0);
  const std::vector<Tensor> at =
      true_positions(triangle_mask(height, width, offset, side, get_device()),
                     height * width - corner * (corner + 1) / 2);
  return joined({unsqueezed(map(kSum, {at[0], top}, dtype), 0),
                 unsqueezed(map(kSum, {at[1], left}, dtype), 0)},
                0);
}

/// The elements x[i, ..., i, i + offset] for i counted from row `top`.
Layout main_line(const Layout& whole, int64_t top, int64_t offset) {
  const int last = whole.shape.rank() - 1;
  Layout plane{{whole.shape[0] - top, whole.shape[last]}, {0, whole.strides[last]}, whole.offset};
  for (int axis = 0; axis < last; ++axis) plane.strides[0] += whole.strides[axis];
  plane.offset += top * plane.strides[0];
  return Diagonal(2, offset, 0, 1)(plane);
}

}  // namespace

Tensor diagonal(const Tensor& x, int64_t offset, int64_t axis1, int64_t axis2) {
  const Call call;
  require_rank(x, "x", 2);
  return part_of(x, Diagonal(x.ndim(), offset, axis1, axis2));
}

Tensor diag_embed(const Tensor& input, int64_t offset, int64_t dim1, int64_t dim2) {
  const Call call;
  require_rank(input, "input", 1);
  const Diagonal line(input.ndim() + 1, offset, dim1, dim2);
  return embed(input, window_on(line.around(input.shape()), line));
}

Tensor diag(const Tensor& x, int64_t offset, Scalar padding_value) {
  const Call call;
  if (x.ndim() > 2) fail<ValueError>("x must be a vector or a matrix, not of shape {}", x.shape());
  if (x.ndim() == 2) return copy(diagonal(x, offset), x.dtype());
  const Diagonal line(2, offset, 0, 1);
  Tensor matrix = filled(line.around({x.numel()}), padding_value, x.dtype(), x.place());
  map_into(part_of(matrix, line), kIdentity, {x});
  return matrix;
}

Tensor diagflat(const Tensor& x, int64_t offset) {
  const Call call;
  return diag_embed(reshaped(x, {x.numel()}), offset);
}

Tensor diagonal_scatter(const Tensor& x, const Tensor& y, int64_t offset, int64_t axis1,
                        int64_t axis2) {
  const Call call;
  Tensor result = copy(x, x.dtype());
  Tensor line = diagonal(result, offset, axis1, axis2);
  if (y.shape() != line.shape()) {
    fail<ValueError>("y must have the diagonal's shape {}, not {}", line.shape(), y.shape());
  }
  overwrite(line, y);
  return result;
}

Tensor fill_diagonal_tensor(const Tensor& x, const Tensor& y, int64_t offset, int64_t dim1,
                            int64_t dim2) {
  const Call call;
  return diagonal_scatter(x, y, offset, dim1, dim2);
}

Tensor fill_diagonal_(Tensor x, Scalar value, int64_t offset, bool wrap) {
  const Call call;
  require_rank(x, "x", 2);
  const int64_t rows = x.shape()[0];
  const int64_t columns = x.shape().back();
  if (x.ndim() > 2 && std::ranges::count(x.shape(), rows) != x.ndim()) {
    fail<ValueError>("with more than 2 axes all sizes must be equal, but x has shape {}",
                     x.shape());
  }
  // Each lap but the last is a square and a row's gap.
  const int64_t laps = wrap ? rows / (columns + 1) : 0;
  const auto full_laps = [&](Layout whole) {
    const int64_t stride = whole.strides[0] * (columns + 1);
    whole.shape[0] = columns;
    Layout lines = main_line(whole, 0, offset);
    lines.shape.insert(0, laps);
    lines.strides.insert(0, stride);
    return lines;
  };
  const auto last_lap = [&](const Layout& whole) {
    return main_line(whole, laps * (columns + 1), offset);
  };
  if (wrap) map_into(part_of(x, full_laps), kIdentity, {value});
  map_into(part_of(x, last_lap), kIdentity, {value});
  return x;
}

Tensor tril(const Tensor& x, int64_t diagonal) {
  const Call call;
  return triangle(x, diagonal, Side::lower);
}

Tensor triu(const Tensor& x, int64_t diagonal) {
  const Call call;
  return triangle(x, diagonal, Side::upper);
}

Tensor tril_indices(int64_t row, std::optional<int64_t> col, int64_t offset, DType dtype) {
  const Call call;
  return triangle_indices(row, col.value_or(row), offset, Side::lower, dtype);
}

Tensor triu_indices(int64_t row, std::optional<int64_t> col, int64_t offset, DType dtype) {
  const Call call;
  return triangle_indices(row, col.value_or(row), offset, Side::upper, dtype);
}

}  // namespace naught
