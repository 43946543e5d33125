#pragma once

#include "naught/op.h"

namespace naught {

NAUGHT_OP(Tensor, conv1d,
          (const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias = {},
           const Integers& stride = 1, const std::variant<Integers, std::string_view>& padding = 0,
           const Integers& dilation = 1, int64_t groups = 1, std::string_view data_format = "NCL"),
          kFunctional, "As conv2d, over sequences.");
NAUGHT_OP(Tensor, conv2d,
          (const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias = {},
           const Integers& stride = 1, const std::variant<Integers, std::string_view>& padding = 0,
           const Integers& dilation = 1, int64_t groups = 1, std::string_view data_format = "NCHW"),
          kFunctional,
          "The cross-correlation of x with a weight of shape [filters, channels / groups, height, "
          "width], plus a bias for each filter. `padding` is 'SAME', 'VALID', a size, one for each "
          "spatial axis, two for each, or a pair for every axis of x. With no channels the result "
          "is the bias.");
NAUGHT_OP(Tensor, conv3d,
          (const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias = {},
           const Integers& stride = 1, const std::variant<Integers, std::string_view>& padding = 0,
           const Integers& dilation = 1, int64_t groups = 1,
           std::string_view data_format = "NCDHW"),
          kFunctional, "As conv2d, over volumes.");

NAUGHT_OP(Tensor, conv1d_transpose,
          (const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias = {},
           const Integers& stride = 1, const std::variant<Integers, std::string_view>& padding = 0,
           const Integers& output_padding = 0, int64_t groups = 1, const Integers& dilation = 1,
           const std::optional<Integers>& output_size = {}, std::string_view data_format = "NCL"),
          kFunctional, "As conv2d_transpose, over sequences.");
NAUGHT_OP(Tensor, conv2d_transpose,
          (const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias = {},
           const Integers& stride = 1, const std::variant<Integers, std::string_view>& padding = 0,
           const Integers& output_padding = 0, const Integers& dilation = 1, int64_t groups = 1,
           const std::optional<Integers>& output_size = {}, std::string_view data_format = "NCHW"),
          kFunctional,
          "The gradient of conv2d for its input, plus a bias; the weight has shape [channels, "
          "filters / groups, height, width]. A stride maps several sizes to that of x: the result "
          "has the smallest plus `output_padding`, or else `output_size`.");
NAUGHT_OP(Tensor, conv3d_transpose,
          (const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias = {},
           const Integers& stride = 1, const std::variant<Integers, std::string_view>& padding = 0,
           const Integers& output_padding = 0, int64_t groups = 1, const Integers& dilation = 1,
           const std::optional<Integers>& output_size = {}, std::string_view data_format = "NCDHW"),
          kFunctional, "As conv2d_transpose, over volumes.");

NAUGHT_OP_AS("unfold", Tensor, unfold_patches,
             (const Tensor& x, const Integers& kernel_sizes, const Integers& strides = 1,
              const Integers& paddings = 0, const Integers& dilations = 1),
             kFunctional,
             "The patches that conv2d would read, as columns: [batch, channels * height * width of "
             "the kernel, patches]. Four paddings are top, left, bottom, right.");
NAUGHT_OP(Tensor, fold,
          (const Tensor& x, const Integers& output_sizes, const Integers& kernel_sizes,
           const Integers& strides = 1, const Integers& paddings = 0,
           const Integers& dilations = 1),
          kFunctional,
          "Images of size `output_sizes`, with each column of x added where unfold would take it.");

}  // namespace naught
