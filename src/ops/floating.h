#pragma once

#include "base/fail.h"
#include "naught/tensor.h"

namespace naught {

inline void require_floating(const Tensor& x, std::string_view name) {
  if (!is_floating(x.dtype())) fail<TypeError>("{} must be floating, not {}", name, x.dtype());
}

}  // namespace naught
