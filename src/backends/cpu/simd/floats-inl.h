// Included once for each SIMD target, by Highway's toggling guard.
#if defined(NAUGHT_SIMD_FLOATS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NAUGHT_SIMD_FLOATS_INL_H
#undef NAUGHT_SIMD_FLOATS_INL_H
#else
#define NAUGHT_SIMD_FLOATS_INL_H
#endif

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "backends/cpu/routines/offer.h"

/// Offers the form of `kernel` for the current SIMD target.
#undef NAUGHT_OFFER_ON_VECTORS
#define NAUGHT_OFFER_ON_VECTORS(Settings, kernel)                            \
  HWY_EXPORT(kernel);                                                        \
  const Offer kernel##_offer(typeid(Settings), [](const RoutinePlan& plan) { \
    return HWY_DYNAMIC_DISPATCH(kernel)(plan);                               \
  })

// Loops over runs of float32 of any length, for the kernels that are written on vectors.

HWY_BEFORE_NAMESPACE();
namespace naught::cpu::HWY_NAMESPACE::floats {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::ScalableTag<float>;
using Vector = hn::Vec<Tag>;
inline constexpr int64_t kLanes = hn::MaxLanes(Tag());

HWY_INLINE Vector splat(float x) { return hn::Set(Tag(), x); }

/// The place of a whole vector in a run.
struct Whole {
  HWY_INLINE Vector load(const float* run) const { return hn::LoadU(Tag(), run + offset); }
  HWY_INLINE void store(Vector x, float* run) const { hn::StoreU(x, Tag(), run + offset); }
  HWY_INLINE static Vector padded(Vector x, float /*padding*/) { return x; }
  HWY_INLINE void prefetch(const float* run) const { hwy::Prefetch(run + offset); }

  int64_t offset;
};

/// The place of the elements that are left over.
struct Tail {
  HWY_INLINE Vector load(const float* run) const {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
    return hn::MaskedLoad(hn::FirstN(Tag(), count), Tag(), run + offset);
#else
    std::array<float, kLanes> lanes{};
    std::copy_n(run + offset, count, lanes.data());
    return hn::LoadU(Tag(), lanes.data());
#endif
  }
  HWY_INLINE void store(Vector x, float* run) const {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
    hn::BlendedStore(x, hn::FirstN(Tag(), count), Tag(), run + offset);
#else
    std::array<float, kLanes> lanes;
    hn::StoreU(x, Tag(), lanes.data());
    std::copy_n(lanes.data(), count, run + offset);
#endif
  }
  /// With `padding` in the lanes past the end.
  HWY_INLINE Vector padded(Vector x, float padding) const {
    return hn::IfThenElse(hn::FirstN(Tag(), count), x, splat(padding));
  }
  HWY_INLINE void prefetch(const float* run) const { hwy::Prefetch(run + offset); }

  int64_t offset;
  int64_t count;
};

/// Calls `body` with each Whole in [first, length), and then the Tail.
template <class Body>
HWY_INLINE void over(int64_t first, int64_t length, const Body& body) {
  int64_t i = first;
  for (; i + kLanes <= length; i += kLanes) body(Whole{i});
  if (kLanes > 1 && i < length) body(Tail{i, length - i});
}

template <class Body>
HWY_INLINE void over(int64_t length, const Body& body) {
  over(0, length, body);
}

/// kCount sums at once, over any number of runs. Long ones move into doubles as they grow.
template <size_t kCount>
class Sums {
 public:
  HWY_INLINE Sums() { clear(); }

  /// `terms(place)` returns an array with a vector for each sum.
  template <class Terms>
  HWY_INLINE void add(int64_t length, const Terms& terms) {
    int64_t i = 0;
    for (; i + 2 * kLanes <= length; i += 2 * kLanes) {
      take(even_, terms(Whole{i}), Whole{});
      take(odd_, terms(Whole{i + kLanes}), Whole{});
      count_step();
    }
    over(i, length, [&](auto at) HWY_ATTR { take(even_, terms(at), at); });
    count_step();
  }

  HWY_INLINE double total(size_t k) const {
    return settled_[k] + hn::GetLane(hn::SumOfLanes(Tag(), even_[k] + odd_[k]));
  }

 private:
  using Vectors = std::array<Vector, kCount>;
  static constexpr int kStepsInFloat = 32;

  template <class Place>
  HWY_INLINE static void take(Vectors& sums, const Vectors& terms, Place at) {
    for (size_t k = 0; k < kCount; ++k) sums[k] += at.padded(terms[k], 0);
  }
  HWY_INLINE void count_step() {
    if (HWY_LIKELY(++steps_ < kStepsInFloat)) return;
    for (size_t k = 0; k < kCount; ++k) settled_[k] = total(k);
    clear();
  }
  HWY_INLINE void clear() {
    for (size_t k = 0; k < kCount; ++k) even_[k] = odd_[k] = splat(0);
    steps_ = 0;
  }

  Vectors even_;
  Vectors odd_;
  std::array<double, kCount> settled_{};
  int steps_;
};

template <class Term>
HWY_INLINE double sum(int64_t length, const Term& term) {
  Sums<1> sums;
  sums.add(length, [&](auto at) HWY_ATTR { return std::array{term(at)}; });
  return sums.total(0);
}

/// What to take from a run before summing its exponentials: the largest element, or 0 if that is
/// infinite. A NaN may or may not count; it spoils the sum either way.
HWY_INLINE float shift_for(const float* run, int64_t length) {
  Vector even = splat(-INFINITY);
  Vector odd = even;
  int64_t i = 0;
  for (; i + 2 * kLanes <= length; i += 2 * kLanes) {
    even = hn::Max(even, Whole{i}.load(run));
    odd = hn::Max(odd, Whole{i + kLanes}.load(run));
  }
  over(i, length,
       [&](auto at) HWY_ATTR { even = hn::Max(even, at.padded(at.load(run), -INFINITY)); });
  const float largest = hn::GetLane(hn::MaxOfLanes(Tag(), hn::Max(even, odd)));
  return std::isinf(largest) ? 0 : largest;
}

/// exp(x) for every x, as 2^n times a minimax polynomial whose own error is 3e-9. Unlike a call to
/// SLEEF it leaves the caller's vectors in their registers.
HWY_INLINE Vector exponential(Vector x) {
  constexpr float kLowest = -104;
  constexpr float kHighest = 89;
  constexpr float kRounder = 0x1.8p23F;
  constexpr float kLog2Head = 0x1.62e4p-1F;
  constexpr float kLog2Tail = 0x1.7f7d1cp-20F;
#if HWY_TARGET == HWY_AVX3
  const Vector bounded{_mm512_min_ps(splat(kHighest).raw, x.raw)};
#else
  const Vector bounded = hn::IfThenElse(x > splat(kHighest), splat(kHighest), x);
#endif
  const Vector rounded = hn::MulAdd(bounded, splat(0x1.715476p0F), splat(kRounder));
  const Vector n = rounded - splat(kRounder);
  const Vector r = hn::NegMulAdd(n, splat(kLog2Tail), hn::NegMulAdd(n, splat(kLog2Head), bounded));
  Vector series = splat(0.00138145406F);
#pragma GCC unroll 6
  for (const float coefficient :
       {0.00836874545F, 0.041668389F, 0.166665211F, 0.49999994F, 1.F, 1.F}) {
    series = hn::MulAdd(series, r, splat(coefficient));
  }
#if HWY_TARGET == HWY_AVX3
  const __mmask16 survives = _mm512_cmp_ps_mask(x.raw, splat(kLowest).raw, _CMP_NLT_UQ);
  return Vector{_mm512_maskz_scalef_ps(survives, series.raw, n.raw)};
#else
  // 2^n is applied in two halves, since it may itself be out of range.
  const hn::RebindToUnsigned<Tag> bits;
  const auto biased = hn::BitCast(bits, rounded) - hn::BitCast(bits, splat(kRounder - 2 * 127));
  const auto half = hn::ShiftRight<1>(biased);
  return hn::IfThenZeroElse(x < splat(kLowest),
                            series * hn::BitCast(Tag(), hn::ShiftLeft<23>(half)) *
                                hn::BitCast(Tag(), hn::ShiftLeft<23>(biased - half)));
#endif
}

}  // namespace naught::cpu::HWY_NAMESPACE::floats
HWY_AFTER_NAMESPACE();

#endif
