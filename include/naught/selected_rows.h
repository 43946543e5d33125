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

  const Tensor& rows() const;
  const Tensor& value() const;
  int64_t height() const { return shape()[0]; }

  /// Repeated rows add up.
  Tensor to_dense() const;
};

}  // namespace naught
