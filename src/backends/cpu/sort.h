#pragma once

#include <algorithm>
#include <limits>

#include "backends/cpu/simd/keys.h"
#include "naught/dtype.h"

// Sorting keys, for the Sort primitive and the routines that are built like it.

namespace naught::cpu {

/// Calls `visitor.template operator()<Key>()` with the key type for rows of this dtype.
template <class Visitor>
decltype(auto) visit_key(DType dtype, Visitor&& visitor) {
  return size_of(dtype) == 4 ? visitor.template operator()<int32_t>()
                             : visitor.template operator()<int64_t>();
}

/// Whether positions in a row this long fit the narrow keys, as the loops need.
inline bool fits_keys(int64_t length) { return length <= std::numeric_limits<int32_t>::max(); }

/// Short rows are taken several at a time.
inline int64_t rows_per_batch(int64_t length) { return std::max<int64_t>(512 / length, 1); }

/// `alone` says that no other rows are being sorted, so this one may take the threads.
template <class Key>
void sort_keys(Key* keys, int64_t count, bool alone = false);

/// Writes the positions that sort the keys, and keep equal ones in order.
template <class Key>
void sort_positions(int64_t* positions, const Key* keys, int64_t count, bool alone = false);

/// Likewise for rows of elements, which are floating or else integers.
template <class Key>
void order_rows(int64_t* positions, const Key* elements, int64_t rows, int64_t length,
                bool floating, bool descending, bool alone = false);

}  // namespace naught::cpu
