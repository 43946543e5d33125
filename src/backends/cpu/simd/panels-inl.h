// Included once for each SIMD target, by Highway's toggling guard.
#if defined(NAUGHT_SIMD_PANELS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NAUGHT_SIMD_PANELS_INL_H
#undef NAUGHT_SIMD_PANELS_INL_H
#else
#define NAUGHT_SIMD_PANELS_INL_H
#endif

#include "backends/cpu/simd/floats-inl.h"
#include "backends/cpu/simd/square.h"

// Products and copies of matrices that fit the L1 cache, for which a library's calls and packing
// would cost as much as the arithmetic. A panel is a dense matrix whose rows are whole vectors.

HWY_BEFORE_NAMESPACE();
namespace naught::cpu::HWY_NAMESPACE::floats {

/// The left side of a product, whose elements are read one at a time, so any strides will do.
struct Factors {
  Factors transposed() const { return {data, column_stride, row_stride}; }

  const float* data;
  int64_t row_stride;
  int64_t column_stride = 1;
};

/// result = left @ right, or += if it `adds`, for panels that have `columns`.
struct PanelProduct {
  void run(int64_t rows) const {
    // Six rows of so many vectors leave just enough registers for the operands.
    constexpr int64_t kWidest = HWY_TARGET == HWY_AVX3 ? 4 : 2;
    int64_t column = 0;
    for (; column + kWidest * kLanes <= columns; column += kWidest * kLanes) {
      strip<kWidest>(rows, column);
    }
    for (; column + 2 * kLanes <= columns; column += 2 * kLanes) strip<2>(rows, column);
    if (column < columns) strip<1>(rows, column);
  }

  template <int kVectors>
  void strip(int64_t rows, int64_t column) const {
    int64_t row = 0;
    for (; row + 6 <= rows; row += 6) tile<6, kVectors>(row, column);
    for (; row + 4 <= rows; row += 4) tile<4, kVectors>(row, column);
    for (; row + 2 <= rows; row += 2) tile<2, kVectors>(row, column);
    if (row < rows) tile<1, kVectors>(row, column);
  }

  template <int kRows, int kVectors>
  HWY_NOINLINE void tile(int64_t row, int64_t column) const {
    const int64_t stride = columns;
    const auto [first, row_stride, column_stride] = left;
    float* out = result + row * stride + column;
    std::array<Vector, kRows * kVectors> sums;
#pragma GCC unroll 24
    for (Vector& each : sums) each = splat(0);
    const float* a = first + row * row_stride;
    const float* b = right + column;
    for (int64_t k = depth; k > 0; --k, a += column_stride, b += stride) {
      std::array<Vector, kVectors> line;
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) line[v] = Whole{v * kLanes}.load(b);
#pragma GCC unroll 6
      for (int i = 0; i < kRows; ++i) {
        const Vector factor = splat(a[i * row_stride]);
#pragma GCC unroll 4
        for (int v = 0; v < kVectors; ++v) {
          sums[i * kVectors + v] = hn::MulAdd(factor, line[v], sums[i * kVectors + v]);
        }
      }
    }
    const bool keeps = adds;
#pragma GCC unroll 24
    for (int i = 0; i < kRows * kVectors; ++i) {
      const Whole at{i / kVectors * stride + i % kVectors * kLanes};
      at.store(keeps ? sums[i] + at.load(out) : sums[i], out);
    }
  }

  float* result;
  Factors left;
  const float* right;
  int64_t columns;
  int64_t depth;
  bool adds = false;
};

/// Rows that lie `stride` apart.
template <class T>
struct Rows {
  T* operator[](int64_t row) const { return data + row * stride; }
  operator Rows<const T>() const { return {data, stride}; }

  T* data;
  int64_t stride;
};

/// Into a panel, whose last vectors are padded with zeros.
HWY_INLINE void pack_rows(Rows<float> to, Rows<const float> from, int64_t rows, int64_t columns) {
  for (int64_t i = 0; i < rows; ++i) {
    over(columns, [&](auto at) HWY_ATTR { Whole{at.offset}.store(at.load(from[i]), to[i]); });
  }
}

HWY_INLINE void unpack_rows(Rows<float> to, Rows<const float> from, int64_t rows, int64_t columns) {
  for (int64_t i = 0; i < rows; ++i) {
    over(columns, [&](auto at) HWY_ATTR { at.store(at.load(from[i]), to[i]); });
  }
}

/// `rows` and `columns` are those of `from`.
inline void transpose_rows(Rows<float> to, Rows<const float> from, int64_t rows, int64_t columns) {
  const int64_t whole_rows = rows / 4 * 4;
  const int64_t whole_columns = columns / 4 * 4;
  const auto transpose_block = [&](int64_t i, int64_t j) HWY_ATTR {
    Square<float, 4>::copy_transposed(to[j] + i, to.stride, from[i] + j, from.stride);
  };
  // Rows that lie far apart compete for a few sets of the cache, so each is finished in one go.
  if (from.stride >= to.stride) {
    for (int64_t i = 0; i < whole_rows; i += 4) {
      for (int64_t j = 0; j < whole_columns; j += 4) transpose_block(i, j);
    }
  } else {
    for (int64_t j = 0; j < whole_columns; j += 4) {
      for (int64_t i = 0; i < whole_rows; i += 4) transpose_block(i, j);
    }
  }
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t j = i < whole_rows ? whole_columns : 0; j < columns; ++j) to[j][i] = from[i][j];
  }
}

}  // namespace naught::cpu::HWY_NAMESPACE::floats
HWY_AFTER_NAMESPACE();

#endif
