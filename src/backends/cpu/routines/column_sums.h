#pragma once

#include <cstdint>
#include <functional>
#include <vector>

namespace naught::cpu {

/// Adds to `sums`, which start at 0, what the rows in [begin, end) contribute.
using RowsAdder = std::function<void(int64_t begin, int64_t end, float* sums)>;

/// `length` sums over all the rows of a matrix. It is cut by its shape alone, so the bits do not
/// depend on the number of threads.
std::vector<float> column_sums(int64_t rows, int64_t width, int64_t length, const RowsAdder& add);

}  // namespace naught::cpu
