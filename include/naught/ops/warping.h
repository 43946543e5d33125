#pragma once

#include "naught/op.h"

namespace naught {

NAUGHT_OP(Tensor, affine_grid,
          (const Tensor& theta, const Shape& out_shape, bool align_corners = true), kFunctional,
          "The grid [N, H, W, 2] for grid_sample that the matrices theta [N, 2, 3] make of the "
          "pixels of `out_shape` = [N, C, H, W], whose spatial sizes alone count. Volumes have one "
          "more of each.");
NAUGHT_OP(
    Tensor, grid_sample,
    (const Tensor& x, const Tensor& grid, std::string_view mode = "bilinear",
     std::string_view padding_mode = "zeros", bool align_corners = true),
    kFunctional,
    "Images or volumes x, read at the points of `grid`, whose last axis is (x, y) or (x, y, "
    "z). -1 and 1 are the centres of the outer pixels, or without `align_corners` their outer "
    "edges. `mode` is 'bilinear' or 'nearest', and `padding_mode` is 'zeros', 'border' or "
    "'reflection'. An image without pixels reads as zeros.");
NAUGHT_OP(
    Tensor, deform_conv2d,
    (const Tensor& x, const Tensor& offset, const Tensor& weight,
     const std::optional<Tensor>& bias = {}, const Integers& stride = 1,
     const Integers& padding = 0, const Integers& dilation = 1, int64_t deformable_groups = 1,
     int64_t groups = 1, const std::optional<Tensor>& mask = {}),
    kVision,
    "A convolution whose taps are moved by `offset`, read bilinearly, and scaled by `mask`. "
    "For each deformable group and tap, the mask has a channel and the offset two: y, then x.");

}  // namespace naught
