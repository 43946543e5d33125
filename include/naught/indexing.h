#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "naught/tensor.h"

namespace naught {

/// Python's `start:stop:step`.
struct Slice {
  std::optional<int64_t> start{};
  std::optional<int64_t> stop{};
  int64_t step = 1;
};
struct NewAxis {};
struct Ellipsis {};

/// One entry of a subscript. A tensor is a bool mask or an array of integer positions.
using Index = std::variant<int64_t, Slice, NewAxis, Ellipsis, Tensor>;

/// `x[indices]`, by NumPy's rules. Without tensors among the indices the result is a view.
Tensor getitem(const Tensor& x, const std::vector<Index>& indices);

/// `x[indices] = value`. Throws before anything is written.
void setitem(Tensor& x, const std::vector<Index>& indices, const Operand& value);

}  // namespace naught
