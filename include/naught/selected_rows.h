#pragma once

#include "naught/tensor.h"

namespace naught {

/// A row-sparse tensor of shape [height, ...]: row `rows[i]` holds `value[i]`. Rows may be
/// unsorted or repeated. An operator that needs a dense tensor refuses it with a TypeError.
class SelectedRows : public Tensor {
 public:
  SelectedRows(const Tensor& rows, const Tensor& value, int64_t height);
  /// Throws unless `tensor.is_selected_rows()`.
  explicit SelectedRows(const Tensor& tensor);

  Tensor rows() const;
  Tensor value() const;
  int64_t height() const { return shape()[0]; }

  /// Repeated rows add up.
  Tensor to_dense() const;
  /// The same rows and height with another value.
  SelectedRows with_value(const Tensor& value) const;

 private:
  SelectedRows() = default;
  void assemble(const Tensor& rows, const Tensor& value, int64_t height);
};

}  // namespace naught
