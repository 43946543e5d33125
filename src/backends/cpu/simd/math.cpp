#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/math.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/each-inl.h"

HWY_BEFORE_NAMESPACE();
namespace naught::cpu::HWY_NAMESPACE {

using expr::Op;

/// The C library's function, for the portable target and for arguments out of SLEEF's range.
#define NAUGHT_SCALAR(name) [](auto... args) { return std::name(args...); }

template <class Scalar, class T, class... More>
HWY_NOINLINE void scalar_run(T* out, int64_t count, const T* a, const More*... more) {
  for (int64_t i = 0; i < count; ++i) out[i] = Scalar()(a[i], more[i]...);
}

/// Runs `step(out, arguments...)` on each `width` elements up to `count`, and zeroes the rest of
/// the last group: these functions are too slow to run on padding.
template <class T, int kArity, class Step>
HWY_INLINE void over_vectors(void* to, const void* a, const void* b, int64_t count,
                             unsigned varying, int64_t width, const Step& step) {
  auto* out = static_cast<T*>(to);
  const int64_t first_mask = (varying & 1) != 0 ? -1 : 0;
  const int64_t second_mask = (varying & 2) != 0 ? -1 : 0;
  int64_t i = 0;
  for (; i < count; i += width) {
    const T* first = static_cast<const T*>(a) + (i & first_mask);
    if constexpr (kArity == 1) {
      step(out + i, first);
    } else {
      step(out + i, first, static_cast<const T*>(b) + (i & second_mask));
    }
  }
  std::fill(out + i, out + round_up(count, kGroup), T{0});
}

template <class T, int kArity, class Scalar>
void scalar_loop(void* out, const void* a, const void* b, const void* /*c*/, int64_t count,
                 unsigned varying) {
  over_vectors<T, kArity>(out, a, b, count, varying, 1,
                          [](T* to, const auto*... from) { *to = Scalar()(*from...); });
}

template <int kArity, class Scalar>
Loop scalar(DType type, Scalar /*function*/) {
  return type == DType::float32 ? scalar_loop<float, kArity, Scalar>
                                : scalar_loop<double, kArity, Scalar>;
}

#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2

using Floats = decltype(hn::Zero(hn::ScalableTag<float>()).raw);
using Doubles = decltype(hn::Zero(hn::ScalableTag<double>()).raw);

/// SLEEF may overflow early in the functions that are `kChecked`, so the C library is asked about
/// their infinite results.
template <class T, int kArity, auto kVector, class Scalar, bool kChecked>
void vector_loop(void* out, const void* a, const void* b, const void* /*c*/, int64_t count,
                 unsigned varying) {
  const hn::ScalableTag<T> d;
  const auto step = [&](T* to, const T* first, const auto*... more) HWY_ATTR {
    const auto x = hn::LoadU(d, first);
    hn::Vec<decltype(d)> result{kVector(x.raw, hn::LoadU(d, more).raw...)};
    if constexpr (kChecked) {
      const auto infinite = hn::IsInf(result);
      if (HWY_UNLIKELY(!hn::AllFalse(d, infinite))) {
        std::array<T, hn::MaxLanes(d)> exact;
        scalar_run<Scalar>(exact.data(), exact.size(), first, more...);
        result = hn::IfThenElse(infinite, hn::LoadU(d, exact.data()), result);
      }
    }
    hn::StoreU(result, d, to);
  };
  over_vectors<T, kArity>(out, a, b, count, varying, hn::Lanes(d), step);
}

template <int kArity, auto kFloats, auto kDoubles, bool kChecked, class Scalar>
Loop vector(DType type, Scalar /*function*/) {
  return type == DType::float32 ? vector_loop<float, kArity, kFloats, Scalar, kChecked>
                                : vector_loop<double, kArity, kDoubles, Scalar, kChecked>;
}

/// Exact while the quotient is small. Otherwise it is infinite, which asks the C library.
template <class T, class Raw>
Raw small_fmod(Raw dividend, Raw divisor) {
  const hn::ScalableTag<T> d;
  using Vector = hn::Vec<decltype(d)>;
  const auto x = hn::Abs(Vector{dividend});
  const auto y = hn::Abs(Vector{divisor});
  const auto quotient = hn::Trunc(hn::Div(x, y));  // Rounding can make it one too many.
  const auto rest = hn::NegMulAdd(quotient, y, x);
  const auto exact = hn::IfThenElse(hn::Lt(rest, hn::Zero(d)), hn::Add(rest, y), rest);
  const auto small = hn::And(hn::Lt(quotient, hn::Set(d, 1 << 22)), hn::IsFinite(y));
  return hn::IfThenElse(small, hn::CopySign(exact, Vector{dividend}), hn::Set(d, INFINITY)).raw;
}

Loop fmod_loop(DType type) {
  return vector<2, small_fmod<float, Floats>, small_fmod<double, Doubles>, true>(
      type, NAUGHT_SCALAR(fmod));
}

#undef NAUGHT_SLEEF
#if HWY_TARGET == HWY_AVX3
#define NAUGHT_SLEEF(name, ulp) \
  Sleef_finz_##name##f16_##ulp##avx512f, Sleef_finz_##name##d8_##ulp##avx512f
#else
#define NAUGHT_SLEEF(name, ulp) Sleef_finz_##name##f8_##ulp##avx2, Sleef_finz_##name##d4_##ulp##avx2
#endif

#undef NAUGHT_MATH_LOOP
#define NAUGHT_MATH_LOOP(name, arity, ulp, checked) vector<arity, NAUGHT_SLEEF(name, ulp), checked>
#else
Loop fmod_loop(DType type) { return scalar<2>(type, NAUGHT_SCALAR(fmod)); }

#undef NAUGHT_MATH_LOOP
#define NAUGHT_MATH_LOOP(name, arity, ulp, checked) scalar<arity>
#endif

// u10 is within 1 ulp and u35 within 3.5. In the finz forms a lane does not depend on the others.
// clang-format off
#define NAUGHT_MATH_TABLE(X) \
  X(exp, 1, u10, false)   X(expm1, 1, u10, true)  X(log, 1, u35, false)   X(log2, 1, u35, false) \
  X(log10, 1, u10, false) X(log1p, 1, u10, true)  X(sin, 1, u35, false)   X(cos, 1, u35, false)  \
  X(tan, 1, u35, false)   X(asin, 1, u35, false)  X(acos, 1, u35, false)  X(atan, 1, u35, false) \
  X(sinh, 1, u10, true)   X(cosh, 1, u10, true)   X(tanh, 1, u35, false)  X(asinh, 1, u10, true) \
  X(acosh, 1, u10, true)  X(atanh, 1, u10, false) X(erf, 1, u10, false)   X(pow, 2, u10, true)   \
  X(atan2, 2, u35, false) X(hypot, 2, u35, false) X(erfc, 1, u15, false)  X(lgamma, 1, u10, true)
// clang-format on

#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
// sleef.h declares these only where the whole file is compiled for their instruction set.
#define NAUGHT_DECLARE_1(floats, doubles) \
  Floats floats(Floats);                  \
  Doubles doubles(Doubles);
#define NAUGHT_DECLARE_2(floats, doubles) \
  Floats floats(Floats, Floats);          \
  Doubles doubles(Doubles, Doubles);
#define NAUGHT_EXPAND(macro, ...) macro(__VA_ARGS__)
#define NAUGHT_DECLARE(name, arity, ulp, checked) \
  NAUGHT_EXPAND(NAUGHT_DECLARE_##arity, NAUGHT_SLEEF(name, ulp))
extern "C" {
NAUGHT_MATH_TABLE(NAUGHT_DECLARE)
}
#endif

Loop math_loop_of(Op op, DType type) {
#define NAUGHT_MATH_CASE(name, arity, ulp, checked) \
  if (op == Op::name) return NAUGHT_MATH_LOOP(name, arity, ulp, checked)(type, NAUGHT_SCALAR(name));
  NAUGHT_MATH_TABLE(NAUGHT_MATH_CASE)
  return fmod_loop(type);
}

}  // namespace naught::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace naught::cpu {

HWY_EXPORT(math_loop_of);

Loop find_math_loop(expr::Op op, DType type) {
  return HWY_DYNAMIC_DISPATCH(math_loop_of)(op, type);
}

}  // namespace naught::cpu
#endif
