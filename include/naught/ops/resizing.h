#pragma once

#include "naught/op.h"

namespace naught {

NAUGHT_OP(Tensor, interpolate,
          (const Tensor& x, const std::optional<Integers>& size = {},
           const std::optional<Numbers>& scale_factor = {}, std::string_view mode = "nearest",
           bool align_corners = false, int64_t align_mode = 0,
           std::optional<std::string_view> data_format = {},
           std::optional<bool> recompute_scale_factor = {}, bool antialias = false),
          kFunctional,
          "Sequences, images or volumes resized to `size`, or by `scale_factor`. `mode` is "
          "'nearest', 'linear', 'bilinear', 'trilinear', 'bicubic' or 'area'. The outer edges of "
          "the first and last pixels stay in place; with `align_corners` their centres do; and in "
          "the linear modes with `align_mode` 1, the first centre does. `recompute_scale_factor` "
          "samples at the ratio of the whole sizes. `antialias` widens the filter when shrinking. "
          "Integers are rounded to the nearest.");
NAUGHT_OP(Tensor, upsample,
          (const Tensor& x, const std::optional<Integers>& size = {},
           const std::optional<Numbers>& scale_factor = {}, std::string_view mode = "nearest",
           bool align_corners = false, int64_t align_mode = 0,
           std::optional<std::string_view> data_format = {}),
          kFunctional, "The same as interpolate.");

NAUGHT_OP(Tensor, pixel_shuffle,
          (const Tensor& x, int64_t upscale_factor, std::string_view data_format = "NCHW"),
          kFunctional,
          "Larger images, in which each run of `upscale_factor` squared channels has become a "
          "square of pixels.");
NAUGHT_OP(Tensor, pixel_unshuffle,
          (const Tensor& x, int64_t downscale_factor, std::string_view data_format = "NCHW"),
          kFunctional, "The reverse of pixel_shuffle.");
NAUGHT_OP(Tensor, channel_shuffle,
          (const Tensor& x, int64_t groups, std::string_view data_format = "NCHW"), kFunctional,
          "x with the channels of `groups` equal groups interleaved.");
NAUGHT_OP(
    Tensor, temporal_shift,
    (const Tensor& x, int64_t seg_num, double shift_ratio = 0.25,
     std::string_view data_format = "NCHW"),
    kFunctional,
    "Takes the batch as clips of `seg_num` frames. Each frame gets the first `shift_ratio` of "
    "its channels from the frame before, and as many from the frame after; or zeros.");

}  // namespace naught
