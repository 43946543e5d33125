#include "base/fail.h"
#include "core/map.h"
#include "core/views.h"
#include "naught/ops/resizing.h"
#include "ops/padded.h"
#include "ops/sliding.h"

namespace naught {
namespace {

/// `size / parts`, which must be whole.
int64_t share_of(std::string_view what, int64_t size, int64_t parts) {
  if (size % parts != 0) fail<ValueError>("{} must be a multiple of {}, not {}", what, parts, size);
  return size / parts;
}

/// A copy of x, with its axes cut into `parts` and those put in `order`.
Tensor rearranged(const Tensor& x, const Shape& parts, const Shape& order, const Shape& result) {
  checked_count(parts);
  return reshaped(copy(permuted(reshaped(x, parts), order), x.dtype()), result);
}

}  // namespace

Tensor pixel_shuffle(const Tensor& x, int64_t upscale_factor, std::string_view data_format) {
  const Call call;
  const ImageFormat format = format_of(x, 2, data_format);
  const int64_t r = per_axis("upscale_factor", upscale_factor, 1, 1)[0];
  const int64_t n = x.shape()[0];
  const int64_t c = share_of("the number of channels", format.channels(x.shape()), r * r);
  const Shape size = format.spatial(x.shape());
  const Shape result =
      format.shape(n, c, {checked_count({size[0], r}), checked_count({size[1], r})});
  const Shape parts =
      format.channels_last ? Shape{n} + size + Shape{c, r, r} : Shape{n, c, r, r} + size;
  return rearranged(x, parts, {0, 1, 4, 2, 5, 3}, result);
}

Tensor pixel_unshuffle(const Tensor& x, int64_t downscale_factor, std::string_view data_format) {
  const Call call;
  const ImageFormat format = format_of(x, 2, data_format);
  const int64_t r = per_axis("downscale_factor", downscale_factor, 1, 1)[0];
  const int64_t n = x.shape()[0];
  const int64_t c = format.channels(x.shape());
  const int64_t h = share_of("the height", format.spatial(x.shape())[0], r);
  const int64_t w = share_of("the width", format.spatial(x.shape())[1], r);
  return rearranged(x, format.channels_last ? Shape{n, h, r, w, r, c} : Shape{n, c, h, r, w, r},
                    {0, 1, 3, 5, 2, 4}, format.shape(n, checked_count({c, r, r}), {h, w}));
}

Tensor channel_shuffle(const Tensor& x, int64_t groups, std::string_view data_format) {
  const Call call;
  const ImageFormat format = format_of(x, 2, data_format);
  per_axis("groups", groups, 1, 1);
  Shape parts = x.shape();
  const int axis = format.channel_axis();
  parts[axis] = share_of("the number of channels", parts[axis], groups);
  parts.insert(axis, groups);
  Shape order{0, 1, 2, 3, 4};
  std::swap(order[axis], order[axis + 1]);
  return rearranged(x, parts, order, x.shape());
}

Tensor temporal_shift(const Tensor& x, int64_t seg_num, double shift_ratio,
                      std::string_view data_format) {
  const Call call;
  const ImageFormat format = format_of(x, 2, data_format);
  per_axis("seg_num", seg_num, 1, 1);
  if (!(shift_ratio >= 0 && shift_ratio <= 0.5)) {
    fail<ValueError>("shift_ratio must be from 0 to 0.5, not {}", shift_ratio);
  }
  const Shape clips =
      Shape{share_of("the batch size", x.shape()[0], seg_num), seg_num} + x.shape().slice(1, 4);
  checked_count(clips);
  const int64_t channels = format.channels(x.shape());
  const float share = static_cast<float>(channels) * static_cast<float>(shift_ratio);
  const int64_t delayed = std::min(static_cast<int64_t>(share), channels);
  const int64_t moved = std::min(static_cast<int64_t>(2 * share), channels);

  const int axis = format.channel_axis() + 1;
  std::vector<Tensor> parts =
      pieces(reshaped(x, clips), axis, {delayed, moved - delayed, channels - moved});
  const Shape add_frame{0, 1, 0, 0, 0};
  const Shape drop_frame{0, -1, 0, 0, 0};
  parts[0] = padded(parts[0], add_frame, drop_frame);
  parts[1] = padded(parts[1], drop_frame, add_frame);
  return reshaped(joined(parts, axis), x.shape());
}

}  // namespace naught
