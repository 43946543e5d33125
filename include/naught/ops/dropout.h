#pragma once

#include "naught/op.h"

namespace naught {

NAUGHT_OP(
    Tensor, dropout,
    (const Tensor& x, double p = 0.5, const Axes& axis = {}, bool training = true,
     bool inplace = false, std::string_view mode = "upscale_in_train"),
    kFunctional,
    "In training, x with each element set to 0 with probability p. With `axis` there is one "
    "draw for each position along those axes. The others are divided by 1 - p; or, in the mode "
    "'downscale_in_infer', all are multiplied by it outside training.");
NAUGHT_OP(Tensor, dropout2d,
          (const Tensor& x, double p = 0.5, bool training = true,
           std::string_view data_format = "NCHW"),
          kFunctional, "dropout of whole channels of images.");
NAUGHT_OP(Tensor, dropout3d,
          (const Tensor& x, double p = 0.5, bool training = true,
           std::string_view data_format = "NCDHW"),
          kFunctional, "dropout of whole channels of volumes.");
NAUGHT_OP(Tensor, alpha_dropout, (const Tensor& x, double p = 0.5, bool training = true),
          kFunctional,
          "dropout to the lower limit of selu, scaled and shifted to keep mean 0 and variance 1.");
NAUGHT_OP(Tensor, feature_alpha_dropout, (const Tensor& x, double p = 0.5, bool training = true),
          kFunctional, "alpha_dropout of whole channels, which are on axis 1.");

}  // namespace naught
