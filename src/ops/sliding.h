#pragma once

#include "base/sliding.h"
#include "naught/op.h"

// The arguments and the shape rule that all windowed operators share.

namespace naught {

/// Throws unless x is a batch of images of `rank` dimensions, and `data_format` names their axes.
/// By default the channels come first.
ImageFormat format_of(const Tensor& x, int rank, std::optional<std::string_view> data_format = {});
Tensor with_axis_moved(const Tensor& x, int from, int to);
/// A view with the axes batch, channels, space; and the reverse.
Tensor channels_first(const Tensor& images, ImageFormat format);
Tensor in_format(const Tensor& channels_first, ImageFormat format);

bool equal_ignoring_case(std::string_view a, std::string_view b);

/// One value for each of `rank` axes, from an argument that gives that many or a single one.
/// Throws unless they are from `least` to 2^31 - 1, so that products of two cannot overflow.
Shape per_axis(std::string_view name, const Integers& values, int rank, int64_t least);

/// "SAME" or "VALID"; one size; one for each axis; before and after for each axis; or those with
/// zeros for the batch and the channels too.
using Padding = std::variant<Integers, std::string_view>;

/// Borrows arguments as the user gave them.
struct SlidingOptions {
  const Integers& stride;
  const Padding& padding;
  const Integers& dilation;
  /// A last window may reach past the padding, rather than leave elements out.
  bool ceil_mode = false;
  bool channels_last = false;
};

/// The windows of size `kernel` over images whose spatial sizes are `input`.
Sliding sliding_over(const Shape& input, const Shape& kernel, const SlidingOptions& options);

/// For a transposed operator: the smallest input that has `output` windows, which may be negative.
/// Settle each size with `resize_input`.
Sliding sliding_onto(const Shape& output, const Shape& kernel, const SlidingOptions& options);
/// Throws if the size is negative, unless there is no window: then it is 0.
void resize_input(SlidingAxis& axis, int64_t size);

}  // namespace naught
