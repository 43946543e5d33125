#include <cmath>
#include <numeric>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/arithmetic.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/each-inl.h"

HWY_BEFORE_NAMESPACE();
namespace naught::cpu::HWY_NAMESPACE {

using expr::Op;

template <class T>
T integer_power(T base, T exponent) {
  T power = 1;
  for (; exponent > 0; exponent >>= 1, base *= base) power *= (exponent & 1) != 0 ? base : 1;
  return power;
}

/// Threefry-2x32-20 (Salmon, Moraes, Dror and Shaw, 2011). Each round waits for the last, so it is
/// done for a whole group before the next begins.
void random_loop(void* to, const void* a, const void* b, const void* /*c*/, int64_t count,
                 unsigned varying) {
  constexpr std::array kTurns{13, 15, 26, 6, 17, 29, 16, 24};
  using Words = std::array<uint32_t, kGroup>;
  Cursor<uint64_t> counter(a, varying, 0);
  Cursor<uint64_t> key(b, varying, 1);
  for (uint64_t *out = static_cast<uint64_t*>(to), *end = out + count; out < end; out += kGroup) {
    std::array<Words, 3> keys;
    Words low;
    Words high;
    for (int i = 0; i < kGroup; ++i) {
      keys[0][i] = key.at[i];
      keys[1][i] = key.at[i] >> 32;
      keys[2][i] = keys[0][i] ^ keys[1][i] ^ 0x1bd11bda;
      low[i] = counter.at[i] + keys[0][i];
      high[i] = (counter.at[i] >> 32) + keys[1][i];
    }
#pragma GCC unroll 20
    for (int round = 1; round <= 20; ++round) {
#pragma omp simd
      for (int i = 0; i < kGroup; ++i) {
        low[i] += high[i];
        high[i] = std::rotl(high[i], kTurns[(round - 1) % 8]) ^ low[i];
        if (round % 4 != 0) continue;
        low[i] += keys[round / 4 % 3][i];
        high[i] += keys[(round / 4 + 1) % 3][i] + round / 4;
      }
    }
    for (int i = 0; i < kGroup; ++i) out[i] = uint64_t{high[i]} << 32 | low[i];
    counter.at += counter.step;
    key.at += key.step;
  }
}

void position_loop(void* out, const void* first, const void* /*b*/, const void* /*c*/,
                   int64_t count, unsigned /*varying*/) {
  const int64_t start = *static_cast<const int64_t*>(first);
  for (int64_t i = 0; i < round_up(count, kGroup); ++i) static_cast<int64_t*>(out)[i] = start + i;
}

/// No vector instruction divides integers, but doubles do it exactly below 2^52.
template <class T>
void quotient_loop(void* out, const void* a, const void* b, const void* c, int64_t count,
                   unsigned varying) {
  uint64_t spread = 0;
  for (int k = 0; k < 2 && sizeof(T) == 8; ++k) {
    const auto* values = static_cast<const T*>(k == 0 ? a : b);
    const int64_t length = (varying >> k & 1) != 0 ? round_up(count, kGroup) : 1;
    for (int64_t i = 0; i < length; ++i) spread |= values[i] + (int64_t{1} << 51);
  }
  const Loop loop =
      spread >> 52 == 0
          ? each<T, T, T>([](T x, T y) { return static_cast<double>(x) / static_cast<double>(y); })
          : each<T, T, T>([](T x, T y) { return x / y; });
  loop(out, a, b, c, count, varying);
}

template <class T>
Loop bitwise_loop(Op op) {
  constexpr T kOnes = std::is_same_v<T, Bool> ? 1 : -1;
  switch (op) {
    case Op::bit_not: return each<T, T>([](T a) { return a ^ kOnes; });
    case Op::bit_and: return each<T, T, T>([](T a, T b) { return a & b; });
    case Op::bit_or: return each<T, T, T>([](T a, T b) { return a | b; });
    case Op::bit_xor: return each<T, T, T>([](T a, T b) { return a ^ b; });
    default: return nullptr;
  }
}

template <class T>
Loop integer_loop(Op op) {
  using Unsigned = std::make_unsigned_t<T>;
  switch (op) {
    case Op::position: return position_loop;
    case Op::div: return quotient_loop<T>;
    case Op::pow: return each<T, T, T>([](T a, T b) { return integer_power(a, b); });
    case Op::gcd: return each<T, Unsigned, Unsigned>([](auto a, auto b) { return std::gcd(a, b); });
    case Op::shift_left: return each<T, Unsigned, Unsigned>([](auto a, auto b) { return a << b; });
    case Op::shift_right: return each<T, Unsigned, Unsigned>([](auto a, auto b) { return a >> b; });
    case Op::random: return random_loop;
    case Op::require: return each<T, Bool, T>([](Bool ok, T value) { return ok != 0 ? value : 0; });
    default: return bitwise_loop<T>(op);
  }
}

template <class T>
Loop floating_loop(Op op) {
  switch (op) {
    case Op::div: return each<T, T, T>([](T a, T b) { return a / b; });
    case Op::floor: return each<T, T>([](T a) { return std::floor(a); });
    case Op::ceil: return each<T, T>([](T a) { return std::ceil(a); });
    case Op::round: return each<T, T>([](T a) { return std::nearbyint(a); });
    case Op::trunc: return each<T, T>([](T a) { return std::trunc(a); });
    case Op::sqrt: return each<T, T>([](T a) { return std::sqrt(a); });
    case Op::copysign: return each<T, T, T>([](T a, T b) { return std::copysign(a, b); });
    default: return nullptr;
  }
}

template <class T>
Loop numeric_loop(Op op) {
  switch (op) {
    case Op::neg: return each<T, T>([](T a) { return -a; });
    case Op::abs: return each<T, T>([](T a) { return std::abs(a); });
    case Op::sign: return each<T, T>([](T a) { return a > 0 ? T{1} : (a < 0 ? T{-1} : a); });
    case Op::add: return each<T, T, T>([](T a, T b) { return a + b; });
    case Op::sub: return each<T, T, T>([](T a, T b) { return a - b; });
    case Op::mul: return each<T, T, T>([](T a, T b) { return a * b; });

    case Op::min: return each<T, T, T>([](T a, T b) { return smaller(a, b); });
    case Op::max: return each<T, T, T>([](T a, T b) { return larger(a, b); });
    case Op::eq: return each<Bool, T, T>([](T a, T b) { return a == b; });
    case Op::ne: return each<Bool, T, T>([](T a, T b) { return a != b; });
    case Op::lt: return each<Bool, T, T>([](T a, T b) { return a < b; });
    case Op::le: return each<Bool, T, T>([](T a, T b) { return a <= b; });
    default: break;
  }
  if constexpr (std::is_integral_v<T>) {
    return integer_loop<T>(op);
  } else {
    return floating_loop<T>(op);
  }
}

Loop loop_of(Op op, DType type) {
  return visit_type(type, [&]<class T>() {
    if (op == Op::select) return each<T, Bool, T, T>([](Bool c, T a, T b) { return c ? a : b; });
    if constexpr (std::is_same_v<T, Bool>) {
      return bitwise_loop<T>(op);
    } else {
      return numeric_loop<T>(op);
    }
  });
}

Loop multiply_add_of(DType type) {
  const auto function = [](auto a, auto b, auto c) { return multiply_add(a, b, c); };
  return type == DType::float32 ? each<float, float, float, float>(function)
                                : each<double, double, double, double>(function);
}

}  // namespace naught::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace naught::cpu {

HWY_EXPORT(loop_of);
HWY_EXPORT(multiply_add_of);

Loop find_loop(expr::Op op, DType type) { return HWY_DYNAMIC_DISPATCH(loop_of)(op, type); }
Loop find_multiply_add(DType type) { return HWY_DYNAMIC_DISPATCH(multiply_add_of)(type); }

}  // namespace naught::cpu
#endif
