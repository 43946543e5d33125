#pragma once

#include "ops/sliding.h"
#include "ops/taps.h"

// What the average and the max poolings share.

namespace naught {

/// The windows of a pooling, from its arguments.
struct Pooling {
  Pooling(int rank, const Tensor& x, const Integers& kernel_size,
          const std::optional<Integers>& stride, const Padding& padding, bool ceil_mode,
          std::string_view data_format);

  /// None if they would be large beside x. The composites need no tables.
  std::optional<Tables> tables(const Tensor& x) const;

  ImageFormat format;
  Sliding sliding;
};

/// `output_size`, with the input's size in place of each -1.
Shape adaptive_sizes(const Shape& input, const Integers& output_size);

Results max_pooled(const Tensor& x, const Pooling& pooling, bool return_mask);
/// x has a floating dtype.
Tensor adaptive_means(const Tensor& x, ImageFormat format, const Shape& output);

}  // namespace naught
