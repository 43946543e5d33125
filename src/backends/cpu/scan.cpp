#include <cmath>

#include "backends/cpu/backend.h"
#include "backends/cpu/threads.h"
#include "base/element.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/scan.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/each-inl.h"

HWY_BEFORE_NAMESPACE();
namespace naught::cpu::HWY_NAMESPACE {

// Each lane is scanned in order, as the definition reads; speed comes from running lanes together.

template <class T>
HWY_INLINE T times(T a, T b) {
  if constexpr (kIsComplex<T>) {
    // Without the library's slow recovery of infinities.
    return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
  } else {
    return a * b;
  }
}

template <class T, bool kFactors, bool kTerms>
struct Recurrence {
  /// A long running sum would stall in float32.
  using State = std::conditional_t<
      kFactors, T,
      std::conditional_t<std::is_same_v<T, float>, double,
                         std::conditional_t<kIsComplex<T>, std::complex<double>, T>>>;

  explicit Recurrence(const ScanPlan& plan)
      : result(plan.result.as<T>()),
        factors(kFactors ? plan.factors->as<T>() : nullptr),
        terms(kTerms ? plan.terms->as<T>() : nullptr),
        step(plan.transposed ? -plan.lanes.inner : plan.lanes.inner),
        factor_shift(plan.transposed ? plan.lanes.inner : 0),
        first(plan.transposed ? (plan.lanes.length - 1) * plan.lanes.inner : 0),
        length(plan.lanes.length) {}

  HWY_INLINE State start(int64_t at) const { return result[at] = (kTerms ? terms : factors)[at]; }
  HWY_INLINE State next(State state, int64_t at) const {
    if constexpr (kFactors) state = times(state, factors[at + factor_shift]);
    if constexpr (kTerms) state += terms[at];
    result[at] = static_cast<T>(state);
    return state;
  }

  /// Lanes that each lie along memory; several at once hide the latency of one.
  template <int kLanes>
  void along(int64_t offset) const {
    std::array<State, kLanes> states;
    int64_t at = offset + first;
    for (int lane = 0; lane < kLanes; ++lane) states[lane] = start(at + lane * length);
    for (int64_t i = 1; i < length; ++i) {
      at += step;
#pragma GCC unroll 8
      for (int lane = 0; lane < kLanes; ++lane)
        states[lane] = next(states[lane], at + lane * length);
    }
  }

  /// Lanes that lie side by side, a vector of them at a time.
  static constexpr int64_t kTile = 1024;
  void across(int64_t offset, int64_t width) const {
    std::array<State, kTile> states;
    int64_t at = offset + first;
    for (int64_t lane = 0; lane < width; ++lane) states[lane] = start(at + lane);
    for (int64_t i = 1; i < length; ++i) {
      at += step;
#pragma omp simd
      for (int64_t lane = 0; lane < width; ++lane) states[lane] = next(states[lane], at + lane);
    }
  }

  T* result;
  const T* factors;
  const T* terms;
  int64_t step;
  int64_t factor_shift;
  int64_t first;
  int64_t length;
};

template <class Rule>
void scan_lanes(const ScanPlan& plan) {
  constexpr int kTogether = 4;
  const Lanes lanes = plan.lanes;
  const int64_t work = 4 * lanes.outer * lanes.length * lanes.inner;
  if (lanes.inner == 1) {
    return parallel_for(lanes.outer, 2 * work, [&](int64_t lane, int64_t end) HWY_ATTR {
      const Rule rule(plan);
      for (; lane + kTogether <= end; lane += kTogether) {
        rule.template along<kTogether>(lane * lanes.length);
      }
      for (; lane < end; ++lane) rule.template along<1>(lane * lanes.length);
    });
  }
  const int64_t tile = std::min(Rule::kTile, round_up(ceil_div(lanes.inner, 2), kGroup));
  const int64_t tiles = ceil_div(lanes.inner, tile);
  parallel_for(lanes.outer * tiles, work, [&](int64_t begin, int64_t end) HWY_ATTR {
    const Rule rule(plan);
    for (int64_t task = begin; task < end; ++task) {
      const int64_t column = task % tiles * tile;
      rule.across(task / tiles * lanes.length * lanes.inner + column,
                  std::min(tile, lanes.inner - column));
    }
  });
}

void run_scan(const ScanPlan& plan) {
  visit_computed(plan.dtype, [&]<class T>() {
    if (!plan.terms) return scan_lanes<Recurrence<T, true, false>>(plan);
    if (!plan.factors) return scan_lanes<Recurrence<T, false, true>>(plan);
    scan_lanes<Recurrence<T, true, true>>(plan);
  });
}

}  // namespace naught::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace naught::cpu {

HWY_EXPORT(run_scan);

void scan(const ScanPlan& plan) { HWY_DYNAMIC_DISPATCH(run_scan)(plan); }

}  // namespace naught::cpu
#endif
