#pragma once

#include "core/formula.h"

// What the operators that order or choose elements share.

namespace naught {

extern const Formula kIsNumber;

/// A tensor as a contiguous matrix whose rows run along some of its axes.
class Rows {
 public:
  Rows(const Tensor& x, AxisSet axes);
  Rows(const Tensor& x, int64_t axis) : Rows(x, normalize_axes(axis, x.ndim())) {}

  const Tensor& matrix() const { return matrix_; }
  int64_t count() const { return matrix_.shape()[0]; }
  int64_t length() const { return matrix_.shape()[1]; }

  /// The elements at some int64 positions of each row, which must be in range.
  Tensor pick(const Tensor& positions) const;
  /// One value for each row, in the shape that a reduction gives.
  Tensor collapsed(const Tensor& column, bool keepdim) const;
  /// Rows of any length, laid along the only axis again.
  Tensor restored(const Tensor& rows) const;

 private:
  Shape shape_;
  AxisSet axes_;
  Tensor matrix_;
};

inline Lanes lanes_of(const Shape& shape, int axis) {
  return {shape.slice(0, axis).product(), shape[axis],
          shape.slice(axis + 1, shape.rank()).product()};
}

inline DType averaged_dtype(const Tensor& x) {
  return is_inexact(x.dtype()) ? x.dtype() : get_default_dtype();
}

/// Complex numbers have no order.
void require_real(const Tensor& x);
/// The real x without history, in a dtype that the kernels compare.
Tensor comparable(const Tensor& x);

/// The positions of the elements that have these ranks in their rows, once those are sorted.
Tensor ranked_positions(const Rows& rows, const Tensor& ranks);

/// Throws unless positions can be returned in `dtype`.
void check_position_dtype(DType dtype);

/// Whether a bool tensor is true anywhere; it waits for the device.
bool holds_anywhere(const Tensor& mask);

/// One more than the largest of some integer ids, and at least 0; it waits for the device.
int64_t size_to_hold(const Tensor& ids);

/// x without its last element along `axis`, and x without its first.
std::pair<Tensor, Tensor> neighbours(const Tensor& x, int axis);

}  // namespace naught
