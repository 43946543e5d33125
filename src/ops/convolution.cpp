#include "naught/ops/convolution.h"

#include "base/element.h"
#include "base/fail.h"
#include "core/map.h"
#include "ops/convolved.h"
#include "ops/floating.h"
#include "ops/sliding.h"

namespace naught {
namespace {

using routine::Convolution;

/// What a convolution and its transpose both take, checked and in the dtype to compute in.
struct Layer {
  Layer(int rank, const Tensor& images, const Tensor& filters, const std::optional<Tensor>& addend,
        int64_t groups, std::string_view data_format)
      : format(format_of(images, rank, data_format)), dtype(images.dtype()) {
    if (filters.ndim() != rank + 2) {
      fail<ValueError>("weight must have {} axes, not shape {}", rank + 2, filters.shape());
    }
    per_axis("groups", groups, 1, 1);
    if (filters.shape()[0] % groups != 0) {
      fail<ValueError>("axis 0 of a weight of shape {} cannot be cut into {} groups",
                       filters.shape(), groups);
    }
    checked_count({groups, filters.shape()[1]});
    require_floating(images, "x");
    require_floating(filters, "weight");
    if (addend) require_floating(*addend, "bias");
    dtype = promote_types(promote_types(dtype, filters.dtype()), addend ? addend->dtype() : dtype);
    x = convert(images, computed_as(dtype));
    weight = convert(filters, x.dtype());
    if (addend) bias = convert(*addend, x.dtype());
  }

  Shape kernel() const { return weight.shape().slice(2, weight.ndim()); }

  void check_channels(int64_t taken, int64_t given) const {
    if (format.channels(x.shape()) != taken) {
      fail<ValueError>("x of shape {} has {} channels, but a weight of shape {} takes {}",
                       x.shape(), format.channels(x.shape()), weight.shape(), taken);
    }
    if (bias.defined() && bias.shape() != Shape{given}) {
      fail<ValueError>("bias must have shape [{}], not {}", given, bias.shape());
    }
  }

  Convolution problem(Convolution::Side unknown, const Sliding& sliding, int64_t groups) const {
    return {unknown,
            format,
            sliding,
            x.shape()[0],
            groups,
            weight.shape()[1],
            weight.shape()[0] / groups};
  }

  ImageFormat format;
  DType dtype;
  Tensor x;
  Tensor weight;
  Tensor bias;
};

Tensor convolve(const Layer& layer, int64_t groups, SlidingOptions options) {
  const Shape& filters = layer.weight.shape();
  layer.check_channels(filters[1] * groups, filters[0]);
  options.channels_last = layer.format.channels_last;
  const Sliding sliding =
      sliding_over(layer.format.spatial(layer.x.shape()), layer.kernel(), options);
  return convert(convolved(layer.problem(Convolution::kOutput, sliding, groups),
                           {layer.x, layer.weight, {}}, layer.bias),
                 layer.dtype);
}

/// Chooses among the input sizes that give the same number of windows.
void settle_sizes(Sliding& sliding, const Integers& output_padding,
                  const std::optional<Integers>& output_size) {
  const Shape extra = per_axis("output_padding", output_padding, sliding.rank, 0);
  if (output_size && extra != Shape::filled(sliding.rank, 0)) {
    fail<ValueError>("give output_padding or output_size, not both");
  }
  const Shape wanted = per_axis("output_size", output_size.value_or(0), sliding.rank, 0);
  for (int i = 0; i < sliding.rank; ++i) {
    SlidingAxis& axis = sliding[i];
    if (output_size && (wanted[i] < axis.input || wanted[i] >= axis.input + axis.stride)) {
      fail<ValueError>("output_size[{}] must be from {} to {}, not {}", i, axis.input,
                       axis.input + axis.stride - 1, wanted[i]);
    }
    if (extra[i] >= std::max(axis.stride, axis.dilation)) {
      fail<ValueError>("output_padding {} must be below the stride {} or the dilation {}", extra[i],
                       axis.stride, axis.dilation);
    }
    resize_input(axis, output_size ? wanted[i] : axis.input + extra[i]);
  }
}

Tensor convolve_transposed(const Layer& layer, int64_t groups, SlidingOptions options,
                           const Integers& output_padding,
                           const std::optional<Integers>& output_size) {
  const Shape& filters = layer.weight.shape();
  layer.check_channels(filters[0], filters[1] * groups);
  options.channels_last = layer.format.channels_last;
  Sliding sliding = sliding_onto(layer.format.spatial(layer.x.shape()), layer.kernel(), options);
  settle_sizes(sliding, output_padding, output_size);
  const Tensor spread = convolved(layer.problem(Convolution::kInput, sliding, groups),
                                  {Tensor(), layer.weight, layer.x});
  if (!layer.bias.defined()) return convert(spread, layer.dtype);
  return map(kSum, {spread, along_channels(layer.bias, layer.format)}, layer.dtype);
}

}  // namespace

Tensor conv1d(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias,
              const Integers& stride, const Padding& padding, const Integers& dilation,
              int64_t groups, std::string_view data_format) {
  const Call call;
  return convolve({1, x, weight, bias, groups, data_format}, groups, {stride, padding, dilation});
}

Tensor conv2d(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias,
              const Integers& stride, const Padding& padding, const Integers& dilation,
              int64_t groups, std::string_view data_format) {
  const Call call;
  return convolve({2, x, weight, bias, groups, data_format}, groups, {stride, padding, dilation});
}

Tensor conv3d(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias,
              const Integers& stride, const Padding& padding, const Integers& dilation,
              int64_t groups, std::string_view data_format) {
  const Call call;
  return convolve({3, x, weight, bias, groups, data_format}, groups, {stride, padding, dilation});
}

Tensor conv1d_transpose(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias,
                        const Integers& stride, const Padding& padding,
                        const Integers& output_padding, int64_t groups, const Integers& dilation,
                        const std::optional<Integers>& output_size, std::string_view data_format) {
  const Call call;
  return convolve_transposed({1, x, weight, bias, groups, data_format}, groups,
                             {stride, padding, dilation}, output_padding, output_size);
}

Tensor conv2d_transpose(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias,
                        const Integers& stride, const Padding& padding,
                        const Integers& output_padding, const Integers& dilation, int64_t groups,
                        const std::optional<Integers>& output_size, std::string_view data_format) {
  const Call call;
  return convolve_transposed({2, x, weight, bias, groups, data_format}, groups,
                             {stride, padding, dilation}, output_padding, output_size);
}

Tensor conv3d_transpose(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias,
                        const Integers& stride, const Padding& padding,
                        const Integers& output_padding, int64_t groups, const Integers& dilation,
                        const std::optional<Integers>& output_size, std::string_view data_format) {
  const Call call;
  return convolve_transposed({3, x, weight, bias, groups, data_format}, groups,
                             {stride, padding, dilation}, output_padding, output_size);
}

}  // namespace naught
