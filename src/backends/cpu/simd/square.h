#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <utility>

// Transposes in registers. These are always inlined, and so take their caller's SIMD target.

namespace naught::cpu {

template <class T, int kLanes>
struct PackOf {
  typedef T Type __attribute__((vector_size(kLanes * sizeof(T))));  // NOLINT: `using` drops it.
};

/// As many of the compiler's own vectors as each has lanes.
template <class T, int kSide>
struct Square {
  using Row = typename PackOf<T, kSide>::Type;

  /// So many perfect shuffles of the rows transpose them.
  [[gnu::always_inline]] void transpose() {
#pragma GCC unroll 4
    for (int round = 1; round < kSide; round *= 2) {
      shuffle(std::make_integer_sequence<int, kSide>());
    }
  }

  [[gnu::always_inline]] static void copy_transposed(T* to, int64_t to_step, const T* from,
                                                     int64_t from_step) {
    Square square;
#pragma GCC unroll 16
    for (int i = 0; i < kSide; ++i) std::memcpy(&square.rows[i], from + i * from_step, sizeof(Row));
    square.transpose();
#pragma GCC unroll 16
    for (int i = 0; i < kSide; ++i) std::memcpy(to + i * to_step, &square.rows[i], sizeof(Row));
  }

  std::array<Row, kSide> rows;

 private:
  template <int... k>
  [[gnu::always_inline]] void shuffle(std::integer_sequence<int, k...> /*lanes*/) {
    const auto old = rows;
#pragma GCC unroll 8
    for (int i = 0; i < kSide / 2; ++i) {
      const Row& a = old[i];
      const Row& b = old[i + kSide / 2];
      rows[2 * i] = __builtin_shufflevector(a, b, (k / 2 + k % 2 * kSide)...);
      rows[2 * i + 1] = __builtin_shufflevector(a, b, ((kSide + k) / 2 + k % 2 * kSide)...);
    }
  }
};

}  // namespace naught::cpu
