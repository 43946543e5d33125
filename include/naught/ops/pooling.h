#pragma once

#include "naught/op.h"

namespace naught {

NAUGHT_OP(Tensor, avg_pool1d,
          (const Tensor& x, const Integers& kernel_size, const std::optional<Integers>& stride = {},
           const std::variant<Integers, std::string_view>& padding = 0, bool exclusive = true,
           bool ceil_mode = false),
          kFunctional, "As avg_pool2d, over sequences.");
NAUGHT_OP(
    Tensor, avg_pool2d,
    (const Tensor& x, const Integers& kernel_size, const std::optional<Integers>& stride = {},
     const std::variant<Integers, std::string_view>& padding = 0, bool ceil_mode = false,
     bool exclusive = true, std::optional<double> divisor_override = {},
     std::string_view data_format = "NCHW"),
    kFunctional,
    "The mean of each window. `stride` defaults to the kernel's size, and `padding` is as in "
    "conv2d. With `ceil_mode` a last window may reach past the padding. The padding counts as "
    "zeros unless `exclusive`; `divisor_override` divides each sum in place of its count.");
NAUGHT_OP(Tensor, avg_pool3d,
          (const Tensor& x, const Integers& kernel_size, const std::optional<Integers>& stride = {},
           const std::variant<Integers, std::string_view>& padding = 0, bool ceil_mode = false,
           bool exclusive = true, std::optional<double> divisor_override = {},
           std::string_view data_format = "NCDHW"),
          kFunctional, "As avg_pool2d, over volumes.");

NAUGHT_OP(Results, max_pool1d,
          (const Tensor& x, const Integers& kernel_size, const std::optional<Integers>& stride = {},
           const std::variant<Integers, std::string_view>& padding = 0, bool return_mask = false,
           bool ceil_mode = false),
          kFunctional, "As max_pool2d, over sequences.");
NAUGHT_OP(Results, max_pool2d,
          (const Tensor& x, const Integers& kernel_size, const std::optional<Integers>& stride = {},
           const std::variant<Integers, std::string_view>& padding = 0, bool return_mask = false,
           bool ceil_mode = false, std::string_view data_format = "NCHW"),
          kFunctional,
          "The first largest element, or NaN, of each window; -inf if the window is all padding. "
          "The mask holds the elements' int32 positions in their flattened planes, or -1. The "
          "windows are as in avg_pool2d.");
NAUGHT_OP(Results, max_pool3d,
          (const Tensor& x, const Integers& kernel_size, const std::optional<Integers>& stride = {},
           const std::variant<Integers, std::string_view>& padding = 0, bool return_mask = false,
           bool ceil_mode = false, std::string_view data_format = "NCDHW"),
          kFunctional, "As max_pool2d, over volumes.");

NAUGHT_OP(Tensor, lp_pool1d,
          (const Tensor& x, double norm_type, const Integers& kernel_size,
           const std::optional<Integers>& stride = {},
           const std::variant<Integers, std::string_view>& padding = 0, bool ceil_mode = false,
           std::string_view data_format = "NCL"),
          kFunctional, "As lp_pool2d, over sequences.");
NAUGHT_OP(Tensor, lp_pool2d,
          (const Tensor& x, double norm_type, const Integers& kernel_size,
           const std::optional<Integers>& stride = {},
           const std::variant<Integers, std::string_view>& padding = 0, bool ceil_mode = false,
           std::string_view data_format = "NCHW"),
          kFunctional,
          "sum(x ** p) ** (1 / p) over each window, for p = `norm_type`; the largest element for "
          "inf, and the smallest for -inf. The windows are as in avg_pool2d.");

NAUGHT_OP(Tensor, adaptive_avg_pool1d, (const Tensor& x, const Integers& output_size), kFunctional,
          "As adaptive_avg_pool2d, over sequences.");
NAUGHT_OP(Tensor, adaptive_avg_pool2d,
          (const Tensor& x, const Integers& output_size, std::string_view data_format = "NCHW"),
          kFunctional,
          "The means of `output_size` nearly equal windows that cover each axis; NaN over an empty "
          "axis. A size of None, or -1, keeps its axis.");
NAUGHT_OP(Tensor, adaptive_avg_pool3d,
          (const Tensor& x, const Integers& output_size, std::string_view data_format = "NCDHW"),
          kFunctional, "As adaptive_avg_pool2d, over volumes.");

NAUGHT_OP(Results, adaptive_max_pool1d,
          (const Tensor& x, const Integers& output_size, bool return_mask = false), kFunctional,
          "As adaptive_max_pool2d, over sequences.");
NAUGHT_OP(
    Results, adaptive_max_pool2d,
    (const Tensor& x, const Integers& output_size, bool return_mask = false), kFunctional,
    "As max_pool2d, with the windows of adaptive_avg_pool2d. Over an empty axis it is an error.");
NAUGHT_OP(Results, adaptive_max_pool3d,
          (const Tensor& x, const Integers& output_size, bool return_mask = false), kFunctional,
          "As adaptive_max_pool2d, over volumes.");

NAUGHT_OP(
    Results, fractional_max_pool2d,
    (const Tensor& x, const Integers& output_size, const std::optional<Integers>& kernel_size = {},
     std::optional<double> random_u = {}, bool return_mask = false),
    kFunctional,
    "As adaptive_max_pool2d, with windows whose starts are rounded at an offset `random_u` in (0, "
    "1), which is drawn if not given. They abut, unless `kernel_size` gives their size.");
NAUGHT_OP(Results, fractional_max_pool3d,
          (const Tensor& x, const Integers& output_size,
           const std::optional<Integers>& kernel_size = {}, std::optional<double> random_u = {},
           bool return_mask = false),
          kFunctional, "As fractional_max_pool2d, over volumes.");

NAUGHT_OP(Tensor, max_unpool1d,
          (const Tensor& x, const Tensor& indices, const Integers& kernel_size,
           const std::optional<Integers>& stride = {},
           const std::variant<Integers, std::string_view>& padding = 0,
           std::string_view data_format = "NCL", const std::optional<Integers>& output_size = {}),
          kFunctional, "As max_unpool2d, over sequences.");
NAUGHT_OP(Tensor, max_unpool2d,
          (const Tensor& x, const Tensor& indices, const Integers& kernel_size,
           const std::optional<Integers>& stride = {},
           const std::variant<Integers, std::string_view>& padding = 0,
           std::string_view data_format = "NCHW", const std::optional<Integers>& output_size = {}),
          kFunctional,
          "Zeros shaped like the input of max_pool2d, with x written at the positions in its mask, "
          "`indices`.");
NAUGHT_OP(Tensor, max_unpool3d,
          (const Tensor& x, const Tensor& indices, const Integers& kernel_size,
           const std::optional<Integers>& stride = {},
           const std::variant<Integers, std::string_view>& padding = 0,
           std::string_view data_format = "NCDHW", const std::optional<Integers>& output_size = {}),
          kFunctional, "As max_unpool2d, over volumes.");

}  // namespace naught
