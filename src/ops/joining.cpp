#include <utility>

#include "core/map.h"
#include "core/views.h"
#include "naught/ops/manipulation.h"
#include "ops/axes.h"

namespace naught {
namespace {

std::vector<int64_t> section_sizes(const Sections& sections, int64_t length) {
  if (const auto count = sections.count) {
    if (*count <= 0 || *count > kMaxPieces || length % *count != 0) {
      fail<ValueError>("an axis of size {} cannot be cut into {} equal pieces", length, *count);
    }
    return std::vector(*count, length / *count);
  }
  std::vector<int64_t> sizes = sections.sizes;
  const auto inferred = std::ranges::find(sizes, -1);
  if (inferred != sizes.end()) *inferred = 0;
  int64_t left = length;
  for (const int64_t size : sizes) {
    if (size < 0 || size > left) {
      fail<ValueError>("a piece of size {} does not fit in the {} left of an axis of size {}", size,
                       left, length);
    }
    left -= size;
  }
  if (inferred != sizes.end()) *inferred = std::exchange(left, 0);
  if (left != 0) fail<ValueError>("the sizes add up to {}, not to {}", length - left, length);
  return sizes;
}

}  // namespace

Tensor concat(const std::vector<Tensor>& x, int64_t axis) {
  const Call call;
  if (x.empty()) fail<ValueError>("x must hold at least one tensor");
  const int along = existing_axis(x[0], axis);
  const AxisSet free = AxisSet().set(along);
  DType dtype = x[0].dtype();
  for (const Tensor& part : x) {
    if (reduced_shape(part.shape(), free, true) != reduced_shape(x[0].shape(), free, true)) {
      fail<ValueError>("shapes {} and {} may differ only along axis {}", x[0].shape(), part.shape(),
                       along);
    }
    dtype = promote_types(dtype, part.dtype());
  }
  if (std::ranges::count(x, dtype, &Tensor::dtype) == std::ssize(x)) return joined(x, along);
  std::vector<Tensor> parts = x;
  for (Tensor& part : parts) part = convert(part, dtype);
  return joined(parts, along);
}

Tensor stack(const std::vector<Tensor>& x, int64_t axis) {
  const Call call;
  std::vector<Tensor> parts;
  for (const Tensor& part : x) {
    if (part.shape() != x[0].shape()) {
      fail<ValueError>("shapes {} and {} must be the same", x[0].shape(), part.shape());
    }
    parts.push_back(unsqueeze(part, axis));
  }
  return concat(parts, axis);
}

std::vector<Tensor> split(const Tensor& x, const Sections& num_or_sections, int64_t axis) {
  const Call call;
  const int along = existing_axis(x, axis);
  std::vector<Tensor> parts = pieces(x, along, section_sizes(num_or_sections, x.shape()[along]));
  for (Tensor& part : parts) part = copy(part, x.dtype());
  return parts;
}

std::vector<Tensor> chunk(const Tensor& x, int64_t chunks, int64_t axis) {
  const Call call;
  return split(x, chunks, axis);
}

std::vector<Tensor> unbind(const Tensor& input, int64_t axis) {
  const Call call;
  const int along = existing_axis(input, axis);
  std::vector<Tensor> slices = pieces(input, along, std::vector<int64_t>(input.shape()[along], 1));
  for (Tensor& slice : slices) slice = squeeze(slice, along);
  return slices;
}

std::vector<Tensor> unstack(const Tensor& x, int64_t axis, std::optional<int64_t> num) {
  const Call call;
  std::vector<Tensor> slices = unbind(x, axis);
  if (num && *num != std::ssize(slices)) {
    fail<ValueError>("num must be the size {} of axis {}, not {}", slices.size(), axis, *num);
  }
  for (Tensor& slice : slices) slice = copy(slice, x.dtype());
  return slices;
}

}  // namespace naught
