#pragma once

#include <cstdint>

#include "device/plan.h"
#include "expr/program.h"

// The inner loops. Each is compiled once for each SIMD target, and these functions return or run
// the form for the current one.

namespace naught::cpu {

/// Loops work on whole groups, so they have no tails. Scratch memory is padded to match.
inline constexpr int64_t kGroup = 64;

/// One instruction over `count` elements, rounded up to a group. Bit k of `varying` says that
/// argument k advances; otherwise its first group is used again and again.
using Loop = void (*)(void* out, const void* a, const void* b, const void* c, int64_t count,
                      unsigned varying);

/// `type` is that of the last argument. Null for what `find_math_loop` has.
Loop find_loop(expr::Op op, DType type);
/// a * b + c, fused where the target can.
Loop find_multiply_add(DType type);
Loop find_math_loop(expr::Op op, DType type);

Loop find_cast(DType from, DType to);
/// From a stored dtype to the type it is computed in; one part of it, if complex.
Loop find_widen(DType dtype, int part);
/// The reverse; a complex dtype takes its parts as two arguments.
Loop find_narrow(DType dtype);
Loop find_copy(int64_t element_size);

/// Rows of elements in a strided operand.
struct Patch {
  int64_t rows;
  int64_t length;
  int64_t row_stride;
  int64_t stride;
};
/// Packs a patch into scratch memory, and may write up to 64 bytes past it.
void pack(void* scratch, const void* operand, const Patch& patch, int64_t element_size);
void unpack(void* operand, const void* scratch, const Patch& patch, int64_t element_size);
/// An output this large would not stay in the caches, and streaming it saves reading it first.
inline constexpr int64_t kUncachedBytes = 16 << 20;
/// A copy that bypasses the caches.
void stream(void* to, const void* from, int64_t bytes);
void finish_streaming();

/// Identifies the current target.
uint64_t simd_target_id();

}  // namespace naught::cpu
