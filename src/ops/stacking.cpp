#include "naught/ops/stacking.h"

#include "core/views.h"
#include "naught/ops/manipulation.h"
#include "ops/axes.h"
#include "ops/padded.h"

namespace naught {
namespace {

/// Gives each tensor of `rank` axes one more, at `axis`.
std::vector<Tensor> raised(std::vector<Tensor> tensors, int rank, int axis) {
  for (Tensor& each : tensors) {
    if (each.ndim() == rank) each = unsqueezed(each, axis);
  }
  return tensors;
}

std::vector<Tensor> split_evenly(const Tensor& x, int64_t count, int axis) {
  if (count <= 0 || count > kMaxPieces) {
    fail<ValueError>("an axis cannot be cut into {} pieces", count);
  }
  const int64_t length = x.shape()[axis];
  std::vector<int64_t> sizes(count, length / count);
  std::fill_n(sizes.begin(), length % count, length / count + 1);
  return split(x, std::move(sizes), axis);
}

std::vector<Tensor> split_at(const Tensor& x, const std::vector<int64_t>& positions, int axis) {
  const int64_t length = x.shape()[axis];
  std::vector<int64_t> starts{0};
  std::vector<int64_t> sizes;
  for (const int64_t position : positions) {
    const int64_t end = std::clamp<int64_t>(position < 0 ? position + length : position, 0, length);
    sizes.push_back(std::max<int64_t>(end - starts.back(), 0));
    starts.push_back(end);
  }
  sizes.push_back(length - starts.back());
  if (std::ranges::is_sorted(starts)) return pieces(x, axis, sizes);
  std::vector<Tensor> parts(sizes.size());
  for (size_t i = 0; i < sizes.size(); ++i) parts[i] = narrowed(x, axis, starts[i], sizes[i]);
  return parts;
}

}  // namespace

Results atleast_1d(const std::vector<Tensor>& inputs) {
  const Call call;
  return raised(inputs, 0, 0);
}

Results atleast_2d(const std::vector<Tensor>& inputs) {
  const Call call;
  return raised(atleast_1d(inputs), 1, 0);
}

Results atleast_3d(const std::vector<Tensor>& inputs) {
  const Call call;
  return raised(atleast_2d(inputs), 2, 2);
}

Tensor hstack(const std::vector<Tensor>& x) {
  const Call call;
  return concat(atleast_1d(x), !x.empty() && x[0].ndim() > 1 ? 1 : 0);
}

Tensor vstack(const std::vector<Tensor>& x) {
  const Call call;
  return concat(atleast_2d(x), 0);
}

Tensor dstack(const std::vector<Tensor>& x) {
  const Call call;
  return concat(atleast_3d(x), 2);
}

Tensor column_stack(const std::vector<Tensor>& x) {
  const Call call;
  return concat(raised(atleast_1d(x), 1, 1), 1);
}

Tensor block_diag(const std::vector<Tensor>& inputs) {
  const Call call;
  std::vector<Tensor> blocks = atleast_2d(inputs);
  int64_t right = 0;
  for (const Tensor& block : blocks) {
    if (block.ndim() > 2) {
      fail<ValueError>("each input must have at most 2 axes, not shape {}", block.shape());
    }
    right = checked_count({right + block.shape()[1]});
  }
  int64_t left = 0;
  for (Tensor& block : blocks) {
    const int64_t width = block.shape()[1];
    right -= width;
    block = padded(block, {0, left}, {0, right});
    left += width;
  }
  return concat(blocks, 0);
}

std::vector<Tensor> tensor_split(const Tensor& x, const Integers& num_or_indices, int64_t axis) {
  const Call call;
  const int along = existing_axis(x, axis);
  return num_or_indices.is_single ? split_evenly(x, num_or_indices[0], along)
                                  : split_at(x, num_or_indices, along);
}

std::vector<Tensor> hsplit(const Tensor& x, const Integers& num_or_indices) {
  const Call call;
  return tensor_split(x, num_or_indices, x.ndim() > 1 ? 1 : 0);
}

std::vector<Tensor> vsplit(const Tensor& x, const Integers& num_or_indices) {
  const Call call;
  require_rank(x, "x", 2);
  return tensor_split(x, num_or_indices, 0);
}

std::vector<Tensor> dsplit(const Tensor& x, const Integers& num_or_indices) {
  const Call call;
  require_rank(x, "x", 3);
  return tensor_split(x, num_or_indices, 2);
}

}  // namespace naught
