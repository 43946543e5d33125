#include <cmath>

#include "base/element.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/conversion.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/each-inl.h"

HWY_BEFORE_NAMESPACE();
namespace naught::cpu::HWY_NAMESPACE {

Loop cast_of(DType from, DType to) {
  return visit_type(from, [&]<class From>() {
    if (to == DType::boolean) return each<Bool, From>([](From a) { return a != 0; });
    return visit_type(to, []<class To>() { return each<To, From>([](From a) { return a; }); });
  });
}

template <class T, int kPart>
void part_loop(void* to, const void* a, const void* /*b*/, const void* /*c*/, int64_t count,
               unsigned varying) {
  const auto* pairs = static_cast<const T*>(a);
  for (T *out = static_cast<T*>(to), *end = out + count; out < end; out += kGroup) {
#pragma omp simd
    for (int i = 0; i < kGroup; ++i) out[i] = pairs[2 * i + kPart];
    pairs += 2 * kGroup * (varying & 1);
  }
}

template <class T>
void interleave_loop(void* to, const void* a, const void* b, const void* /*c*/, int64_t count,
                     unsigned varying) {
  Cursor<T> real(a, varying, 0);
  Cursor<T> imag(b, varying, 1);
  for (T *out = static_cast<T*>(to), *end = out + 2 * count; out < end; out += 2 * kGroup) {
#pragma omp simd
    for (int64_t i = 0; i < kGroup; ++i) {
      out[2 * i] = real.at[i];
      out[2 * i + 1] = imag.at[i];
    }
    real.at += real.step;
    imag.at += imag.step;
  }
}

#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
/// These targets convert float16 in hardware.
template <bool kWidens>
void float16_loop(void* out, const void* a, const void* /*b*/, const void* /*c*/, int64_t count,
                  unsigned varying) {
  const hn::ScalableTag<float> wide;
  const hn::Rebind<hwy::float16_t, decltype(wide)> narrow;
  const int64_t mask = (varying & 1) != 0 ? -1 : 0;
  for (int64_t i = 0; i < round_up(count, kGroup); i += hn::Lanes(wide)) {
    if constexpr (kWidens) {
      const auto halves = hn::LoadU(narrow, static_cast<const hwy::float16_t*>(a) + (i & mask));
      hn::StoreU(hn::PromoteTo(wide, halves), wide, static_cast<float*>(out) + i);
    } else {
      const auto floats = hn::LoadU(wide, static_cast<const float*>(a) + (i & mask));
      hn::StoreU(hn::DemoteTo(narrow, floats), narrow, static_cast<hwy::float16_t*>(out) + i);
    }
  }
}
#endif

Loop widen_of(DType dtype, int part) {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  if (dtype == DType::float16) return float16_loop<true>;
#endif
  return visit_dtype(dtype, [&]<class T>() -> Loop {
    if constexpr (kIsComplex<T>) {
      using Part = typename T::value_type;
      return part == 0 ? part_loop<Part, 0> : part_loop<Part, 1>;
    } else if constexpr (std::is_class_v<T>) {
      return each<float, uint16_t>([](uint16_t bits) -> float { return std::bit_cast<T>(bits); });
    } else if constexpr (sizeof(T) < 4 && !std::is_same_v<T, bool>) {
      return each<int32_t, T>([](T a) { return a; });
    } else {
      return nullptr;
    }
  });
}

Loop narrow_of(DType dtype) {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  if (dtype == DType::float16) return float16_loop<false>;
#endif
  return visit_dtype(dtype, [&]<class T>() -> Loop {
    if constexpr (kIsComplex<T>) {
      return interleave_loop<typename T::value_type>;
    } else if constexpr (std::is_class_v<T>) {
      return each<uint16_t, float>([](float a) { return T(a).bits; });
    } else if constexpr (sizeof(T) < 4 && !std::is_same_v<T, bool>) {
      return each<T, int32_t>([](int32_t a) { return a; });
    } else {
      return nullptr;
    }
  });
}

Loop copy_of(int64_t element_size) {
  return visit_size(element_size, []<class T>() { return each<T, T>([](T a) { return a; }); });
}

}  // namespace naught::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace naught::cpu {

HWY_EXPORT(cast_of);
HWY_EXPORT(widen_of);
HWY_EXPORT(narrow_of);
HWY_EXPORT(copy_of);

Loop find_cast(DType from, DType to) { return HWY_DYNAMIC_DISPATCH(cast_of)(from, to); }
Loop find_widen(DType dtype, int part) { return HWY_DYNAMIC_DISPATCH(widen_of)(dtype, part); }
Loop find_narrow(DType dtype) { return HWY_DYNAMIC_DISPATCH(narrow_of)(dtype); }
Loop find_copy(int64_t element_size) { return HWY_DYNAMIC_DISPATCH(copy_of)(element_size); }

}  // namespace naught::cpu
#endif
