#include "backends/cpu/simd/fold.h"

#include <cmath>

#include "backends/cpu/reducers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/fold.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/each-inl.h"

HWY_BEFORE_NAMESPACE();
namespace naught::cpu::HWY_NAMESPACE {

template <class T>
using TotalOf = std::conditional_t<std::is_floating_point_v<T>, double, int64_t>;

/// Folds the first kWidth lanes into lane 0, as a tree.
template <Reducer kReducer, int kWidth, class T>
HWY_INLINE void fold_lanes(T* lanes) {
  if constexpr (kWidth > 1) {
#pragma omp simd
    for (int i = 0; i < kWidth / 2; ++i) {
      lanes[i] = combine<kReducer>(lanes[i], lanes[i + kWidth / 2]);
    }
    fold_lanes<kReducer, kWidth / 2>(lanes);
  }
}

/// A row is no longer than a block, so its sum stays short enough for its own type. A product could
/// overflow there where its total would not.
template <Reducer kReducer, class T>
using LaneOf = std::conditional_t<kReducer == Reducer::prod, TotalOf<T>, T>;

/// The first values of a row, a multiple of kWidth, folded in kWidth lanes.
template <Reducer kReducer, int kWidth, class T, class Lane = LaneOf<kReducer, T>>
HWY_INLINE Lane fold_span(const T* values, int64_t length) {
  std::array<Lane, kWidth> lanes;
#pragma omp simd
  for (int i = 0; i < kWidth; ++i) lanes[i] = values[i];
  for (int64_t start = kWidth; start + kWidth <= length; start += kWidth) {
#pragma omp simd
    for (int i = 0; i < kWidth; ++i) {
      lanes[i] = combine<kReducer, Lane>(lanes[i], values[start + i]);
    }
  }
  fold_lanes<kReducer, kWidth>(lanes.data());
  return lanes[0];
}

/// Many short rows, each in a lane of its own.
template <
    Reducer kReducer, int kRows, class T,
    class Lane = std::conditional_t<kReducer == Reducer::sum, TotalOf<T>, LaneOf<kReducer, T>>>
HWY_INLINE void fold_side_by_side(TotalOf<T>* totals, const T* values, int64_t length) {
  std::array<Lane, kRows> lanes;
  for (int row = 0; row < kRows; ++row) lanes[row] = values[row * length];
  for (int64_t i = 1; i < length; ++i) {
#pragma omp simd
    for (int row = 0; row < kRows; ++row) {
      lanes[row] = combine<kReducer, Lane>(lanes[row], values[row * length + i]);
    }
  }
#pragma omp simd
  for (int row = 0; row < kRows; ++row) {
    totals[row] = combine<kReducer, TotalOf<T>>(totals[row], lanes[row]);
  }
}

template <Reducer kReducer, class T>
void fold_rows(void* to, const void* from, int64_t rows, int64_t length) {
  using Total = TotalOf<T>;
  constexpr int kWide = 64;
  constexpr int kNarrow = 16;
  auto* totals = static_cast<Total*>(to);
  const auto* values = static_cast<const T*>(from);
  int64_t row = 0;
  for (; length < kNarrow && row + kNarrow <= rows; row += kNarrow, values += kNarrow * length) {
    fold_side_by_side<kReducer, kNarrow>(totals + row, values, length);
  }
  for (; row < rows; ++row, values += length) {
    Total total = totals[row];
    int64_t done = 0;
    if (length >= kWide) {
      total = combine<kReducer, Total>(total, fold_span<kReducer, kWide>(values, length));
      done = length / kWide * kWide;
    }
    if (length - done >= kNarrow) {
      total = combine<kReducer, Total>(total,
                                       fold_span<kReducer, kNarrow>(values + done, length - done));
      done = length / kNarrow * kNarrow;
    }
    for (; done < length; ++done) total = combine<kReducer, Total>(total, values[done]);
    totals[row] = total;
  }
}

template <Reducer kReducer, class T>
void fold_columns(void* to, const void* from, int64_t count) {
  auto* totals = static_cast<TotalOf<T>*>(to);
  const auto* values = static_cast<const T*>(from);
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) {
    totals[i] = combine<kReducer, TotalOf<T>>(totals[i], values[i]);
  }
}

template <Reducer kReducer, class Total>
void reset_totals(void* totals, int64_t count) {
  std::fill_n(static_cast<Total*>(totals), count, identity<kReducer, Total>());
}

template <Reducer kReducer>
FoldLoops fold_loops(DType type) {
  return visit_type(type, []<class T>() -> FoldLoops {
    return {fold_rows<kReducer, T>, fold_columns<kReducer, T>, reset_totals<kReducer, TotalOf<T>>};
  });
}

FoldLoops fold_of(Reducer reducer, DType type) {
  return visit_reducer(reducer, [type]<Reducer kReducer>() { return fold_loops<kReducer>(type); });
}

}  // namespace naught::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace naught::cpu {

HWY_EXPORT(fold_of);

FoldLoops find_fold(Reducer reducer, DType type) {
  return HWY_DYNAMIC_DISPATCH(fold_of)(reducer, type);
}

}  // namespace naught::cpu
#endif
