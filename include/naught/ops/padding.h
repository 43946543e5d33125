#pragma once

#include "naught/op.h"

namespace naught {

NAUGHT_OP(
    Tensor, pad,
    (const Tensor& x, const Integers& pad, std::string_view mode = "constant", Scalar value = 0.0,
     std::optional<std::string_view> data_format = {}, bool pad_from_left_axis = true),
    kFunctional,
    "x with margins: of `value`, or by mode 'reflect', 'replicate' or 'circular'. `pad` lists "
    "pairs of widths, before and after, from the last spatial axis of `data_format` back; a "
    "negative width cuts. In constant mode, a pair for every axis starts from the first if "
    "`pad_from_left_axis`, and any list but one for the spatial axes from the very last.");
NAUGHT_OP(Tensor, zeropad2d,
          (const Tensor& x, const Integers& padding, std::string_view data_format = "NCHW"),
          kFunctional, "Images with margins of zeros: left, right, top and bottom.");

}  // namespace naught
