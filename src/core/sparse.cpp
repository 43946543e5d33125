#include "core/sparse.h"

#include "base/element.h"
#include "core/index.h"
#include "core/map.h"
#include "core/views.h"

namespace naught {
namespace {

/// For each mention of a row, the position of one that stands for them all. Only the mentioned
/// elements of the table are ever touched.
Tensor chosen_mentions(const SelectedRows& sparse) {
  const Tensor& rows = sparse.impl()->sparse->rows;
  const Tensor table = make_tensor(array_of(rows).backend(), Shape{sparse.height()}, DType::int64);
  scatter_into(table, {rows}, iota(rows.numel(), rows.place()));
  const Tensor at = row_index(sparse);
  return reshaped(lookup(table, {rows}), at.shape());
}

}  // namespace

SelectedRows sparse_sum(const std::vector<SelectedRows>& parts) {
  std::vector<Tensor> rows;
  std::vector<Tensor> values;
  for (const SelectedRows& part : parts) {
    rows.push_back(part.rows());
    values.push_back(part.value());
  }
  return {joined(rows, 0), joined(values, 0), parts[0].height()};
}

Tensor row_index(const SelectedRows& sparse) {
  const Tensor& rows = sparse.impl()->sparse->rows;
  return reshaped(rows, rows.shape() + Shape::filled(sparse.ndim() - 1, 1));
}

Tensor merged_value(const SelectedRows& sparse) {
  const Tensor value = sparse.value();
  return scatter_add(value.shape(), {chosen_mentions(sparse)}, value);
}

Tensor row_totals(const SelectedRows& sparse) {
  const Tensor value = sparse.value();
  const Tensor slots = chosen_mentions(sparse);
  return lookup(scatter_add(value.shape(), {slots}, value), {slots});
}

void add_rows(const Tensor& dense, const SelectedRows& sparse) {
  const Tensor at = row_index(sparse);
  if (computed_as(dense.dtype()) == dense.dtype()) {
    return scatter_add_into(dense, {at}, sparse.value());
  }
  // Scatter adds no half types in place.
  scatter_into(dense, {at}, map(kSum, {lookup(dense, {at}), row_totals(sparse)}));
}

SelectedRows without_rows(const SelectedRows& sparse) {
  Shape shape = sparse.shape();
  shape[0] = 0;
  return {iota(0, sparse.place()), filled(shape, 0, sparse.dtype(), sparse.place()),
          sparse.height()};
}

Tensor densified(const Tensor& x) { return x.is_selected_rows() ? SelectedRows(x).to_dense() : x; }

}  // namespace naught
