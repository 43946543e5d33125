// CUDA's spelling of the words that the shared kernels use.

typedef long long i64;
typedef unsigned long long u64;

#define HAS_F64 1
#define KERNEL extern "C" __global__ __launch_bounds__(GROUP_SIZE)
#define FUNCTION __device__ __forceinline__
#define GLOBAL
#define SHARED __shared__
#define BY_VALUE const __grid_constant__
#define BARRIER __syncthreads()
#define LOCAL_ID ((int)threadIdx.x)
#define GROUP_ID ((i64)blockIdx.x)

// A plain assignment is split into stores of single floats.
template <int kBytes> struct Piece { typedef unsigned Type; };
template <> struct Piece<8> { typedef uint2 Type; };
template <> struct Piece<16> { typedef uint4 Type; };
template <> struct Piece<2> { typedef unsigned short Type; };
template <class Pack>
FUNCTION void STORE_PACK(Pack* to, const Pack& pack) {
  typename Piece<alignof(Pack)>::Type piece;
#pragma unroll
  for (int i = 0; i < sizeof(Pack) / sizeof(piece); ++i) {
    memcpy(&piece, (const char*)&pack + i * sizeof(piece), sizeof(piece));
    __stwb((decltype(piece)*)to + i, piece);
  }
}

#define bits_f32 __uint_as_float
#define f32_bits __float_as_uint
#define bits_f64 __longlong_as_double
#define f64_bits __double_as_longlong
#define count_bits __popc

FUNCTION float from_f16(unsigned short x) {
  float wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x));
  return wide;
}
FUNCTION unsigned short to_f16(float x) {
  unsigned short narrow;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow) : "f"(x));
  return narrow;
}

#define claim(at, value) (atomicCAS(at, 0, value) == 0)
#define exchange_u32 atomicCAS
#define exchange_u64 atomicCAS
#define raise_to atomicMax
#define add_i32 atomicAdd
#define add_i64(at, value) atomicAdd((u64*)(at), (u64)(value))
#define add_f32 atomicAdd
#define add_f64 atomicAdd

// The sum of `value` over the group's earlier threads; `total` gets that over all of them.
FUNCTION u64 group_sum_before(u64 value, u64* total, u64* shared) {
  u64 running = value;
  for (int reach = 1; reach < 32; reach *= 2) {
    const u64 earlier = __shfl_up_sync(~0u, running, reach);
    if (LOCAL_ID % 32 >= reach) running += earlier;
  }
  if (LOCAL_ID % 32 == 31) shared[LOCAL_ID / 32] = running;
  BARRIER;
  *total = 0;
  for (int warp = 0; warp < 8; ++warp) {
    *total += shared[warp];
    if (warp < LOCAL_ID / 32) running += shared[warp];
  }
  return running - value;
}
