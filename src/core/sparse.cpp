#include "core/sparse.h"

#include "base/element.h"
#include "core/index.h"
#include "core/map.h"
#include "core/views.h"

namespace naught {

SelectedRows sparse_sum(const std::vector<SelectedRows>& parts) {
  std::vector<Tensor> rows;
  std::vector<Tensor> values;
  for (const SelectedRows& part : parts) {
    rows.push_back(part.rows());
    values.push_back(part.value());
  }
  return {joined(rows, 0), joined(values, 0), parts[0].height()};
}

void add_rows(const Tensor& dense, const SelectedRows& sparse) {
  const Tensor rows = sparse.rows();
  const Tensor value = sparse.value();
  const Shape column = rows.shape() + Shape::filled(dense.ndim() - 1, 1);
  const Tensor at = reshaped(rows, column);
  if (computed_as(dense.dtype()) == dense.dtype()) return scatter_add_into(dense, {at}, value);
  // Scatter adds no half types, so the terms of each row are first collected in its last one.
  const Tensor last = make_tensor(array_of(dense).backend(), Shape{sparse.height()}, DType::int64);
  scatter_into(last, {rows}, iota(rows.numel(), rows.place()));
  const Tensor slots = lookup(last, {at});
  const Tensor totals = lookup(scatter_add(value.shape(), {slots}, value), {slots});
  scatter_into(dense, {at}, map(kSum, {lookup(dense, {at}), totals}));
}

SelectedRows without_rows(const SelectedRows& sparse) {
  Shape shape = sparse.shape();
  shape[0] = 0;
  return {iota(0, sparse.place()), filled(shape, 0, sparse.dtype(), sparse.place()),
          sparse.height()};
}

Tensor densified(const Tensor& x) { return x.is_selected_rows() ? SelectedRows(x).to_dense() : x; }

}  // namespace naught
