#pragma once

#include <cstring>

#include "backends/cpu/simd/loops.h"
#include "device/plan.h"

// For the kernels that only move elements: a walk as rectangles of its last two axes, and their
// rows.

namespace naught::cpu {

inline constexpr int64_t kLineBytes = 64;

/// One operand in the rectangle that starts at `position`.
template <class T>
struct Sheet {
  Sheet(const Plan& walk, int operand, int64_t position)
      : start(walk.operands[operand].address.as<T>() +
              (position > 0 ? walk.offset_at(operand, position) : 0)),
        row_step(walk.rank > 1 ? walk.operands[operand].strides[walk.rank - 2] : 0),
        step(walk.operands[operand].strides[walk.rank - 1]) {}

  T& operator()(int64_t row, int64_t column) const { return start[row * row_step + column * step]; }

  T* start;
  int64_t row_step;
  int64_t step;
};

/// Calls `visit(position, rows, columns)` on rectangles that cover the positions [begin, end).
template <class Visit>
void for_each_sheet(const Plan& walk, int64_t begin, int64_t end, const Visit& visit) {
  const int64_t width = walk.extents[walk.rank - 1];
  const int64_t height = walk.rank > 1 ? walk.extents[walk.rank - 2] : 1;
  for (int64_t at = begin; at < end;) {
    const int64_t columns = std::min(width - at % width, end - at);
    const int64_t rows =
        columns < width ? 1 : std::min(height - at / width % height, (end - at) / width);
    visit(at, rows, columns);
    at += rows * columns;
  }
}

/// Whether to write rows of this length past the caches. A part of a line is slow that way.
inline bool should_stream(int64_t total_bytes, int64_t row_bytes, bool packed) {
  return total_bytes >= kUncachedBytes &&
         (row_bytes >= 32 * kLineBytes || (packed && row_bytes % kLineBytes == 0));
}

/// Fills a contiguous row from elements that are `step` apart.
template <class T>
[[gnu::always_inline]] inline void copy_row(T* to, const T* from, int64_t step, int64_t count,
                                            bool streams = false) {
  if (count == 1) {
    *to = *from;
  } else if (step == 1) {
    if (streams) return stream(to, from, count * sizeof(T));
    std::memmove(to, from, count * sizeof(T));
  } else if (step == 0) {
    std::fill_n(to, count, T(*from));
  } else if (step == -1) {
    std::reverse_copy(from - count + 1, from + 1, to);
  } else {
    for (int64_t i = 0; i < count; ++i) to[i] = from[i * step];
  }
}

inline void prefetch(const void* start, int64_t bytes) {
  for (int64_t at = 0; at < bytes; at += kLineBytes) {
    __builtin_prefetch(static_cast<const std::byte*>(start) + at);
  }
}

/// The processor cannot guess where a later row starts, so we ask for its first lines.
inline constexpr int64_t kRowsAhead = 8;
inline void prefetch_start(const void* row, int64_t bytes) {
  prefetch(row, std::min(bytes, 8 * kLineBytes));
}

/// Nor can it follow `visits` at random to one row. If they will reach most of its lines, and the
/// rows are too many to be in the cache already, we ask for it all.
inline void prefetch_for_visits(const void* row, int64_t bytes, int64_t visits, int64_t rows) {
  constexpr int64_t kCachedBytes = 1 << 20;
  if (bytes <= std::min(visits * kLineBytes, kCachedBytes / 8) && rows * bytes > kCachedBytes) {
    prefetch(row, bytes);
  }
}

}  // namespace naught::cpu
