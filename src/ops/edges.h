#pragma once

#include "base/fail.h"
#include "core/views.h"

namespace naught {

/// Integers that name nodes or edges, as a vector. They may come as a column.
inline Tensor id_vector(const Tensor& ids, std::string_view name) {
  if (!is_integer(ids.dtype())) fail<TypeError>("{} must hold integers, not {}", name, ids.dtype());
  if (ids.ndim() == 1) return ids;
  if (ids.ndim() != 2 || ids.shape()[1] != 1) {
    fail<ValueError>("{} must be 1-D or one column, not of shape {}", name, ids.shape());
  }
  return reshaped(ids, {ids.numel()});
}

inline void check_same_length(std::string_view a, int64_t first, std::string_view b,
                              int64_t second) {
  if (first != second) {
    fail<ValueError>("{} has {} rows and {} has {}; they must match", a, first, b, second);
  }
}

}  // namespace naught
