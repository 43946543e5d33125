#include "base/element.h"
#include "base/fail.h"
#include "core/index.h"
#include "core/map.h"
#include "core/routine.h"
#include "core/scan.h"
#include "core/views.h"
#include "device/routines/detection.h"
#include "naught/operators.h"
#include "naught/ops/detection.h"
#include "naught/ops/reduction.h"
#include "ops/boxes.h"
#include "ops/positions.h"
#include "ops/sampling.h"
#include "ops/sliding.h"

// Pooling over regions of interest. Regions differ in size, so the composites lay the samples of
// all of them end to end, and scatter each into its bin.

namespace naught {
namespace {

using Tensors = std::vector<Tensor>;

/// The checked arguments of both operators.
struct Regions {
  Regions(const Tensor& x, const Tensor& boxes, const Tensor& boxes_num,
          const Integers& output_size)
      : result(common_floating({{"x", x}})),
        dtype(computed_as(result)),
        bins(per_axis("output_size", output_size, 2, 0)) {
    if (x.ndim() != 4) fail<ValueError>("x must have 4 axes, not shape {}", x.shape());
    check_boxes(boxes, "boxes");
    if (is_complex(boxes.dtype())) fail<TypeError>("boxes must be real, not {}", boxes.dtype());
    if (boxes_num.shape() != Shape{x.shape()[0]}) {
      fail<ValueError>("boxes_num must have shape [{}], a count for each image, not {}",
                       x.shape()[0], boxes_num.shape());
    }
    check_same_device(array_of(x).backend(), array_of(boxes).backend());
    shape = Shape{boxes.shape()[0], x.shape()[1]} + bins;
    checked_count(shape);
    corners = convert(boxes, dtype);
    images = images_of(boxes, boxes_num, "boxes_num");
  }

  DType result;
  DType dtype;
  Shape bins;
  Shape shape;
  Tensor corners;
  Tensor images;
};

/// Rectangles laid end to end: for each of their cells, the rectangle, the row and the column.
struct Cells {
  Cells(const Tensor& heights, const Tensor& widths, std::optional<int64_t> known_total = {}) {
    const Tensor areas = heights * widths;
    const int64_t total = known_total ? *known_total : sum(areas).item().to_int();
    owner = run_owners(areas, total);
    const Tensor rank = iota(total, areas.place()) - lookup(scan({}, areas, 0) - areas, {owner});
    const Tensor width = lookup(widths, {owner});
    row = floor_divide(rank, width);
    column = rank - row * width;
  }

  Tensor owner;
  Tensor row;
  Tensor column;
};

/// The inputs are those of routine::RoiAlign.
Tensor align_by_lookups(const Tensors& inputs, const Shape& shape, int64_t sampling_ratio) {
  // Up to a pixel outside counts as the edge. Further out is sent to where there are only zeros.
  static constinit const Formula kSample(Domain::kAny, [](Value start, Value bin_size, Value count,
                                                          Value bin, Value rank, Value size) {
    const Value at = start + bin_size * (bin + (rank + 0.5) / count);
    return select((at >= -1) & (at <= size),
                  select(at <= 0, 0, select(at >= size - 1, size - 1, at)), -2);
  });
  static constinit const Formula kAverage(
      Domain::kAny, [](Value total, Value count) { return total / max(count, 1); });
  const Tensor& x = inputs[0];
  const int64_t boxes = shape[0];
  const Tensors starts = columns_of(inputs[2]);
  const Tensors bin_sizes = columns_of(inputs[3]);
  Tensors counts = columns_of(inputs[4]);
  for (Tensor& count : counts) count = reshaped(count, {boxes});
  const Cells cells(counts[1], counts[0],
                    sampling_ratio > 0
                        ? std::optional(checked_count({boxes, sampling_ratio, sampling_ratio}))
                        : std::nullopt);

  // The samples are [cells, rows of bins, columns of bins, channels].
  const Tensor owner = upright(cells.owner, 3);
  const auto coordinate = [&](int k, const Tensor& rank) {
    const auto own = [&](const Tensor& each) { return lookup(each, {owner}); };
    return map(kSample,
               {own(starts[k]), own(bin_sizes[k]), own(counts[k]),
                upright(iota(shape[3 - k], x.place()), 1 + k), upright(rank, 3), x.shape()[3 - k]});
  };
  const Tensor samples = sample_anywhere(x, lookup(inputs[1], {owner}),
                                         {coordinate(1, cells.row), coordinate(0, cells.column)});
  const Tensor totals = scatter_add({boxes, shape[2], shape[3], shape[1]}, {owner}, samples);
  return map(kAverage, {permuted(totals, {0, 3, 1, 2}), upright(counts[0] * counts[1], 3)});
}

void align_backward(Backward& step, const Shape& shape, int64_t sampling_ratio) {
  Tensors inputs;
  for (int i = 0; i < 5; ++i) inputs.push_back(step.saved(i));
  if (is_grad_enabled() || step.wants(2)) {
    const auto composite = [&](const Tensors& own) {
      return align_by_lookups(own, shape, sampling_ratio);
    };
    const Tensors gradients = recomputed_gradients(composite, inputs, step.grad());
    for (const int i : {0, 2, 3}) step.give(i, gradients[i]);
    return;
  }
  const ResultForm form{inputs[0].shape(), inputs[0].dtype()};
  inputs[0] = step.grad();
  step.give(0, try_routine(routine::RoiAlignBackward(), {form}, inputs).value()[0]);
}

/// The positions that routine::RoiPool gives for these inputs.
Tensor positions_of_maxima(const Tensors& inputs, const Shape& shape) {
  static constinit const Formula kIfLargest(
      Domain::kAny, [](Value value, Value largest, Raw position, Raw none) {
        return select((value == largest) | is_nan(value), position, none);
      });
  const NoGrad no_grad;
  const Tensor& x = inputs[0];
  const Shape& sizes = x.shape();
  const Shape grid{shape[0], shape[2], shape[3]};
  const Shape bins{grid.product()};
  const auto of_each_bin = [&](const Tensor& values) {
    return reshaped(broadcast(values, grid), bins);
  };
  const Tensors down = columns_of(inputs[2]);
  const Tensors across = pieces(swapped(inputs[3], 1, 2), 1, {1, 1});
  const Cells cells(of_each_bin(maximum(down[1] - down[0], 0)),
                    of_each_bin(maximum(across[1] - across[0], 0)));
  const Tensor corners = of_each_bin(upright(inputs[1], 2) * sizes.slice(1, 4).product() +
                                     down[0] * sizes[3] + across[0]);
  const Tensor pixels = lookup(corners, {cells.owner}) + cells.row * sizes[3] + cells.column;
  const Tensor positions = upright(pixels, 1) + iota(sizes[1], x.place()) * (sizes[2] * sizes[3]);
  const Tensor values = lookup(reshaped(x, {x.numel()}), {positions});

  const Tensor owner = upright(cells.owner, 1);
  const Shape folded = bins + Shape{sizes[1]};
  const Tensor largest = lookup(scatter_fold(folded, {owner}, values, Reducer::max), {owner});
  const Tensor candidates = map(kIfLargest, {values, largest, positions, x.numel()}, DType::int64);
  const Tensor first = scatter_fold(folded, {owner}, candidates, Reducer::min);
  return minimum(permuted(reshaped(first, grid + Shape{sizes[1]}), {0, 3, 1, 2}), x.numel());
}

Tensor largest_in_bins(const Tensors& inputs, const Shape& shape) {
  const Tensor& x = inputs[0];
  ResultForms forms{{shape, x.dtype()}};
  if (is_recording({x})) forms.push_back({shape, DType::int64});
  const auto fast = try_routine(routine::RoiPool(), forms, inputs);
  if (!fast) {
    // A bin without pixels finds the zero at the end.
    const Tensor pixels =
        joined({reshaped(x, {x.numel()}), filled({1}, 0, x.dtype(), x.place())}, 0);
    return lookup(pixels, {positions_of_maxima(inputs, shape)});
  }
  record(fast->front(), {x}, [positions = fast->back(), sizes = x.shape()](Backward& step) {
    const Tensor sums = scatter_add({sizes.product() + 1}, {positions}, step.grad());
    step.give(0, reshaped(narrowed(sums, 0, 0, sizes.product()), sizes));
  });
  return fast->front();
}

}  // namespace

Tensor roi_align(const Tensor& x, const Tensor& boxes, const Tensor& boxes_num,
                 const Integers& output_size, double spatial_scale, int64_t sampling_ratio,
                 bool aligned) {
  static constexpr int64_t kMostSamples = 1 << 16;  // Along one axis of one bin.
  static constinit const Formula kStart(
      Domain::kAny, [](Value low, Value scale, Value shift) { return low * scale - shift; });
  static constinit const Formula kBinSize(
      Domain::kAny, [](Value low, Value high, Value scale, Value least, Value bins) {
        const Value size = high * scale - low * scale;
        return select(size < least, least, size) / max(bins, 1);
      });
  static constinit const Formula kSamples(Domain::kAny, [](Value bin_size, Value given) {
    return select(given > 0, given, select(bin_size > 0, min(ceil(bin_size), kMostSamples), 0));
  });
  const Call call;
  const Regions regions(x, boxes, boxes_num, output_size);
  if (sampling_ratio > kMostSamples) {
    fail<ValueError>("sampling_ratio must be at most {}, not {}", kMostSamples, sampling_ratio);
  }
  const Tensors sides = pieces(regions.corners, 1, {2, 2});
  const Tensor bins =
      table_of({static_cast<double>(regions.bins[1]), static_cast<double>(regions.bins[0])}, {2},
               regions.dtype, x.place());
  const Tensor bin_sizes =
      map(kBinSize, {sides[0], sides[1], spatial_scale, aligned ? -kInfinity : 1, bins});
  const Tensors inputs{convert(x, regions.dtype), regions.images,
                       map(kStart, {sides[0], spatial_scale, aligned ? 0.5 : 0}), bin_sizes,
                       map(kSamples, {bin_sizes, sampling_ratio}, DType::int64)};

  const auto fast = try_routine(routine::RoiAlign(), {{regions.shape, regions.dtype}}, inputs);
  if (!fast) {
    return convert(align_by_lookups(inputs, regions.shape, sampling_ratio), regions.result);
  }
  Node* node = record(fast->front(), std::vector<Operand>(inputs.begin(), inputs.end()),
                      [shape = regions.shape, sampling_ratio](Backward& step) {
                        align_backward(step, shape, sampling_ratio);
                      });
  for (int i = 0; node != nullptr && i < std::ssize(inputs); ++i) node->save_input(inputs[i], i);
  return convert(fast->front(), regions.result);
}

Tensor roi_pool(const Tensor& x, const Tensor& boxes, const Tensor& boxes_num,
                const Integers& output_size, double spatial_scale) {
  // The bins are cut in float32 whatever the dtype, as in Paddle: the rounding can move an edge.
  static constinit const Formula kBinEdge(Domain::kAny, [](Value low, Value high, Value scale,
                                                           Raw bin, Raw bins, Raw size) {
    const auto single = [](const Value& number) { return cast(number, DType::float32); };
    const auto pixel = [&](const Value& edge) {
      return single(trunc(edge * scale + copysign(0.5, edge * scale)));
    };
    const Value side = position_of(bin) & 1;
    const Value reach = single(bin + side) * (max(pixel(high) - pixel(low) + 1, 1) / single(bins));
    const Value edge = pixel(low) + select(side == 0, floor(reach), ceil(reach));
    return min(max(cast(edge, DType::int64), 0), size);
  });
  const Call call;
  const Regions regions(x, boxes, boxes_num, output_size);
  const Tensors edges = columns_of(unsqueezed(regions.corners, 1));
  const auto bin_edges = [&](int k) {
    const int64_t bins = regions.bins[1 - k];
    const Tensor bin = broadcast(upright(iota(bins, x.place()), 1), {bins, 2});
    return map(kBinEdge, {edges[k], edges[k + 2], spatial_scale, bin, bins, x.shape()[3 - k]},
               DType::int64);
  };
  const Tensor pooled = largest_in_bins(
      {convert(x, regions.dtype), regions.images, bin_edges(1), bin_edges(0)}, regions.shape);
  return convert(is_recording({boxes}) ? map(kFlatIn, {pooled, unsqueezed(edges[0], 3)}) : pooled,
                 regions.result);
}

}  // namespace naught
