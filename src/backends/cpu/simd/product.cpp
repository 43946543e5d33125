#include "backends/cpu/simd/product.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/product.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/pack-inl.h"

HWY_BEFORE_NAMESPACE();
namespace naught::cpu::HWY_NAMESPACE {

#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2

// The right operand is cut into panels that stay in the L1 cache. All the rows of the left one pass
// by each panel, a few at a time, with their sums in registers.

constexpr int kPanelVectors = HWY_TARGET == HWY_AVX3 ? 4 : 2;
constexpr int64_t kPanelDepth = 128;

template <class T, bool kPairs>
struct Panel {
  using Tag = hn::ScalableTag<T>;
  static constexpr int64_t kLanes = hn::MaxLanes(Tag());
  static constexpr int64_t kWidth = kPanelVectors * kLanes;

  static HWY_INLINE void add_product(hn::Vec<Tag>& sum, hn::Vec<Tag> a, hn::Vec<Tag> b) {
    if constexpr (kPairs) {
      // Its intrinsic would need a target that Highway does not have.
      asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
    } else if constexpr (std::is_integral_v<T>) {
      // Highway does not multiply every width.
      using Wrapping [[gnu::vector_size(sizeof(sum))]] = std::make_unsigned_t<T>;
      sum.raw = decltype(sum.raw)(Wrapping(sum.raw) + Wrapping(a.raw) * Wrapping(b.raw));
    } else {
      sum = hn::MulAdd(a, b, sum);
    }
  }

  /// Multiplies kRows rows, and moves on past them.
  template <int kRows, int kVectors>
  HWY_NOINLINE void multiply_rows() {
    const Tag d;
    const auto last = hn::FirstN(d, columns - (kVectors - 1) * kLanes);
    const auto load = [&](const T* row, int v) HWY_ATTR {
      return v + 1 < kVectors ? hn::LoadU(d, row + v * kLanes)
                              : hn::MaskedLoad(last, d, row + v * kLanes);
    };
    std::array<hn::Vec<Tag>, kRows * kVectors> sums;
#pragma GCC unroll 24
    for (auto& sum : sums) sum = hn::Zero(d);
    const T* a = left;
    const T* b = right;
    for (int64_t k = depth; k > 0; --k, a += left_step, b += right_stride) {
      std::array<hn::Vec<Tag>, kVectors> row;
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) row[v] = load(b, v);
#pragma GCC unroll 8
      for (int i = 0; i < kRows; ++i) {
        const auto factor = hn::Set(d, a[i * left_stride]);
#pragma GCC unroll 4
        for (int v = 0; v < kVectors; ++v) {
          add_product(sums[i * kVectors + v], factor, row[v]);
        }
      }
    }
    const bool adds = accumulates;
    const int64_t stride = result_stride;
    const T* first = bias;
    T* out = result;
#pragma GCC unroll 8
    for (int i = 0; i < kRows; ++i, out += stride) {
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) {
        auto sum = sums[i * kVectors + v];
        if (adds) sum = hn::Add(sum, load(first != nullptr ? first : out, v));
        v + 1 < kVectors ? hn::StoreU(sum, d, out + v * kLanes)
                         : hn::BlendedStore(sum, last, d, out + v * kLanes);
      }
    }
    result = out;
    left += kRows * left_stride;
  }

  template <int kVectors = kPanelVectors>
  void multiply(int64_t rows) {
    if constexpr (kVectors > 1) {
      if (columns <= (kVectors - 1) * kLanes) return multiply<kVectors - 1>(rows);
    }
    // With fewer than eight sums, each would wait for its own last product.
    if constexpr (kVectors == 1) {
      for (; rows >= 8; rows -= 8) multiply_rows<8, kVectors>();
    }
    for (; rows >= 6 && rows != 8; rows -= 6) multiply_rows<6, kVectors>();
    for (; rows >= 4; rows -= 4) multiply_rows<4, kVectors>();
    if (rows >= 2) multiply_rows<2, kVectors>();
    if (rows % 2 == 1) multiply_rows<1, kVectors>();
  }

  /// Copies the panel, whose columns are contiguous, to rows in `packed`.
  void pack_transposed(T* packed) {
    for (int64_t j = 0; j < columns; j += kLanes) {
      // Spare lanes repeat the last column.
      const int64_t last = std::min(kLanes, columns - j) - 1;
      for (int64_t k = 0; k < depth; k += kLanes) {
        const auto inside = hn::FirstN(Tag(), depth - k);
        const T* corner = right + j * right_stride + k;
        Square<T, kLanes> square;
#pragma GCC unroll 16
        for (int64_t i = 0; i < kLanes; ++i) {
          const T* column = corner + std::min(i, last) * right_stride;
          square.rows[i] = Pack<T, kLanes>(hn::MaskedLoad(inside, Tag(), column).raw);
        }
        square.transpose();
#pragma GCC unroll 16
        for (int64_t i = 0; i < kLanes; ++i) {
          store_pack(packed + (k + i) * kWidth + j, square.rows[i]);
        }
      }
    }
    right = packed;
    right_stride = kWidth;
  }

  /// Rows that are far apart would compete for a few sets of the cache.
  void pack(T* packed) {
    const Tag d;
    for (int64_t k = 0; k < depth; ++k) {
      for (int64_t j = 0; j < columns; j += kLanes) {
        hn::Store(hn::MaskedLoad(hn::FirstN(d, columns - j), d, right + k * right_stride + j), d,
                  packed + k * kWidth + j);
      }
    }
    right = packed;
    right_stride = kWidth;
  }

  T* result;
  int64_t result_stride;
  const T* left;
  int64_t left_stride;
  int64_t left_step;  ///< Along the inner axis
  const T* right;
  int64_t right_stride;
  int64_t depth;
  int64_t columns;
  bool accumulates;
  /// Takes the place of what the result holds.
  const T* bias;
};

/// The product of a tile, over the inner positions from `first` to `last`.
template <class T, bool kPairs>
void multiply_block(const MatmulPlan& plan, const Tile<T>& tile, int64_t first, int64_t last) {
  constexpr int64_t kWidth = Panel<T, kPairs>::kWidth;
  constexpr int64_t kRowsWorthPacking = 24;
  alignas(64) std::array<T, kPanelDepth * kWidth> packed;
  const MatmulPlan::Matrix& a = plan.left;
  const MatmulPlan::Matrix& b = plan.right;
  for (int64_t j = 0; j < tile.columns; j += kWidth) {
    for (int64_t k = first; k < last; k += kPanelDepth) {
      Panel<T, kPairs> panel{
          .result = tile.result + j,
          .result_stride = plan.columns,
          .left = tile.left + (a.transposed ? k * a.leading : k),
          .left_stride = a.transposed ? 1 : a.leading,
          .left_step = a.transposed ? a.leading : 1,
          .right = tile.right + (b.transposed ? j * b.leading + k : k * b.leading + j),
          .right_stride = b.leading,
          .depth = std::min(kPanelDepth, last - k),
          .columns = std::min(kWidth, tile.columns - j),
          .accumulates = plan.accumulates || k > 0,
          .bias = tile.bias != nullptr && k == 0 ? tile.bias + j : nullptr};
      if (b.transposed) {
        panel.pack_transposed(packed.data());
      } else if (b.leading > kWidth && tile.rows >= kRowsWorthPacking) {
        panel.pack(packed.data());
      }
      panel.multiply(tile.rows);
    }
  }
}

/// In blocks of the left operand that stay in the L2 cache.
template <class T, bool kPairs = false>
void multiply(const MatmulPlan& plan, const Tile<T>& tile) {
  constexpr int64_t kBlockDepth = 2 * kPanelDepth;
  constexpr int64_t kBlockRows = 192;
  for (int64_t k = 0; k < plan.depth; k += kBlockDepth) {
    for (int64_t i = 0; i < tile.rows; i += kBlockRows) {
      const Tile<T> block{tile.result + i * plan.columns,
                          tile.left + (plan.left.transposed ? i : i * plan.left.leading),
                          tile.right,
                          std::min(kBlockRows, tile.rows - i),
                          tile.columns,
                          tile.bias};
      multiply_block<T, kPairs>(plan, block, k, std::min(k + kBlockDepth, plan.depth));
    }
  }
}

Multipliers all_multipliers() {
  return {multiply<float>, multiply<double>, multiply<int32_t>, multiply<int64_t>};
}

#else

Multipliers all_multipliers() { return {}; }

#endif

Multiplier<float> for_pairs() {
#if HWY_TARGET == HWY_AVX3
  if (__builtin_cpu_supports("avx512bf16")) return multiply<float, true>;
#endif
  return nullptr;
}

}  // namespace naught::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace naught::cpu {

HWY_EXPORT(all_multipliers);
HWY_EXPORT(for_pairs);

Multipliers find_multipliers() { return HWY_DYNAMIC_DISPATCH(all_multipliers)(); }
Multiplier<float> find_pair_multiplier() { return HWY_DYNAMIC_DISPATCH(for_pairs)(); }

}  // namespace naught::cpu
#endif
