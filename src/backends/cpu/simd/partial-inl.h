// Included once for each SIMD target, by Highway's toggling guard.
#if defined(NAUGHT_SIMD_PARTIAL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NAUGHT_SIMD_PARTIAL_INL_H
#undef NAUGHT_SIMD_PARTIAL_INL_H
#else
#define NAUGHT_SIMD_PARTIAL_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>

// The first lanes of a vector, without touching the memory past them. Counts are not negative, and
// may exceed the lanes.

HWY_BEFORE_NAMESPACE();
namespace naught::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// The other lanes are 0.
template <class Tag, class T>
HWY_INLINE hn::Vec<Tag> load_leading(Tag tag, const T* from, int64_t count) {
  const size_t lanes = std::min<size_t>(count, hn::MaxLanes(tag));
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  return hn::MaskedLoad(hn::FirstN(tag, lanes), tag, from);
#else
  if (lanes == hn::MaxLanes(tag)) return hn::LoadU(tag, from);
  std::array<T, hn::MaxLanes(Tag())> buffer{};
  std::copy_n(from, lanes, buffer.begin());
  return hn::LoadU(tag, buffer.data());
#endif
}

template <class Tag, class T>
HWY_INLINE void store_leading(hn::Vec<Tag> vector, Tag tag, T* to, int64_t count) {
  if (static_cast<size_t>(count) >= hn::MaxLanes(tag)) return hn::StoreU(vector, tag, to);
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  hn::BlendedStore(vector, hn::FirstN(tag, count), tag, to);
#else
  std::array<T, hn::MaxLanes(Tag())> buffer;
  hn::StoreU(vector, tag, buffer.data());
  std::copy_n(buffer.begin(), count, to);
#endif
}

}  // namespace naught::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
