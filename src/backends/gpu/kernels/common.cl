// Types and scalar helpers. The kernels are in the C that CUDA and OpenCL share; each dialect
// defines the upper-case words that they spell differently.

typedef unsigned char b8;
typedef unsigned char u8;
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef unsigned int u32;
typedef unsigned short f16;
typedef unsigned short bf16;
typedef float f32;
typedef struct { f32 re, im; } c64;
typedef struct { u64 low, high; } u128;
#if HAS_F64
typedef double f64;
typedef struct { f64 re, im; } c128;
typedef double widest;
#else
typedef float widest;
#endif

#define GROUP_SIZE 256
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")
#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)

// N elements that move in accesses of up to 16 bytes.
#define PACK_ALIGNMENT(T, N) (N * sizeof(T) < 16 ? N * sizeof(T) : 16)
#define PACK(T, N) struct __attribute__((aligned(PACK_ALIGNMENT(T, N)))) { T v[N]; }

// NaN wins.
#define LARGER(a, b) ((a) > (b) || (a) != (a) ? (a) : (b))
#define SMALLER(a, b) ((a) < (b) || (a) != (a) ? (a) : (b))

FUNCTION f32 from_bf16(bf16 x) { return bits_f32((u32)x << 16); }
FUNCTION bf16 to_bf16(f32 x) {
  const u32 bits = f32_bits(x);
  return x != x ? 0x7fc0 : (bits + 0x7fffu + (bits >> 16 & 1u)) >> 16;
}

FUNCTION u64 integer_power(u64 base, u64 exponent) {
  u64 power = 1;
  for (; exponent > 0; exponent >>= 1, base *= base) power *= (exponent & 1) ? base : 1;
  return power;
}

FUNCTION u64 common_divisor(u64 a, u64 b) {
  while (b != 0) {
    const u64 rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}

// Threefry-2x32 with 20 rounds (Salmon, Moraes, Dror and Shaw, 2011).
FUNCTION u64 threefry(u64 counter, u64 key) {
  const u32 keys[3] = {(u32)key, (u32)(key >> 32), (u32)key ^ (u32)(key >> 32) ^ 0x1bd11bdau};
  const int turns[8] = {13, 15, 26, 6, 17, 29, 16, 24};
  u32 a = (u32)counter + keys[0];
  u32 b = (u32)(counter >> 32) + keys[1];
  UNROLL for (int round = 1; round <= 20; ++round) {
    const int turn = turns[(round - 1) % 8];
    a += b;
    b = (b << turn | b >> (32 - turn)) ^ a;
    if (round % 4 == 0) {
      a += keys[round / 4 % 3];
      b += keys[(round / 4 + 1) % 3] + round / 4;
    }
  }
  return (u64)b << 32 | a;
}

// The first fault is kept for the host: its kind, value, bound and operator.
FUNCTION i64 report(GLOBAL i64* fault, int kind, i64 value, i64 bound, i64 origin) {
  if (claim((GLOBAL int*)fault, kind)) {
    fault[1] = value;
    fault[2] = bound;
    fault[3] = origin;
  }
  return 0;
}

// 32-bit division is several times faster.
FUNCTION i64 quotient(i64 a, i64 b) { return (a | b) >> 32 == 0 ? (u32)a / (u32)b : a / b; }
