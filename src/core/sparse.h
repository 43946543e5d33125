#pragma once

#include <vector>

#include "naught/selected_rows.h"

// Sums of SelectedRows, at the cost of the rows that they hold. None is recorded.

namespace naught {

/// The parts have one shape.
SelectedRows sparse_sum(const std::vector<SelectedRows>& parts);

/// The rows as an index for `lookup` and `scatter_into` on the dense form.
Tensor row_index(const SelectedRows& sparse);
/// A value in which one mention of each row holds that row's total, and the others 0.
Tensor merged_value(const SelectedRows& sparse);
/// One in which every mention holds it.
Tensor row_totals(const SelectedRows& sparse);

/// dense += sparse.
void add_rows(const Tensor& dense, const SelectedRows& sparse);

/// Zeros of the same shape.
SelectedRows without_rows(const SelectedRows& sparse);

/// x itself unless it is a SelectedRows.
Tensor densified(const Tensor& x);

}  // namespace naught
