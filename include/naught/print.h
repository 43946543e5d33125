#pragma once

#include <iosfwd>
#include <string>

#include "naught/tensor.h"

namespace naught {

struct PrintOptions {
  int precision = 8;
  /// A tensor with more elements shows only `edgeitems` at each end of an axis.
  int64_t threshold = 1000;
  int64_t edgeitems = 3;
  bool sci_mode = false;
  int linewidth = 80;
};

PrintOptions get_printoptions();
void set_printoptions(const PrintOptions& options);

std::string to_string(const Tensor& tensor);
std::ostream& operator<<(std::ostream& stream, const Tensor& tensor);

}  // namespace naught
