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
  /// The columns that one task takes.
  static constexpr int64_t kTile = 4096;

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

  static HWY_INLINE bool exceeds(T x, T best) { return kMax ? x > best : x < best; }
  /// Or else `length`.
  static int64_t first_nan(const T* x, int64_t length) {
    return std::find_if(x, x + length, [](T each) { return each != each; }) - x;
  }

  static HWY_INLINE int64_t position_in_short_row(const T* x, int64_t length) {
    int64_t first = 0;
    T best = x[0];
    bool has_nan = best != best;
    for (int64_t i = 1; i < length; ++i) {
      first += (i - first) & -int64_t{exceeds(x[i], best)};
      best = exceeds(x[i], best) ? x[i] : best;
      has_nan |= x[i] != x[i];
    }
    return has_nan ? first_nan(x, length) : first;
  }

  /// The four vectors from `start` on, moved back to end within `length`.
  static HWY_INLINE auto load_four(const T* x, int64_t start, int64_t length) {
    const auto at = [&](int k) { return x + std::min(start + k * kLanes, length - kLanes); };
    return std::array{hn::LoadU(d, at(0)), hn::LoadU(d, at(1)), hn::LoadU(d, at(2)),
                      hn::LoadU(d, at(3))};
  }

  /// Each lane keeps its best, and the start of the four vectors that it came in. Where the
  /// extremum lies cannot be predicted, so no branch depends on it.
  static HWY_INLINE int64_t position_in_row(const T* x, int64_t length) {
    if (length < kLanes) return position_in_short_row(x, length);
    const hn::RebindToSigned<Tag> positions;
    Vector best = hn::LoadU(d, x);
    Vector sum = hn::Zero(d);  // NaN if any element is, and seldom otherwise
    auto starts = hn::Zero(positions);
    const auto take = [&](const std::array<Vector, 4>& v, int64_t start) HWY_ATTR {
      const Vector found = better(better(v[0], v[1]), better(v[2], v[3]));
      const auto wins = hn::RebindMask(positions, kMax ? hn::Gt(found, best) : hn::Lt(found, best));
      starts = hn::IfThenElse(wins, hn::Set(positions, static_cast<Position>(start)), starts);
      best = better(best, found);
      sum = hn::Add(sum, hn::Add(hn::Add(v[0], v[1]), hn::Add(v[2], v[3])));
    };
    int64_t start = 0;
    for (; start + 4 * kLanes <= length; start += 4 * kLanes) {
      take(load_four(x + start, 0, 4 * kLanes), start);
    }
    if (start < length) take(load_four(x, start, length), start);
    if (!hn::AllTrue(d, hn::Eq(sum, sum))) {
      if (const int64_t nan = first_nan(x, length); nan < length) return nan;
    }

    const Vector extremum = kMax ? hn::MaxOfLanes(d, best) : hn::MinOfLanes(d, best);
    const auto holds = hn::RebindMask(positions, hn::Eq(best, extremum));
    const auto nowhere = hn::Set(positions, static_cast<Position>(length));
    start = hn::GetLane(hn::MinOfLanes(positions, hn::IfThenElse(holds, starts, nowhere)));
    auto firsts = nowhere;
    for (int k = 3; k >= 0; --k) {
      const int64_t at = std::min(start + k * kLanes, length - kLanes);
      const auto met = hn::RebindMask(positions, hn::Eq(hn::LoadU(d, x + at), extremum));
      firsts = hn::IfThenElse(met, hn::Set(positions, static_cast<Position>(at)), firsts);
    }
    return hn::GetLane(hn::MinOfLanes(positions, hn::Add(firsts, hn::Iota(positions, 0))));
  }

  /// Rows [begin, end) of the columns from `x` on.
  static void positions_in_columns(int64_t* found, const T* x, int64_t begin, int64_t end,
                                   int64_t inner, int64_t width) {
    std::array<T, kTile> best;
    std::array<Position, kTile> first;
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
    const int64_t tiles = ceil_div(lanes.inner, kTile);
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
              const int64_t column = group % tiles * kTile;
              positions_in_columns(found + outer * lanes.inner + column,
                                   x + outer * lanes.length * lanes.inner + column, start, stop,
                                   lanes.inner, std::min(kTile, lanes.inner - column));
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
          hn::StoreU(hn::Set(d, x[latest]), d, values + start);
          if (positions != nullptr) std::fill_n(positions + start, kLanes, latest);
          continue;
        }
      }
      const int64_t end = std::min(start + kLanes, length);
      for (int64_t i = start; i < end; ++i) {
        latest += (i - latest) & -int64_t{matches_or_beats(x[i], best)};
        best = exceeds(x[i], best) ? x[i] : best;
        if (HWY_UNLIKELY(x[i] != x[i])) {
          HWY_FENCE;  // Keeps this a branch, off the chain that `best` is on.
          best = x[i];
        }
        values[i] = x[latest];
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
    const int64_t tiles = ceil_div(lanes.inner, kTile);
    parallel_for(lanes.outer * tiles, plan.inputs[0]->shape.product() * 4,
                 [&](int64_t begin, int64_t end) HWY_ATTR {
                   for (int64_t task = begin; task < end; ++task) {
                     const int64_t column = task % tiles * kTile;
                     const int64_t at = task / tiles * lanes.length * lanes.inner + column;
                     int64_t* own = positions != nullptr ? positions + at : nullptr;
                     if (lanes.inner == 1) {
                       records_in_row(values + at, own, x + at, lanes.length);
                     } else {
                       records_in_columns(values + at, own, x + at, lanes,
                                          std::min(kTile, lanes.inner - column));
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
