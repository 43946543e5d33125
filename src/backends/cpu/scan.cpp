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

// Lanes are scanned in order, as the definition reads, and several together for speed. Long lanes
// with floating factors are also scanned within each vector.

template <class T>
HWY_INLINE T times(T a, T b) {
  if constexpr (kIsComplex<T>) {
    // Without the library's slow recovery of infinities.
    return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
  } else {
    return a * b;
  }
}

/// A sum of doubles that carries what rounding has lost (Knuth's two-sum).
template <class T>
struct Compensated {
  Compensated() = default;
  Compensated(T first) : sum(first), lost(0) {}

  HWY_INLINE void operator+=(T term) {
    const T next = sum + term;
    const T taken = next - sum;
    lost += (sum - (next - taken)) + (term - taken);
    sum = next;
  }
  /// After an infinity, what was lost is NaN.
  HWY_INLINE explicit operator T() const { return lost == lost && lost != T{0} ? sum + lost : sum; }

  T sum;
  T lost;
};

// What a running sum is kept in, so that a long one does not drift.
// clang-format off
template <class T> struct Running { using Sum = T; };
template <> struct Running<float> { using Sum = double; };
template <> struct Running<std::complex<float>> { using Sum = std::complex<double>; };
template <> struct Running<double> { using Sum = Compensated<double>; };
template <> struct Running<std::complex<double>> { using Sum = Compensated<std::complex<double>>; };
// clang-format on

template <class T, bool kFactors, bool kTerms>
struct Recurrence {
  using State = std::conditional_t<kFactors, T, typename Running<T>::Sum>;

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
    const Recurrence local = *this;  // No store can change a copy, so it stays in registers.
    std::array<State, kLanes> states;
    int64_t at = offset + first;
    for (int lane = 0; lane < kLanes; ++lane) states[lane] = start(at + lane * length);
    for (int64_t i = 1; i < length; ++i) {
      at += step;
#pragma GCC unroll 8
      for (int lane = 0; lane < kLanes; ++lane) {
        states[lane] = local.next(states[lane], at + lane * local.length);
      }
    }
  }

  static constexpr bool kWithinVectors = kFactors && std::is_floating_point_v<T>;

  /// One lane that lies along memory. A vector's steps are composed by doubling, unless a factor is
  /// so far from 1 that a partial product could overflow where the running one does not.
  template <bool kBackwards>
  void within_vectors(int64_t offset, bool streams) const {
    // Copies, which no store can change.
    const auto [result, factors, terms, step, factor_shift, first, length] = *this;
    const hn::ScalableTag<T> d;
    constexpr int kLanes = hn::MaxLanes(d);
    const auto positions = hn::Iota(hn::RebindToSigned<decltype(d)>(), 0);

    const auto load = [&](const T* from) HWY_ATTR {
      return kBackwards ? hn::Reverse(d, hn::LoadU(d, from)) : hn::LoadU(d, from);
    };
    const auto lanes_at = [&](auto values, auto indices) HWY_ATTR {
      return hn::TableLookupLanes(values, hn::IndicesFromVec(d, indices));
    };
    // Begin one by one, up to where the vectors are aligned.
    int64_t at = offset + first - (kTerms ? 0 : step);
    T state = kTerms ? start(at) : 1;
    int64_t left = length - (kTerms ? 1 : 0);
    for (; left > 0 && (at + (kBackwards ? 0 : 1)) % kLanes != 0; --left) {
      state = next(state, at += step);
    }

    auto carried = hn::Set(d, state);
    for (; left >= kLanes; left -= kLanes, at += kLanes * step) {
      const int64_t low = kBackwards ? at - kLanes : at + 1;
      auto a = load(factors + low + factor_shift);
      auto b = kTerms ? load(terms + low) : hn::Zero(d);
      __builtin_prefetch(factors + low + 512 * step, 0, 2);
      if (kTerms) __builtin_prefetch(terms + low + 512 * step, 0, 2);
      const auto size = hn::Abs(a);
      if (HWY_UNLIKELY(!hn::AllTrue(
              d, hn::And(hn::Lt(size, hn::Set(d, 128)), hn::Gt(size, hn::Set(d, T{1} / 128)))))) {
        state = hn::GetLane(carried);
        for (int i = 1; i <= kLanes; ++i) state = next(state, at + i * step);
        carried = hn::Set(d, state);
        continue;
      }
#pragma GCC unroll 4
      for (int reach = 1; reach < kLanes; reach *= 2) {
        const hn::DFromV<decltype(positions)> di;
        const auto earlier =
            hn::And(hn::Sub(positions, hn::Set(di, reach)), hn::Set(di, kLanes - 1));
        const auto none = hn::FirstN(d, reach);
        if (kTerms) b = hn::MulAdd(a, hn::IfThenZeroElse(none, lanes_at(b, earlier)), b);
        a = hn::IfThenElse(none, a, hn::Mul(a, lanes_at(a, earlier)));
      }
      const auto states = kTerms ? hn::MulAdd(a, carried, b) : hn::Mul(a, carried);
      // The last state again, in a way that does not wait for the shuffle.
      const auto last = hn::Set(hn::DFromV<decltype(positions)>(), kLanes - 1);
      carried = kTerms ? hn::MulAdd(lanes_at(a, last), carried, lanes_at(b, last))
                       : hn::Mul(lanes_at(a, last), carried);
      const auto ordered = kBackwards ? hn::Reverse(d, states) : states;
      streams ? hn::Stream(ordered, d, result + low) : hn::StoreU(ordered, d, result + low);
    }
    for (state = hn::GetLane(carried); left > 0; --left) state = next(state, at += step);
  }

  /// Lanes that lie side by side, a vector of them at a time.
  static constexpr int64_t kTile = 1024;
  void across(int64_t offset, int64_t width) const {
    const Recurrence local = *this;
    std::array<State, kTile> states;
    int64_t at = offset + first;
    for (int64_t lane = 0; lane < width; ++lane) states[lane] = start(at + lane);
    for (int64_t i = 1; i < length; ++i) {
      at += step;
#pragma omp simd
      for (int64_t lane = 0; lane < width; ++lane) {
        states[lane] = local.next(states[lane], at + lane);
      }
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
  constexpr int64_t kLongLane = 128;
  const Lanes lanes = plan.lanes;
  const int64_t work = 4 * lanes.outer * lanes.length * lanes.inner;
  if constexpr (Rule::kWithinVectors) {
    if (lanes.inner == 1 && lanes.length >= kLongLane) {
      const bool streams = work / 4 * size_of(plan.dtype) >= kUncachedBytes;
      return parallel_for(lanes.outer, work, [&](int64_t lane, int64_t end) {
        const Rule rule(plan);
        for (; lane < end; ++lane) {
          plan.transposed ? rule.template within_vectors<true>(lane * lanes.length, streams)
                          : rule.template within_vectors<false>(lane * lanes.length, streams);
        }
        if (streams) finish_streaming();
      });
    }
  }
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
