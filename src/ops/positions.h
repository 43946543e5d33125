#pragma once

#include <string_view>
#include <vector>

#include "device/routines/take.h"
#include "naught/tensor.h"

// Where to read and write.

namespace naught {

/// For each axis of a bool mask, where along it the true elements are. Knowing their number saves
/// waiting for it.
std::vector<Tensor> true_positions(const Tensor& mask, std::optional<int64_t> known_count = {});

/// For runs of the given lengths, which are int64, not negative and add up to `total`, the run that
/// each position falls in.
Tensor run_owners(const Tensor& lengths, int64_t total);

void check_mask(const Tensor& mask, std::string_view name);

// The rest gives indices as Gather and Scatter take them.

/// The slices of x along `axis` at the `positions`, which are in range.
std::vector<Tensor> slices_along(const Tensor& x, const Tensor& positions, int axis);

/// The elements that `index`, of the rank of x, names along `axis`. Along the other axes the two
/// are broadcast, or else x is cut to the size of `index`.
std::vector<Tensor> elements_along(const Tensor& x, const Tensor& index, int axis, bool broadcasts);

/// The slices of x whose coordinates lie along the last axis of `index`.
struct Coordinates {
  Coordinates(const Tensor& x, const Tensor& index);

  /// x with an axis to look up, even if there are no coordinates.
  Tensor source;
  std::vector<Tensor> indices;
  /// That of all the slices together.
  Shape shape;
};

/// What a subscript that holds tensors selects: a view of x, and the lookup in it.
std::pair<Tensor, std::vector<Tensor>> resolve_subscript(const Tensor& x,
                                                         const std::vector<Tensor>& entries);

/// The backend's kernel for slices of x, where it has one. The result has no history.
std::optional<Tensor> try_take(const routine::Take& take, const Tensor& x, const Tensor& index,
                               const Shape& shape);

/// `value` in the dtype of x, to be written into it.
Tensor value_for(const Tensor& x, const Operand& value);

}  // namespace naught
