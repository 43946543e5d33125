#pragma once

#include <string_view>
#include <vector>

#include "naught/tensor.h"

// What the detection operators share.

namespace naught {

/// Throws unless the shape is [boxes, 4].
void check_boxes(const Tensor& boxes, std::string_view name);
/// Throws unless `img_size` has a height and a width for each of so many images.
void check_image_sizes(const Tensor& img_size, int64_t images);

/// A view of each position along the last axis, which stays with size 1.
std::vector<Tensor> columns_of(const Tensor& x);

/// Numbers that the host worked out from settings.
Tensor table_of(std::vector<double> numbers, const Shape& shape, DType dtype, Place place);

/// The image of each box, from the number of boxes in each image, which it checks.
Tensor images_of(const Tensor& boxes, const Tensor& counts, std::string_view name);

struct Decoding {
  /// 1 if a box includes its last pixel.
  double margin;
  /// Of the logarithm of a stretch.
  double limit = kInfinity;
};
/// The four columns of the boxes that `codes` make of `priors`. All broadcast.
std::vector<Tensor> decoded(const Tensor& priors, const Tensor& variances, const Tensor& codes,
                            const Decoding& decoding);

}  // namespace naught
