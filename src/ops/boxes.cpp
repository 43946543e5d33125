#include "ops/boxes.h"

#include "base/fail.h"
#include "core/map.h"
#include "core/views.h"
#include "ops/axes.h"
#include "ops/positions.h"

namespace naught {

void check_boxes(const Tensor& boxes, std::string_view name) {
  if (boxes.ndim() != 2 || boxes.shape()[1] != 4) {
    fail<ValueError>("{} must have shape [boxes, 4], not {}", name, boxes.shape());
  }
}

void check_image_sizes(const Tensor& img_size, int64_t images) {
  if (img_size.shape() != Shape{images, 2}) {
    fail<ValueError>("img_size must have shape [{}, 2], not {}", images, img_size.shape());
  }
  if (is_complex(img_size.dtype())) {
    fail<TypeError>("img_size must be real, not {}", img_size.dtype());
  }
}

std::vector<Tensor> columns_of(const Tensor& x) {
  return pieces(x, x.ndim() - 1, std::vector<int64_t>(x.shape().back(), 1));
}

Tensor table_of(std::vector<double> numbers, const Shape& shape, DType dtype, Place place) {
  const Tensor borrowed = Tensor::from_memory(numbers.data(), shape, contiguous_strides(shape),
                                              DType::float64, /*owner=*/nullptr);
  return copy(borrowed, dtype).to(place);
}

Tensor images_of(const Tensor& boxes, const Tensor& counts, std::string_view name) {
  // A count that is out of range spoils the sum, whatever the others are.
  static constinit const Formula kCount(Domain::kAny, [](Value count, Value total) {
    return select((count < 0) | (count > total), total + 1, count);
  });
  static constinit const Formula kDiffers(Domain::kAny, [](Value a, Value b) { return a != b; });
  if (!is_integer(counts.dtype())) {
    fail<TypeError>("{} must be integers, not {}", name, counts.dtype());
  }
  require_vector(counts, name);
  check_same_device(array_of(boxes).backend(), array_of(counts).backend());
  const int64_t total = boxes.shape()[0];
  const Tensor lengths = convert(counts, DType::int64);
  const Tensor sum = reduce(kCount, {lengths, total}, {.axes = AxisSet().set(0)});
  if (map(kDiffers, {sum, total}).item().to_bool()) {
    fail<ValueError>("{} must hold counts that add up to the {} boxes", name, total);
  }
  return run_owners(lengths, total);
}

std::vector<Tensor> decoded(const Tensor& priors, const Tensor& variances, const Tensor& codes,
                            const Decoding& decoding) {
  static constinit const Formula kEdge(
      Domain::kAny, [](Value low, Value high, Value shift, Value shift_unit, Value stretch,
                       Value stretch_unit, Value margin, Value limit, Value side) {
        const Value size = high - low + margin;
        const Value center = shift * shift_unit * size + (low + size * 0.5);
        const Value half = exp(min(stretch * stretch_unit, limit)) * size * 0.5;
        return select(side == 0, center - half, center + half - margin);
      });
  const std::vector<Tensor> prior = columns_of(priors);
  const std::vector<Tensor> unit = columns_of(variances);
  const std::vector<Tensor> code = columns_of(codes);
  std::vector<Tensor> edges;
  for (const int side : {0, 1}) {
    for (const int k : {0, 1}) {
      edges.push_back(map(kEdge, {prior[k], prior[k + 2], code[k], unit[k], code[k + 2],
                                  unit[k + 2], decoding.margin, decoding.limit, side}));
    }
  }
  return edges;
}

}  // namespace naught
