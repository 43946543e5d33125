#include "backends/cpu/simd/fold.h"

#include <cstring>

#include "backends/cpu/reducers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/fold.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/each-inl.h"

// These use the compiler's vectors, which have every operator for every type. Highway steps in
// where the compiler does not find the right instruction.

HWY_BEFORE_NAMESPACE();
namespace naught::cpu::HWY_NAMESPACE {

constexpr size_t kVectorBytes = std::max<size_t>(hn::MaxLanes(hn::ScalableTag<uint8_t>()), 16);

template <class T, size_t kLanes>
struct VectorOf {
  using Type [[gnu::vector_size(kLanes * sizeof(T))]] = T;
};

/// `kWide` keeps partials in double: a few factors could overflow where their product would not.
template <Reducer kReducer, class T, bool kWide = kReducer == Reducer::prod>
struct Fold {
  static constexpr bool kFloating = std::is_floating_point_v<T>;
  using Total = std::conditional_t<kFloating, double, int64_t>;
  using Partial = std::conditional_t<kFloating && kWide, double, T>;
  static constexpr int64_t kLanes = std::min<size_t>(kVectorBytes / sizeof(Partial), 16);
  using Vector = typename VectorOf<Partial, kLanes>::Type;
  using Lane = hwy::MakeSigned<Partial>;
  using LaneNumbers = typename VectorOf<Lane, kLanes>::Type;
  static constexpr auto kEachLane = std::make_index_sequence<kLanes>();

  template <class Element>
  static HWY_INLINE Vector load(const Element* from) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
    if constexpr (sizeof(Element) < sizeof(Partial)) {
      const hn::ScalableTag<Partial> d;
      return hn::PromoteTo(d, hn::LoadU(hn::Rebind<Element, decltype(d)>(), from)).raw;
    }
#endif
    typename VectorOf<Element, kLanes>::Type stored;
    std::memcpy(&stored, from, sizeof(stored));
    return __builtin_convertvector(stored, Vector);
  }
  static HWY_INLINE void store(Partial* to, Vector v) { std::memcpy(to, &v, sizeof(v)); }

  /// `combine`, with the test for NaN off the chain of dependencies.
  static HWY_INLINE Vector fold(Vector a, Vector b) {
    if constexpr (kReducer == Reducer::sum || kReducer == Reducer::prod) {
      return kReducer == Reducer::sum ? a + b : a * b;
    } else {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
      // These give their second operand if either is NaN.
      if constexpr (kFloating) {
        using Native = hn::Vec<hn::ScalableTag<Partial>>;
        const Native better = kReducer == Reducer::max ? hn::Max(Native{b}, Native{a})
                                                       : hn::Min(Native{b}, Native{a});
        return b == b ? Vector(better.raw) : b;
      }
#endif
      const Vector better = kReducer == Reducer::max ? (b > a ? b : a) : (b < a ? b : a);
      return b == b ? better : b;
    }
  }

  template <size_t... k>
  static HWY_INLINE LaneNumbers lane_numbers(std::index_sequence<k...> /*lanes*/) {
    return LaneNumbers{Lane{k}...};
  }

  /// Folds neighbouring lanes: those of `a` into the lower half, and those of `b` into the upper.
  template <size_t... k>
  static HWY_INLINE Vector fold_pairs(Vector a, Vector b, std::index_sequence<k...> /*lanes*/) {
    return fold(__builtin_shufflevector(a, b, (2 * k)...),
                __builtin_shufflevector(a, b, (2 * k + 1)...));
  }

  /// Lane i of the result folds a part of vectors[i * kCount / kLanes]: all of it, with kLanes of
  /// them.
  template <int64_t kCount>
  static HWY_INLINE Vector fold_each(const Vector* vectors) {
    if constexpr (kCount == 1) {
      return vectors[0];
    } else {
      return fold_pairs(fold_each<kCount / 2>(vectors), fold_each<kCount / 2>(vectors + kCount / 2),
                        kEachLane);
    }
  }

  static HWY_INLINE Vector nothing() { return Vector{} + identity<kReducer, Partial>(); }

  /// Reads the whole vector that ends with the row, and drops the lanes that are not `last`.
  static HWY_INLINE Vector row_end(const T* row, int64_t length, LaneNumbers last) {
    return last ? load(row + length - kLanes) : nothing();
  }

  static HWY_INLINE Vector fold_row(const T* row, int64_t length, LaneNumbers last) {
    Vector a = row_end(row, length, last);
    int64_t i = 0;
    if (length > 4 * kLanes) {
      Vector b = nothing();
      Vector c = nothing();
      Vector e = nothing();
      for (; i + 4 * kLanes <= length - 1; i += 4 * kLanes) {
        a = fold(a, load(row + i));
        b = fold(b, load(row + i + kLanes));
        c = fold(c, load(row + i + 2 * kLanes));
        e = fold(e, load(row + i + 3 * kLanes));
      }
      a = fold(fold(a, b), fold(c, e));
    }
#pragma GCC unroll 1
    for (; i + kLanes < length; i += kLanes) a = fold(a, load(row + i));
    return a;
  }

  /// Folds rows of kLength, several with each load, and returns how many. Each is padded in front
  /// to a power of two, as `row_end` would leave it, so the bits are the same.
  template <int64_t kLength, size_t... k>
  static int64_t short_rows(Total* totals, const T* values, int64_t rows,
                            std::index_sequence<k...> /*lanes*/) {
    constexpr size_t kPadded = std::bit_ceil(size_t{kLength});
    int64_t row = 0;
    if constexpr (kPadded < kLanes) {
      constexpr size_t kGap = kPadded - kLength;
      constexpr int64_t kOverread = kGap * kLanes / kPadded;
      for (; (row + kLanes) * kLength + kOverread <= rows * kLength; row += kLanes) {
        Vector vectors[kPadded];  // NOLINT(modernize-avoid-c-arrays): as below.
        for (size_t i = 0; i < kPadded; ++i) {
          vectors[i] = __builtin_shufflevector(
              load(values + (row + i * kLanes / kPadded) * kLength), nothing(),
              (k % kPadded < kGap ? kLanes : k / kPadded * kLength + k % kPadded - kGap)...);
        }
        std::array<Partial, kLanes> folded;
        store(folded.data(), fold_each<kPadded>(vectors));
        take(totals + row, folded.data(), kLanes);
      }
    }
    return row;
  }

  static void rows(void* to, const void* from, int64_t rows, int64_t length) {
    auto* totals = static_cast<Total*>(to);
    const auto* values = static_cast<const T*>(from);
    const LaneNumbers last = lane_numbers(kEachLane) >= static_cast<Lane>(-length & (kLanes - 1));
    int64_t row = 0;
    if (length == 2) row = short_rows<2>(totals, values, rows, kEachLane);
    if (length == 3) row = short_rows<3>(totals, values, rows, kEachLane);
    if (length == 4) row = short_rows<4>(totals, values, rows, kEachLane);
    for (; row < rows && (row + 1) * length < kLanes; ++row) {
      for (int64_t i = 0; i < length; ++i) {
        totals[row] = combine<kReducer, Total>(totals[row], values[row * length + i]);
      }
    }
    for (; row + kLanes <= rows; row += kLanes) {
      Vector vectors[kLanes];  // NOLINT(modernize-avoid-c-arrays): a template would drop the size.
      const T* first = values + row * length;
      if (length <= kLanes) {
#pragma GCC unroll 16
        for (int64_t k = 0; k < kLanes; ++k) vectors[k] = row_end(first + k * length, length, last);
      } else {
        for (int64_t k = 0; k < kLanes; ++k) {
          vectors[k] = fold_row(first + k * length, length, last);
        }
      }
      std::array<Partial, kLanes> folded;
      store(folded.data(), fold_each<kLanes>(vectors));
      take(totals + row, folded.data(), kLanes);
    }
    for (; row < rows; ++row) {
      Vector v = fold_row(values + row * length, length, last);
      for (int64_t left = kLanes; left > 1; left /= 2) v = fold_pairs(v, v, kEachLane);
      totals[row] = combine<kReducer, Total>(totals[row], v[0]);
    }
  }

  static HWY_INLINE Vector fold_column(const Partial* partials, const T* values, int64_t rows,
                                       int64_t width) {
    Vector folded = load(values);
#pragma GCC unroll 1
    for (int64_t row = 1; row < rows; ++row) folded = fold(folded, load(values + row * width));
    return fold(load(partials), folded);
  }

  static void columns(void* to, const void* from, int64_t rows, int64_t width) {
    auto* partials = static_cast<Partial*>(to);
    const auto* values = static_cast<const T*>(from);
    if (width < kLanes) {
      for (int64_t i = 0; i < width; ++i) {
        Total folded = partials[i];
#pragma GCC unroll 1
        for (int64_t row = 0; row < rows; ++row) {
          folded = combine<kReducer, Total>(folded, values[row * width + i]);
        }
        partials[i] = static_cast<Partial>(folded);
      }
      return;
    }
    // The last vector overlaps the one before, so it is read first and written last.
    const int64_t end = width - kLanes;
    const Vector last = fold_column(partials + end, values + end, rows, width);
    int64_t i = 0;
    for (; i + 3 * kLanes < end; i += 4 * kLanes) {
      // With a store for each load, the processor does not look far enough ahead by itself.
      for (int k = 0; k < 4; ++k) __builtin_prefetch(values + rows * width + i + k * kLanes);
      Vector a = load(values + i);
      Vector b = load(values + i + kLanes);
      Vector c = load(values + i + 2 * kLanes);
      Vector e = load(values + i + 3 * kLanes);
      for (const T* row = values + width + i; row < values + rows * width; row += width) {
        a = fold(a, load(row));
        b = fold(b, load(row + kLanes));
        c = fold(c, load(row + 2 * kLanes));
        e = fold(e, load(row + 3 * kLanes));
      }
      store(partials + i, fold(load(partials + i), a));
      store(partials + i + kLanes, fold(load(partials + i + kLanes), b));
      store(partials + i + 2 * kLanes, fold(load(partials + i + 2 * kLanes), c));
      store(partials + i + 3 * kLanes, fold(load(partials + i + 3 * kLanes), e));
    }
    for (; i < end; i += kLanes) {
      store(partials + i, fold_column(partials + i, values + i, rows, width));
    }
    store(partials + end, last);
  }

  template <class Element>
  static HWY_INLINE void take(Total* totals, const Element* values, int64_t count) {
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) totals[i] = combine<kReducer, Total>(totals[i], values[i]);
  }

  template <class Element>
  static void reset(void* elements, int64_t count) {
    auto* each = static_cast<Element*>(elements);
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) each[i] = identity<kReducer, Element>();
  }

  static void spill(void* totals, void* partials, int64_t count) {
    take(static_cast<Total*>(totals), static_cast<const Partial*>(partials), count);
    reset<Partial>(partials, count);
  }

  static void merge(void* totals, const void* others, int64_t count) {
    take(static_cast<Total*>(totals), static_cast<const Total*>(others), count);
  }

  static constexpr FoldLoops kLoops{rows,         columns,        spill,     merge,
                                    reset<Total>, reset<Partial>, sizeof(T), sizeof(Partial)};
};

FoldLoops fold_of(Reducer reducer, DType type, bool averages) {
  if (averages && type == DType::float32) return Fold<Reducer::sum, float, true>::kLoops;
  return visit_reducer(reducer, [type]<Reducer kReducer>() {
    return visit_type(type, []<class T>() { return Fold<kReducer, T>::kLoops; });
  });
}

}  // namespace naught::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace naught::cpu {

HWY_EXPORT(fold_of);

FoldLoops find_fold(Reducer reducer, DType type, bool averages) {
  return HWY_DYNAMIC_DISPATCH(fold_of)(reducer, type, averages);
}

}  // namespace naught::cpu
#endif
