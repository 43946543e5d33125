// OpenCL C's spelling of the words that the shared kernels use.

typedef long i64;
typedef ulong u64;

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define HAS_F64 1
#else
#define HAS_F64 0
#endif
#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))
#define FUNCTION static inline
#define GLOBAL __global
#define SHARED __local
#define BY_VALUE const
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define LOCAL_ID ((int)get_local_id(0))
#define GROUP_ID ((i64)get_group_id(0))

#define STORE_PACK(to, pack) (*(to) = (pack))

#define bits_f32(x) as_float((uint)(x))
#define f32_bits as_uint
#define bits_f64(x) as_double((i64)(x))
#define f64_bits as_long
#define count_bits popcount

FUNCTION float from_f16(ushort x) { return vload_half(0, (const half*)&x); }
FUNCTION ushort to_f16(float x) {
  ushort narrow;
  vstore_half_rte(x, 0, (half*)&narrow);
  return narrow;
}

#define claim(at, value) (atomic_cmpxchg(at, 0, value) == 0)
#define add_i32 atomic_add
#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#endif
#define add_i64 atom_add
#define exchange_u32 atomic_cmpxchg
#define exchange_u64 atom_cmpxchg
// Replaces `old`, read as Bits, by the expression `fresh`.
#define UPDATE(Bits, exchange, at, fresh)                                     \
  for (Bits old = *(volatile GLOBAL Bits*)(at), seen;                         \
       (seen = exchange((volatile GLOBAL Bits*)(at), old, fresh)) != old;)    \
  old = seen
#define raise_to(at, value) UPDATE(i64, atom_cmpxchg, at, max(old, value))
#define add_f32(at, value) UPDATE(uint, atomic_cmpxchg, at, as_uint(as_float(old) + (value)))
#define add_f64(at, value) UPDATE(u64, atom_cmpxchg, at, as_ulong(as_double(old) + (value)))

// The sum of `value` over the group's earlier threads; `total` gets that over all of them.
FUNCTION u64 group_sum_before(u64 value, u64* total, SHARED u64* shared) {
  const int size = get_local_size(0);
  shared[LOCAL_ID] = value;
  BARRIER;
  if (LOCAL_ID == 0) {
    for (int i = 1; i < size; ++i) shared[i] += shared[i - 1];
  }
  BARRIER;
  *total = shared[size - 1];
  return shared[LOCAL_ID] - value;
}
