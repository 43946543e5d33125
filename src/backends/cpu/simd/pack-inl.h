// Included once for each SIMD target, by Highway's toggling guard.
#if defined(NAUGHT_SIMD_PACK_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NAUGHT_SIMD_PACK_INL_H
#undef NAUGHT_SIMD_PACK_INL_H
#else
#define NAUGHT_SIMD_PACK_INL_H
#endif

#include <cstring>

#include "backends/cpu/buffer.h"
#include "backends/cpu/simd/each-inl.h"
#include "backends/cpu/simd/square.h"

// For kernels that do the same to many rows, such as channels or signals: each row takes one lane,
// and the kernel reads like scalar code.

HWY_BEFORE_NAMESPACE();
namespace naught::cpu::HWY_NAMESPACE {

template <class T>
constexpr int kWidest = std::max(hn::MaxLanes(hn::ScalableTag<T>()), 16 / sizeof(T));

/// The compiler's own vector, which has C's operators and mixes with plain numbers.
template <class T, int kLanes = kWidest<T>>
using Pack = typename PackOf<T, kLanes>::Type;

template <class P>
constexpr int kLanesOf = sizeof(P) / sizeof(P{}[0]);

template <class P>
HWY_INLINE P load_pack(const void* from) {
  P pack;
  std::memcpy(&pack, from, sizeof(P));
  return pack;
}

template <class P>
HWY_INLINE void store_pack(void* to, P pack) {
  std::memcpy(to, &pack, sizeof(P));
}

/// The first or second half of a[0], b[0], a[1], b[1] ...
template <int kHalf, class P, int... k>
HWY_INLINE P zip(P a, P b, std::integer_sequence<int, k...> /*lanes*/) {
  constexpr int kLanes = sizeof...(k);
  return __builtin_shufflevector(a, b, ((kHalf * kLanes + k) / 2 + k % 2 * kLanes)...);
}

/// The even or odd lanes of a, then those of b.
template <int kParity, class P, int... k>
HWY_INLINE P unzip(P a, P b, std::integer_sequence<int, k...> /*lanes*/) {
  return __builtin_shufflevector(a, b, (2 * k + kParity)...);
}

template <class P>
constexpr std::make_integer_sequence<int, kLanesOf<P>> kEachLane{};

/// No more rows than a pack has lanes.
template <class T>
struct Rows {
  T* data;
  int64_t count;
  int64_t length;
  int64_t stride = length;
};

/// packs[j][i] = rows[i][j]. Spare lanes repeat the last row.
template <class P, class T>
void pack_rows(P* packs, Rows<T> rows) {
  constexpr int kLanes = kLanesOf<P>;
  const auto row = [&](int64_t i) { return rows.data + std::min(i, rows.count - 1) * rows.stride; };
  if constexpr (kLanes == 1) {
    std::memcpy(packs, rows.data, rows.length * sizeof(T));
  } else if (rows.length < kLanes) {
    for (int i = 0; i < kLanes; ++i) {
      for (int64_t j = 0; j < rows.length; ++j) packs[j][i] = row(i)[j];
    }
  } else {
    for (int64_t next = 0; next < rows.length; next += kLanes) {
      const int64_t j = std::min(next, rows.length - kLanes);  // The last tile overlaps.
      Square<std::remove_const_t<T>, kLanes> tile;
#pragma GCC unroll 16
      for (int i = 0; i < kLanes; ++i) tile.rows[i] = load_pack<P>(row(i) + j);
      tile.transpose();
#pragma GCC unroll 16
      for (int i = 0; i < kLanes; ++i) packs[j + i] = tile.rows[i];
    }
  }
}

/// The reverse.
template <class P, class T>
void unpack_rows(Rows<T> rows, const P* packs) {
  constexpr int kLanes = kLanesOf<P>;
  if constexpr (kLanes == 1) {
    std::memcpy(rows.data, packs, rows.length * sizeof(T));
  } else if (rows.length < kLanes) {
    for (int64_t i = 0; i < rows.count; ++i) {
      for (int64_t j = 0; j < rows.length; ++j) rows.data[i * rows.stride + j] = packs[j][i];
    }
  } else {
    for (int64_t next = 0; next < rows.length; next += kLanes) {
      const int64_t j = std::min(next, rows.length - kLanes);
      Square<T, kLanes> tile;
#pragma GCC unroll 16
      for (int i = 0; i < kLanes; ++i) tile.rows[i] = packs[j + i];
      tile.transpose();
#pragma GCC unroll 16
      for (int i = 0; i < kLanes; ++i) {
        if (i < rows.count) store_pack(rows.data + i * rows.stride + j, tile.rows[i]);
      }
    }
  }
}

}  // namespace naught::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
