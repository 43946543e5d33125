#include <cmath>
#include <numeric>

#include "backends/cpu/backend.h"
#include "backends/cpu/scratch.h"
#include "backends/cpu/threads.h"
#include "base/element.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/compact.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/each-inl.h"

HWY_BEFORE_NAMESPACE();
namespace naught::cpu::HWY_NAMESPACE {

/// The mask is counted in stretches of this length, so that threads know where to write.
constexpr int64_t kStretch = 1 << 12;

int64_t count_stretch(const Bool* mask, int64_t length) {
  uint16_t count = 0;
#pragma omp simd reduction(+ : count)
  for (int64_t i = 0; i < length; ++i) count += mask[i] != 0 ? 1 : 0;
  return count;
}

Selection count_mask(const Bool* mask, int64_t length) {
  if (length <= kStretch) return {count_stretch(mask, length)};
  const int64_t stretches = ceil_div(length, kStretch);
  auto storage = std::make_shared<Storage>(backend(), (stretches + 1) * sizeof(int64_t));
  auto* starts = static_cast<int64_t*>(storage->buffer());
  parallel_for(stretches, length / 4, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      starts[i + 1] = count_stretch(mask + i * kStretch, std::min(kStretch, length - i * kStretch));
    }
  });
  starts[0] = 0;
  std::partial_sum(starts, starts + stretches + 1, starts);
  return {starts[stretches], std::move(storage)};
}

/// One stretch. It stays within its own packed elements, even if the mask has changed since it
/// was counted.
template <class T>
struct Stretch {
  const Bool* mask;
  T* full;
  int64_t length;
  T* packed;
  int64_t selected;

  static constexpr bool kHasVectors = sizeof(T) == 4 || sizeof(T) == 8;

  template <class D>
  HWY_INLINE auto chosen(D d, int64_t i) const {
    const auto bytes = hn::LoadU(hn::Rebind<Bool, D>(), mask + i);
    const auto words = hn::PromoteTo(hn::Rebind<uint32_t, D>(), bytes);
    if constexpr (sizeof(T) == 4) {
      return hn::Ne(words, hn::Zero(d));
    } else {
      return hn::Ne(hn::PromoteTo(d, words), hn::Zero(d));
    }
  }

  void compress() const {
    int64_t i = 0;
    int64_t done = 0;
    if constexpr (kHasVectors) {
      const hn::ScalableTag<T> d;
      const auto lanes = static_cast<int64_t>(hn::Lanes(d));
      for (; i + lanes <= length && done < selected; i += lanes) {
        const auto keep = chosen(d, i);
        const auto count = static_cast<int64_t>(hn::CountTrue(d, keep));
        __builtin_prefetch(full + i + kStretch / 2, 0, 2);
        const auto values = hn::Compress(hn::LoadU(d, full + i), keep);
        if (HWY_LIKELY(done + lanes <= selected)) {
          hn::StoreU(values, d, packed + done);
        } else {
          hn::BlendedStore(values, hn::FirstN(d, selected - done), d, packed + done);
        }
        done += count;
      }
    }
    for (; i < length && done < selected; ++i) {
      packed[done] = full[i];
      done += mask[i] != 0 ? 1 : 0;
    }
  }

  void spread() const {
    int64_t i = 0;
    int64_t done = 0;
#if HWY_TARGET == HWY_AVX3
    if constexpr (kHasVectors) {
      const hn::ScalableTag<T> d;
      const auto lanes = static_cast<int64_t>(hn::Lanes(d));
      for (; i + lanes <= length && done < selected; i += lanes) {
        const auto keep = chosen(d, i);
        const auto values =
            hn::MaskedLoad(hn::FirstN(d, std::min(lanes, selected - done)), d, packed + done).raw;
        // Highway has no Expand before 1.0.4.
        _mm512_storeu_si512(full + i, sizeof(T) == 4 ? _mm512_maskz_expand_epi32(keep.raw, values)
                                                     : _mm512_maskz_expand_epi64(keep.raw, values));
        done += static_cast<int64_t>(hn::CountTrue(d, keep));
      }
    }
#endif
    const T zero{};
    for (; i < length && done < selected; ++i) {
      const std::array<const T*, 2> sources{&zero, packed + done};  // A branch would mispredict.
      const int taken = mask[i] != 0 ? 1 : 0;
      full[i] = *sources[taken];
      done += taken;
    }
    std::fill(full + i, full + length, zero);
  }
};

/// Large results are put together in the cache, and streamed out from there.
template <class T>
void move_stretch(Stretch<T> stretch, bool spreads, bool streams) {
  T*& written = spreads ? stretch.full : stretch.packed;
  T* destination = written;
  if (streams) written = reinterpret_cast<T*>(thread_scratch<Selection>(kStretch * sizeof(T)));
  spreads ? stretch.spread() : stretch.compress();
  if (streams) {
    stream(destination, written, (spreads ? stretch.length : stretch.selected) * sizeof(T));
  }
}

void run_compact(const CompactPlan& plan) {
  const std::array<int64_t, 2> whole{0, plan.selection.count};
  const auto& storage = plan.selection.starts;
  const int64_t* starts = storage ? static_cast<int64_t*>(storage->buffer()) : whole.data();
  const bool streams =
      (plan.spreads ? plan.length : plan.selection.count) * plan.element_size >= kUncachedBytes;
  parallel_for(ceil_div(plan.length, kStretch), 3 * plan.length, [&](int64_t begin, int64_t end) {
    visit_size(plan.element_size, [&]<class T>() {
      for (int64_t i = begin; i < end; ++i) {
        const int64_t first = i * kStretch;
        move_stretch<T>({plan.mask.as<Bool>() + first, plan.full.as<T>() + first,
                         std::min(kStretch, plan.length - first), plan.packed.as<T>() + starts[i],
                         starts[i + 1] - starts[i]},
                        plan.spreads, streams);
      }
    });
    if (streams) finish_streaming();
  });
}

}  // namespace naught::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace naught::cpu {

HWY_EXPORT(count_mask);
HWY_EXPORT(run_compact);

Selection count(Address mask, int64_t length) {
  return HWY_DYNAMIC_DISPATCH(count_mask)(mask.as<uint8_t>(), length);
}
void compact(const CompactPlan& plan) { HWY_DYNAMIC_DISPATCH(run_compact)(plan); }

}  // namespace naught::cpu
#endif
