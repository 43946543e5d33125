#pragma once

#include <vector>

#include "backends/cpu/simd/loops.h"
#include "expr/program.h"

namespace naught::cpu {

/// A program as a list of loops over registers. A register holds one value for each element of a
/// block; the first registers are the program's inputs as they are stored.
struct Schedule : expr::Compiled {
  struct Step {
    Loop loop;
    std::array<int, 3> args;
    int result;
    /// Where the result goes in scratch memory, in bytes for each element of the block.
    int scratch = 0;
    /// The output that this step completes, or kNone.
    int output = expr::kNone;
    expr::Fault fault = expr::Fault::none;
  };
  struct Constant {
    alignas(64) std::array<std::byte, 8 * kGroup> group;
    int result;
  };
  struct Slot {
    int scratch;
    int element_size;
  };

  /// The cached schedule for the current SIMD target.
  static const Schedule& of(const expr::Program& program);
  explicit Schedule(const expr::Program& program);

  std::vector<Slot> inputs;
  std::vector<Constant> constants;
  std::vector<Step> steps;
  /// The steps after these only bring the outputs into their stored form.
  size_t computing_steps = 0;
  /// The registers of the first output's parts, before they are narrowed.
  std::array<int, 2> parts{expr::kNone, expr::kNone};
  /// Room to repeat those parts through a block, for when they turn out not to vary.
  std::array<Slot, 2> spread_parts{};
  /// Each output as it is stored.
  std::vector<Slot> outputs;

  /// Two registers hold no values: one stands for absent arguments, and one points to the
  /// position of the block.
  int absent = 0;
  int position = 0;
  int register_count = 0;
  bool reads_position = false;
  int scratch_per_element = 0;
  /// The elements in a block, chosen so that scratch memory stays in the L1 cache.
  int64_t block = 0;
  /// Roughly the simple passes that one element costs.
  int64_t cost = 0;
};

}  // namespace naught::cpu
