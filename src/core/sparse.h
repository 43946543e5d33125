#pragma once

#include <vector>

#include "naught/selected_rows.h"

// Sums of SelectedRows, at the cost of the rows that they hold. None is recorded.

namespace naught {

/// The parts have one shape.
SelectedRows sparse_sum(const std::vector<SelectedRows>& parts);

/// dense += sparse.
void add_rows(const Tensor& dense, const SelectedRows& sparse);

/// Zeros of the same shape.
SelectedRows without_rows(const SelectedRows& sparse);

/// x itself unless it is a SelectedRows.
Tensor densified(const Tensor& x);

}  // namespace naught
