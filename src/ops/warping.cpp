#include "naught/ops/warping.h"

#include "base/element.h"
#include "base/fail.h"
#include "core/map.h"
#include "core/matmul.h"
#include "core/views.h"
#include "naught/ops/arithmetic.h"
#include "ops/sampling.h"
#include "ops/sliding.h"

namespace naught {
namespace {

/// -1 and 1 are `span` pixels apart, on either side of the middle of an axis that ends at `last`.
Value to_pixels(const Value& at, const Value& span, const Value& last) {
  return (at + 1) * (span * 0.5) + (last - span) * 0.5;
}
Value clamped(const Value& pixel, const Value& last) {
  return select(pixel <= 0, 0, select(pixel >= last, last, pixel));
}

constinit const Formula kUnbounded(Domain::kAny, [](Value at, Value span, Value last) {
  return to_pixels(at, span, last);
});
constinit const Formula kClamped(Domain::kAny, [](Value at, Value span, Value last) {
  return clamped(to_pixels(at, span, last), last);
});
constinit const Formula kReflected(Domain::kAny, [](Value at, Value span, Value last) {
  const Value laps = round(at * 0.5);
  const Value rest = at - 2 * laps;
  const Value inside = select(floor(laps * 0.5) == laps * 0.5, rest, -rest);
  return clamped(to_pixels(inside, span, last), last);
});

const Formula& pixel_formula(std::string_view padding_mode) {
  if (padding_mode == "zeros") return kUnbounded;
  if (padding_mode == "border") return kClamped;
  if (padding_mode == "reflection") return kReflected;
  fail<ValueError>("padding_mode must be 'zeros', 'border' or 'reflection', not '{}'",
                   padding_mode);
}

void check_shape(const Tensor& x, std::string_view name, const Shape& expected) {
  if (x.shape() != expected) {
    fail<ValueError>("{} must have shape {}, not {}", name, expected, x.shape());
  }
}

void check_groups(std::string_view name, int64_t groups, int64_t channels) {
  if (groups <= 0 || channels % groups != 0) {
    fail<ValueError>("{} must be a positive divisor of the {} channels, not {}", name, channels,
                     groups);
  }
}

/// Where each tap of each window reads, along y and along x. `offset` is [images, ...].
std::vector<Tensor> moved_taps(const Tensor& offset, int64_t images, const Sliding& sliding) {
  static constinit const Formula kMoved(
      Domain::kAny, [](Value shift, Raw window, Raw tap, Raw stride, Raw dilation, Raw before) {
        return shift + cast(window * stride + tap * dilation - before, shift.type());
      });
  const Shape kernel = sliding.kernel();
  const Shape windows = sliding.output();
  std::vector<Tensor> taps =
      pieces(reshaped(offset, Shape{images} + kernel + Shape{2} + windows), 3, {1, 1});
  for (int i = 0; i < 2; ++i) {
    const SlidingAxis& axis = sliding[i];
    const Tensor moved = map(kMoved, {taps[i], upright(iota(axis.output, offset.place()), 1 - i),
                                      upright(iota(axis.kernel, offset.place()), 4 - i),
                                      axis.stride, axis.dilation, axis.before});
    taps[i] = reshaped(moved, {images, kernel.product() * windows.product()});
  }
  return taps;
}

}  // namespace

Tensor affine_grid(const Tensor& theta, const Shape& out_shape, bool align_corners) {
  static constinit const Formula kCenter(Domain::kAny, [](Value size, Value span) {
    return (2 * cast(position_of(size), size.type()) + 1 - size) / span;
  });
  static constinit const Formula kAdvance(
      Domain::kAny, [](Value point, Value slope, Value at) { return point + slope * at; });
  const Call call;
  const int rank = out_shape.rank() - 2;
  if (rank != 2 && rank != 3) {
    fail<ValueError>("out_shape must have 4 or 5 sizes, not {}", out_shape);
  }
  if (theta.ndim() != 3 || theta.shape().slice(1, 3) != Shape{rank, rank + 1}) {
    fail<ValueError>("theta must have shape [N, {}, {}], not {}", rank, rank + 1, theta.shape());
  }
  const DType dtype = computed_as(common_floating({{"theta", theta}}));
  const Shape sizes = out_shape.slice(2, rank + 2);
  const int64_t count = theta.shape()[0];
  checked_count(Shape{count} + sizes + Shape{rank});

  const std::vector<Tensor> columns =
      pieces(reshaped(convert(theta, dtype),
                      Shape{count} + Shape::filled(rank, 1) + Shape{rank, rank + 1}),
             rank + 2, std::vector<int64_t>(rank + 1, 1));
  const auto column = [&](int k) {
    return reshaped(columns[k], columns[k].shape().slice(0, rank + 2));
  };
  // From one row of points to a plane, and to a volume.
  Tensor grid = column(rank);
  for (int k = 0; k < rank; ++k) {
    const int64_t size = sizes[rank - 1 - k];
    const int64_t span = std::max<int64_t>(align_corners ? size - 1 : size, 1);
    const Tensor centers = generate(kCenter, {size, span}, Shape{size} + Shape::filled(k + 1, 1),
                                    dtype, theta.place());
    // Written out along the row, the slope gives the kernel long runs.
    Shape row = column(k).shape();
    row[rank] = sizes.back();
    grid = map(kAdvance, {grid, dense_copy_if_needed(broadcast(column(k), row)), centers});
  }
  return convert(grid, theta.dtype());
}

Tensor grid_sample(const Tensor& x, const Tensor& grid, std::string_view mode,
                   std::string_view padding_mode, bool align_corners) {
  const Call call;
  const DType result = common_floating({{"x", x}, {"grid", grid}});
  const int rank = x.ndim() - 2;
  if (rank != 2 && rank != 3) fail<ValueError>("x must have 4 or 5 axes, not shape {}", x.shape());
  const int64_t count = x.shape()[0];
  if (grid.ndim() != x.ndim() || grid.shape()[0] != count || grid.shape().back() != rank) {
    fail<ValueError>("for x of shape {}, grid must have shape [{}, {}, {}], not {}", x.shape(),
                     count, rank == 2 ? "H, W" : "D, H, W", rank, grid.shape());
  }
  const bool nearest = mode == "nearest";
  if (!nearest && mode != "bilinear") {
    fail<ValueError>("mode must be 'bilinear' or 'nearest', not '{}'", mode);
  }
  const Formula& to_pixel = pixel_formula(padding_mode);

  const DType dtype = computed_as(result);
  const Shape points = grid.shape().slice(1, rank + 1);
  const std::vector<Tensor> parts =
      pieces(convert(grid, dtype), rank + 1, std::vector<int64_t>(rank, 1));
  std::vector<Tensor> coordinates;
  for (int axis = 0; axis < rank; ++axis) {
    const int64_t size = x.shape()[2 + axis];
    const Tensor at =
        map(to_pixel, {parts[rank - 1 - axis], align_corners ? size - 1 : size, size - 1});
    coordinates.push_back(reshaped(nearest ? round(at) : at, {count, points.product()}));
  }
  return convert(
      reshaped(sample(convert(x, dtype), coordinates, nearest), x.shape().slice(0, 2) + points),
      result);
}

Tensor deform_conv2d(const Tensor& x, const Tensor& offset, const Tensor& weight,
                     const std::optional<Tensor>& bias, const Integers& stride,
                     const Integers& padding, const Integers& dilation, int64_t deformable_groups,
                     int64_t groups, const std::optional<Tensor>& mask) {
  const Call call;
  const DType result = common_floating({{"x", x},
                                        {"offset", offset},
                                        {"weight", weight},
                                        {"bias", bias ? *bias : x},
                                        {"mask", mask ? *mask : x}});
  if (x.ndim() != 4 || weight.ndim() != 4) {
    fail<ValueError>("x and weight must have 4 axes, not shapes {} and {}", x.shape(),
                     weight.shape());
  }
  const int64_t count = x.shape()[0];
  const int64_t channels = x.shape()[1];
  const int64_t filters = weight.shape()[0];
  check_groups("deformable_groups", deformable_groups, channels);
  check_groups("groups", groups, channels);
  check_groups("groups", groups, filters);
  const Shape sizes = x.shape().slice(2, 4);
  const Shape kernel = weight.shape().slice(2, 4);
  const Sliding sliding = sliding_over(sizes, kernel, {stride, padding, dilation});
  const Shape windows = sliding.output();
  const int64_t taps = kernel.product();
  checked_count({deformable_groups, 2 * taps, count});
  check_shape(weight, "weight", Shape{filters, channels / groups} + kernel);
  check_shape(offset, "offset", Shape{count, deformable_groups * taps * 2} + windows);
  if (mask) check_shape(*mask, "mask", Shape{count, deformable_groups * taps} + windows);
  if (bias) check_shape(*bias, "bias", {filters});

  // Each deformable group is sampled as an image of its own.
  const DType dtype = computed_as(result);
  const int64_t images = count * deformable_groups;
  Tensor columns =
      sample(reshaped(convert(x, dtype), Shape{images, channels / deformable_groups} + sizes),
             moved_taps(convert(offset, dtype), images, sliding));
  if (mask) columns = multiply(columns, reshaped(*mask, {images, 1, taps * windows.product()}));

  const int64_t depth = channels / groups * taps;
  const Tensor product = matrix_product(
      reshaped(convert(weight, dtype), {groups, filters / groups, depth}),
      reshaped(columns, {count, groups, depth, windows.product()}),
      bias ? reshaped(convert(*bias, dtype), {groups, filters / groups, 1}) : Tensor());
  return convert(reshaped(product, Shape{count, filters} + windows), result);
}

}  // namespace naught
