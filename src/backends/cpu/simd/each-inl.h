// Included once for each SIMD target, by Highway's toggling guard.
#if defined(NAUGHT_SIMD_EACH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NAUGHT_SIMD_EACH_INL_H
#undef NAUGHT_SIMD_EACH_INL_H
#else
#define NAUGHT_SIMD_EACH_INL_H
#endif

#include <hwy/highway.h>

#include "backends/cpu/simd/loops.h"

HWY_BEFORE_NAMESPACE();
namespace naught::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// How bool is held: 0 or 1.
using Bool = uint8_t;

/// An argument of a Loop.
template <class T>
struct Cursor {
  Cursor(const void* start, unsigned varying, int k)
      : at(static_cast<const T*>(start)), step((varying >> k & 1) * kGroup) {}

  const T* at;
  int64_t step;
};

template <class Function, class Out, class... In>
HWY_INLINE void over_groups(Out* out, int64_t count, Cursor<In>... in) {
  for (const Out* end = out + count; out < end; out += kGroup, ((in.at += in.step), ...)) {
#pragma omp simd
    for (int i = 0; i < kGroup; ++i) {
      out[i] = static_cast<Out>(Function()(In(in.at[i])...));  // NOLINT: int8 is a number.
    }
  }
}

template <class Function, class Out, class... In>
void each_loop(void* out, const void* a, const void* b, const void* c, int64_t count,
               unsigned varying) {
  const std::array args{a, b, c};
  [&]<size_t... k>(std::index_sequence<k...>) HWY_ATTR {
    over_groups<Function>(static_cast<Out*>(out), count, Cursor<In>(args[k], varying, k)...);
  }
  (std::index_sequence_for<In...>());
}

/// The Loop of a function of single elements, which the compiler vectorises for the target.
template <class Out, class... In, class Function>
Loop each(Function /*function*/) {
  return each_loop<Function, Out, In...>;
}

/// Calls `visitor.template operator()<T>()` for the type of an instruction.
template <class Visitor>
auto visit_type(DType type, const Visitor& visitor) {
  switch (type) {
    case DType::boolean: return visitor.template operator()<Bool>();
    case DType::int32: return visitor.template operator()<int32_t>();
    case DType::int64: return visitor.template operator()<int64_t>();
    case DType::float32: return visitor.template operator()<float>();
    default: return visitor.template operator()<double>();
  }
}

/// NaN wins.
template <class T>
HWY_INLINE T larger(T a, T b) {
  return ((a > b) | (a != a)) ? a : b;
}
template <class T>
HWY_INLINE T smaller(T a, T b) {
  return ((a < b) | (a != a)) ? a : b;
}

/// a * b + c, fused where the target can.
template <class T>
HWY_INLINE T multiply_add(T a, T b, T c) {
#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128
  return a * b + c;
#else
  return std::fma(a, b, c);
#endif
}

}  // namespace naught::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
