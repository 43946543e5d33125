#include "naught/selected_rows.h"

#include "base/fail.h"
#include "core/index.h"
#include "core/map.h"
#include "core/views.h"

namespace naught {

SelectedRows::SelectedRows(const Tensor& rows, const Tensor& value, int64_t height) {
  const Call call;
  if (rows.ndim() != 1) fail<ValueError>("rows must be 1-D, not of shape {}", rows.shape());
  if (height < 0) fail<ValueError>("height must not be negative, but is {}", height);
  assemble(checked_index(rows, height, /*wraps=*/false), value, height);
}

SelectedRows::SelectedRows(const Tensor& tensor) : Tensor(tensor) {
  if (!is_selected_rows()) fail<TypeError>("the tensor is dense, not a SelectedRows");
}

void SelectedRows::assemble(const Tensor& rows, const Tensor& value, int64_t height) {
  Array form = array_of(value);
  if (value.ndim() < 1 || value.shape()[0] != rows.numel()) {
    fail<ValueError>("a value of shape {} does not suit {} rows", value.shape(), rows.numel());
  }
  check_same_device(array_of(rows).backend(), form.backend());
  form.shape[0] = height;
  checked_count(form.shape);
  static_cast<Tensor&>(*this) = make_tensor(std::move(form));
  impl()->sparse = std::make_unique<SparseRows>(SparseRows{rows, reshaped(value, value.shape())});
}

SelectedRows SelectedRows::with_value(const Tensor& value) const {
  const Call call;
  SelectedRows result;
  result.assemble(impl()->sparse->rows, value, height());
  return result;
}

// A copy, since the rows have been checked and must not change.
Tensor SelectedRows::rows() const { return copy(impl()->sparse->rows, DType::int64); }
// A view, for the same reason.
Tensor SelectedRows::value() const {
  const Tensor& own = impl()->sparse->value;
  return reshaped(own, own.shape());
}

Tensor SelectedRows::to_dense() const {
  const Call call;
  const Tensor& positions = impl()->sparse->rows;
  const Shape column = positions.shape() + Shape::filled(ndim() - 1, 1);
  return scatter_add(shape(), {reshaped(positions, column)}, value());
}

}  // namespace naught
