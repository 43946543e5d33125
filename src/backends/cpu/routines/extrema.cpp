#include <algorithm>
#include <vector>

#include "backends/cpu/reducers.h"
#include "backends/cpu/routines/offer.h"
#include "backends/cpu/threads.h"
#include "device/routines/ordering.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/routines/extrema.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/each-inl.h"

// Where extrema lie: over whole lanes, and so far along them.

HWY_BEFORE_NAMESPACE();
namespace naught::cpu::HWY_NAMESPACE {

template <class T, bool kMax>
struct Extrema {
  using Tag = hn::ScalableTag<T>;
  using Vector = hn::Vec<Tag>;
  using Position = hwy::MakeSigned<T>;
  static constexpr Tag d{};
  static constexpr int64_t kLanes = hn::MaxLanes(d);
  /// Of a row, what is searched twice while it is in the cache; of columns, those kept together.
  static constexpr int64_t kStretch = 1024;

  /// NaN beats any number.
  static HWY_INLINE bool beats(T x, T best) {
    return !(kMax ? x <= best : x >= best) & (best == best);
  }
  static HWY_INLINE bool matches_or_beats(T x, T best) {
    return (kMax ? x >= best : x <= best) | (x != x);
  }
  static HWY_INLINE Vector better(Vector a, Vector b) {
    return kMax ? hn::Max(a, b) : hn::Min(a, b);
  }

  // These two take at least a vector of elements, and their last vector overlaps the one before.

  static HWY_INLINE T extremum(const T* x, int64_t count) {
    Vector even = hn::LoadU(d, x + count - kLanes);
    Vector odd = hn::LoadU(d, x + std::max<int64_t>(count - 2 * kLanes, 0));
    auto numbers = hn::And(hn::Eq(even, even), hn::Eq(odd, odd));
    for (int64_t i = 0; i + 2 * kLanes < count; i += 2 * kLanes) {
      const Vector a = hn::LoadU(d, x + i);
      const Vector b = hn::LoadU(d, x + i + kLanes);
      even = better(even, a);
      odd = better(odd, b);
      if constexpr (std::is_floating_point_v<T>)
        numbers = hn::And(numbers, hn::And(hn::Eq(a, a), hn::Eq(b, b)));
    }
    if (!hn::AllTrue(d, numbers)) return std::numeric_limits<T>::quiet_NaN();
    return hn::GetLane(kMax ? hn::MaxOfLanes(d, better(even, odd))
                            : hn::MinOfLanes(d, better(even, odd)));
  }

  /// Without branches, since where it is cannot be predicted.
  static HWY_INLINE int64_t first_of(const T* x, int64_t count, T wanted) {
    if (wanted != wanted)
      return std::find_if(x, x + count, [](T each) { return each != each; }) - x;
    const hn::RebindToSigned<Tag> positions;
    auto start = hn::Set(positions, kStretch * 2);
    for (int64_t end = count; end > 0; end -= kLanes) {
      const int64_t i = std::max<int64_t>(end - kLanes, 0);
      const auto found = hn::RebindMask(positions, hn::Eq(hn::LoadU(d, x + i), hn::Set(d, wanted)));
      start = hn::IfThenElse(found, hn::Set(positions, static_cast<Position>(i)), start);
    }
    return hn::GetLane(hn::MinOfLanes(positions, hn::Add(start, hn::Iota(positions, 0))));
  }

  static HWY_INLINE int64_t position_in_row(const T* x, int64_t length) {
    T best = x[0];
    int64_t first = 0;
    if (length < kLanes) {
      for (int64_t i = 1; i < length; ++i) {
        first = beats(x[i], best) ? i : first;
        best = combine < kMax ? Reducer::max : Reducer::min > (best, x[i]);
      }
      return first;
    }
    const int64_t count = std::min(kStretch, length);
    for (int64_t next = 0; next < length; next += count) {
      const int64_t start = std::min(next, length - count);
      const T found = extremum(x + start, count);
      first = beats(found, best) ? start : first;
      best = beats(found, best) ? found : best;
    }
    return first + first_of(x + first, count, best);
  }

  /// Rows [begin, end) of the columns from `x` on.
  static void positions_in_columns(int64_t* found, const T* x, int64_t begin, int64_t end,
                                   int64_t inner, int64_t width) {
    std::array<T, kStretch> best;
    std::array<Position, kStretch> first;
    std::copy_n(x + begin * inner, width, best.begin());
    std::fill_n(first.begin(), width, 0);
    for (int64_t row = begin + 1; row < end; ++row) {
      const T* values = x + row * inner;
      const auto step = static_cast<Position>(row - begin);
#pragma omp simd
      for (int64_t i = 0; i < width; ++i) {
        const T value = values[i];
        const T held = best[i];
        const Position at = first[i];
        first[i] = beats(value, held) ? step : at;
        best[i] = beats(value, held) ? value : held;
      }
    }
    for (int64_t i = 0; i < width; ++i) found[i] = begin + first[i];
  }

  /// Few long lanes are cut into chunks, to give the threads work.
  static void extreme_position(const RoutinePlan& plan) {
    constexpr int64_t kEnoughTasks = 8;
    const Lanes lanes = plan.settings<routine::ExtremePosition>().lanes;
    const T* x = plan.inputs[0]->address().as<T>();
    const int64_t results = lanes.outer * lanes.inner;
    const int64_t tiles = ceil_div(lanes.inner, kStretch);
    const int64_t groups = lanes.outer * tiles;
    const int64_t wanted =
        std::min(ceil_div(kEnoughTasks, groups), results * lanes.length / kWorkPerThread);
    const int64_t chunk =
        std::min<int64_t>(ceil_div(lanes.length, std::max<int64_t>(wanted, 1)), 1 << 30);
    const int64_t chunks = ceil_div(lanes.length, chunk);
    auto* result = plan.results[0]->address().as<int64_t>();
    std::vector<int64_t> later((chunks - 1) * results);
    parallel_for(
        chunks * groups, results * lanes.length * 2, [&](int64_t begin, int64_t end) HWY_ATTR {
          for (int64_t task = begin, part = begin / groups; task < end; ++part) {
            int64_t* found = part == 0 ? result : &later[(part - 1) * results];
            const int64_t start = part * chunk;
            const int64_t stop = std::min(start + chunk, lanes.length);
            for (; task < std::min(end, (part + 1) * groups); ++task) {
              const int64_t group = task - part * groups;
              if (lanes.inner == 1) {
                found[group] =
                    start + position_in_row(x + group * lanes.length + start, stop - start);
                continue;
              }
              const int64_t outer = group / tiles;
              const int64_t column = group % tiles * kStretch;
              positions_in_columns(found + outer * lanes.inner + column,
                                   x + outer * lanes.length * lanes.inner + column, start, stop,
                                   lanes.inner, std::min(kStretch, lanes.inner - column));
            }
          }
        });
    for (size_t k = 0; k < later.size(); ++k) {
      const int64_t i = k % results;
      const T* lane = x + i / lanes.inner * lanes.length * lanes.inner + i % lanes.inner;
      if (beats(lane[later[k] * lanes.inner], lane[result[i] * lanes.inner])) result[i] = later[k];
    }
  }

  /// Records are rare in most data, so a vector that holds none is passed over at once.
  static HWY_INLINE void records_in_row(T* values, int64_t* positions, const T* x, int64_t length) {
    T best = x[0];
    int64_t latest = 0;
    for (int64_t start = 0; start < length; start += kLanes) {
      if (start + kLanes <= length) {
        const Vector v = hn::LoadU(d, x + start);
        const Vector held = hn::Set(d, best);
        if (hn::AllTrue(d, kMax ? hn::Lt(v, held) : hn::Gt(v, held))) {
          hn::StoreU(held, d, values + start);
          if (positions != nullptr) std::fill_n(positions + start, kLanes, latest);
          continue;
        }
      }
      for (int64_t i = start; i < std::min(start + kLanes, length); ++i) {
        latest += (i - latest) & -int64_t{matches_or_beats(x[i], best)};
        values[i] = best = x[latest];
        if (positions != nullptr) positions[i] = latest;
      }
    }
  }

  static void records_in_columns(T* values, int64_t* positions, const T* x, Lanes lanes,
                                 int64_t width) {
    std::copy_n(x, width, values);
    if (positions != nullptr) std::fill_n(positions, width, 0);
    for (int64_t row = 1; row < lanes.length; ++row) {
      const int64_t start = row * lanes.inner;
#pragma omp simd
      for (int64_t i = start; i < start + width; ++i) {
        const T value = x[i];
        const T held = values[i - lanes.inner];
        values[i] = matches_or_beats(value, held) ? value : held;
      }
      if (positions == nullptr) continue;
#pragma omp simd
      for (int64_t i = start; i < start + width; ++i) {
        const int64_t held = positions[i - lanes.inner];
        positions[i] = matches_or_beats(x[i], values[i - lanes.inner]) ? row : held;
      }
    }
  }

  static void running_extremum(const RoutinePlan& plan) {
    const Lanes lanes = plan.settings<routine::RunningExtremum>().lanes;
    const T* x = plan.inputs[0]->address().as<T>();
    T* values = plan.results[0]->address().as<T>();
    int64_t* positions =
        plan.results.size() > 1 ? plan.results[1]->address().as<int64_t>() : nullptr;
    const int64_t tiles = ceil_div(lanes.inner, kStretch);
    parallel_for(lanes.outer * tiles, plan.inputs[0]->shape.product() * 4,
                 [&](int64_t begin, int64_t end) HWY_ATTR {
                   for (int64_t task = begin; task < end; ++task) {
                     const int64_t column = task % tiles * kStretch;
                     const int64_t at = task / tiles * lanes.length * lanes.inner + column;
                     int64_t* own = positions != nullptr ? positions + at : nullptr;
                     if (lanes.inner == 1) {
                       records_in_row(values + at, own, x + at, lanes.length);
                     } else {
                       records_in_columns(values + at, own, x + at, lanes,
                                          std::min(kStretch, lanes.inner - column));
                     }
                   }
                 });
  }
};

bool extreme_position(const RoutinePlan& plan) {
  const bool max = plan.settings<routine::ExtremePosition>().reducer == Reducer::max;
  visit_real(plan.inputs[0]->dtype, [&]<class T>() {
    (max ? Extrema<T, true>::extreme_position : Extrema<T, false>::extreme_position)(plan);
  });
  return true;
}

bool running_extremum(const RoutinePlan& plan) {
  const bool max = plan.settings<routine::RunningExtremum>().reducer == Reducer::max;
  visit_real(plan.inputs[0]->dtype, [&]<class T>() {
    (max ? Extrema<T, true>::running_extremum : Extrema<T, false>::running_extremum)(plan);
  });
  return true;
}

}  // namespace naught::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace naught::cpu {
namespace {

HWY_EXPORT(extreme_position);
HWY_EXPORT(running_extremum);

const Offer kExtremePosition(typeid(routine::ExtremePosition), [](const RoutinePlan& plan) {
  return HWY_DYNAMIC_DISPATCH(extreme_position)(plan);
});
const Offer kRunningExtremum(typeid(routine::RunningExtremum), [](const RoutinePlan& plan) {
  return HWY_DYNAMIC_DISPATCH(running_extremum)(plan);
});

}  // namespace
}  // namespace naught::cpu
#endif
