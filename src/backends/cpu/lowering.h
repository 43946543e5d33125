#pragma once

#include <vector>

#include "backends/cpu/simd/loops.h"
#include "expr/program.h"

namespace naught::cpu {

/// A program as a list of loops over registers. A register holds one value for each element of a
/// block; the first registers are the program's inputs as they are stored.
struct Lowered {
  struct Operation {
    Loop loop;
    std::vector<int> args;
    int result;
    /// What it computes; `load` for the loops that only change a value's stored form. An `add` of
    /// three arguments is a * b + c.
    expr::Op op = expr::Op::load;
    /// The type of its last argument.
    DType type = DType::boolean;
    /// The output that it completes, or kNone.
    int output = expr::kNone;
    expr::Fault fault = expr::Fault::none;
    /// It takes many times as long as an addition.
    bool slow = false;
  };
  struct Constant {
    alignas(64) std::array<std::byte, 8 * kGroup> group;
    int result;
  };

  /// Bit k of `constant_inputs` says that input k is the same for every element.
  Lowered(const expr::Program& program, uint32_t constant_inputs);

  /// In bytes, for each register.
  std::vector<int> sizes;
  std::vector<Constant> constants;
  /// The operations on values that never vary, which run once.
  std::vector<Operation> prologue;
  std::vector<Operation> computing;
  /// Those that bring the outputs into their stored form.
  std::vector<Operation> storing;
  /// The registers of the first output's parts, before that.
  std::array<int, 2> parts{expr::kNone, expr::kNone};
  /// This register points to the position of the block.
  int position;
  /// Roughly the simple passes that one element costs.
  int64_t cost = 0;
};

}  // namespace naught::cpu
