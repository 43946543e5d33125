#pragma once

#include <memory>
#include <span>

#include "backends/cpu/lowering.h"

// With AVX-512, a run of floating and boolean operations is assembled into one loop, in which the
// values between them stay in registers. It gives the same bits as the loops that it replaces, but
// for the float32 functions that assembler/functions.cpp writes out.

namespace naught::cpu {

class FusedLoop {
 public:
  /// Each moves on by its `step` for each turn of the loop.
  struct Pointer {
    const void* data;
    int64_t step;
  };
  static constexpr size_t kMaxPointers = 13;

  virtual ~FusedLoop() = default;

  /// The pointers are those of `reads`, then of the results. `count` is a multiple of kGroup.
  void (*run)(const Pointer* pointers, int64_t count) = nullptr;
  /// The registers that it needs from before the run; constants are built in.
  std::vector<int> reads;
  /// The elements in one turn.
  int64_t lanes = 0;
};

/// Whether an operation can be part of a loop over `type`, on the current SIMD target.
bool can_fuse(const Lowered::Operation& operation, DType type);

/// `results` are the registers to write to memory. Null if the CPU's registers do not suffice, or
/// the system allows no generated code.
std::unique_ptr<FusedLoop> assemble(const Lowered& lowered, std::span<const Lowered::Operation> run,
                                    DType type, const std::vector<int>& results);

}  // namespace naught::cpu
