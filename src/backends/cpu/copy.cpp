#include "backends/cpu/copy.h"

#include <cstdlib>

#include "backends/cpu/sheet.h"
#include "backends/cpu/simd/square.h"
#include "backends/cpu/threads.h"
#include "base/element.h"

namespace naught::cpu {
namespace {

constexpr int kTo = 0;
constexpr int kFrom = 1;

template <class T>
void copy_rows(const Plan& plan) {
  const bool streams =
      should_stream(plan.count * sizeof(T), plan.extents[plan.rank - 1] * sizeof(T),
                    /*packed=*/false);
  parallel_for(plan.count, plan.count * 2, [&](int64_t begin, int64_t end) {
    for_each_sheet(plan, begin, end, [&](int64_t at, int64_t rows, int64_t columns) {
      const Sheet<T> to(plan, kTo, at);
      const Sheet<T> from(plan, kFrom, at);
      for (int64_t row = 0; row < rows; ++row) {
        if (to.step == 1) {
          copy_row(&to(row, 0), &from(row, 0), from.step, columns, streams);
          continue;
        }
#pragma GCC unroll 4
        for (int64_t i = 0; i < columns; ++i) to(row, i) = from(row, i);
      }
    });
    if (streams) finish_streaming();
  });
}

/// Transposes in tiles that fill most of the L1 cache, so that both sides move whole lines.
template <class T>
struct Tile {
  static constexpr int64_t kRows = 4 * kLineBytes / sizeof(T);
  static constexpr int64_t kColumns = 128;

  /// `from` holds each column contiguously.
  static void copy(T* to, int64_t to_step, const T* from, int64_t from_step, int64_t rows,
                   int64_t columns, bool streams) {
    constexpr auto kSide = static_cast<int64_t>(16 / sizeof(T));
    // Rows a power of two apart would compete for the same few places in the cache.
    constexpr int64_t kPitch = kColumns + 16;
    alignas(kLineBytes) std::array<T, kRows * kPitch> tile;
    for (int64_t j = 0; j < columns; j += kSide) {
      const int64_t width = std::min(kSide, columns - j);
      for (int64_t k = 0; k < width; ++k) {
        prefetch_start(from + (j + k + kRowsAhead) * from_step, rows * sizeof(T));
      }
      int64_t i = 0;
      for (; width == kSide && i + kSide <= rows; i += kSide) {
        Square<T, kSide>::copy_transposed(&tile[i * kPitch + j], kPitch, from + j * from_step + i,
                                          from_step);
      }
      for (; i < rows; ++i) {
        copy_row(&tile[i * kPitch + j], from + j * from_step + i, from_step, width);
      }
    }
    for (int64_t i = 0; i < rows; ++i) {
      copy_row(to + i * to_step, &tile[i * kPitch], 1, columns, streams);
    }
  }
};

/// The source lies in memory along `axis`, and the destination along the last.
template <class T>
void copy_transposed(const Plan& plan, int axis) {
  const int last = plan.rank - 1;
  const int64_t to_step = plan.operands[kTo].strides[axis];
  const int64_t from_step = plan.operands[kFrom].strides[last];
  const int64_t height = plan.extents[axis];
  const int64_t width = plan.extents[last];
  const int64_t down = ceil_div(height, Tile<T>::kRows);
  const int64_t across = ceil_div(width, Tile<T>::kColumns);
  const bool streams = should_stream(plan.count * sizeof(T), to_step * sizeof(T) % kLineBytes,
                                     /*packed=*/true);
  Plan matrices = plan;
  matrices.extents[axis] = matrices.extents[last] = 1;
  const auto run = [&](int64_t begin, int64_t end) {
    for (int64_t tile = begin; tile < end; ++tile) {
      const int64_t column = tile % across * Tile<T>::kColumns;
      const int64_t row = tile / across % down * Tile<T>::kRows;
      const int64_t matrix = tile / across / down;
      Tile<T>::copy(Sheet<T>(matrices, kTo, matrix).start + row * to_step + column, to_step,
                    Sheet<T>(matrices, kFrom, matrix).start + column * from_step + row, from_step,
                    std::min(Tile<T>::kRows, height - row),
                    std::min(Tile<T>::kColumns, width - column), streams);
    }
    if (streams) finish_streaming();
  };
  parallel_for(plan.count / height / width * down * across, plan.count * 2, run);
}

std::optional<int> transposed_axis(const Plan& plan) {
  constexpr int64_t kLeast = 8;
  const int last = plan.rank - 1;
  if (plan.operands[kTo].strides[last] != 1 || plan.extents[last] < kLeast) return std::nullopt;
  const auto& strides = plan.operands[kFrom].strides;
  for (int axis = 0; axis < last && std::abs(strides[last]) >= kLeast; ++axis) {
    if (strides[axis] == 1 && plan.extents[axis] >= kLeast) return axis;
  }
  return std::nullopt;
}

}  // namespace

bool try_copy(const Plan& plan, int64_t element_size) {
  constexpr int64_t kFew = 256;
  constexpr int64_t kShortRow = 8;
  const int last = plan.rank - 1;
  const int64_t step = plan.operands[kFrom].strides[last];
  const bool flat = last == 0 && plan.operands[kTo].strides[0] == 1 && (step == 0 || step == 1);
  if (plan.count > kFew && (flat || plan.extents[last] < kShortRow)) return false;
  visit_size(element_size, [&]<class T>() {
    if constexpr (std::is_integral_v<T>) {
      const auto axis = plan.count > kFew ? transposed_axis(plan) : std::nullopt;
      if (axis) return copy_transposed<T>(plan, *axis);
    }
    copy_rows<T>(plan);
  });
  return true;
}

}  // namespace naught::cpu
