#pragma once

#include <vector>

#include "backends/cpu/assembler.h"
#include "device/plan.h"

namespace naught::cpu {

/// A lowered program made ready to run: its loops fused where they can be, and its registers laid
/// out in scratch memory.
struct Schedule : expr::Compiled {
  struct Slot {
    /// Where it starts in scratch memory, in bytes for each element of the block.
    int scratch = 0;
    int element_size = 0;
  };
  struct Result {
    int id;
    int output = expr::kNone;
    Slot slot{};
  };
  /// One loop or the other.
  struct Step {
    Loop loop = nullptr;
    std::unique_ptr<FusedLoop> fused{};
    std::vector<int> args{};
    std::vector<Result> results{};
    expr::Fault fault = expr::Fault::none;
    bool slow = false;
  };

  /// The cached schedule for the current SIMD target. The program's inputs are the plan's last
  /// operands.
  static const Schedule& of(const expr::Program& program, const Plan& plan);
  Schedule(const expr::Program& program, uint32_t constant_inputs);

  Lowered lowered;
  /// The prologue's steps, then from `body` those that compute, then from `storing` the rest.
  std::vector<Step> steps;
  size_t body = 0;
  size_t storing = 0;
  int64_t slow_steps = 0;

  std::vector<Slot> inputs;
  std::vector<Slot> outputs;
  /// Room to repeat the first output's parts through a block, if they turn out not to vary.
  std::array<Slot, 2> spread_parts{};
  int scratch_per_element = 0;
  /// The elements in a block, chosen so that scratch memory stays in the L1 cache.
  int64_t block = 0;
  /// Roughly the simple passes that one element costs.
  int64_t cost = 0;

 private:
  void add_steps(std::span<const Lowered::Operation> operations);
  void add_run(std::span<const Lowered::Operation> run, DType type);
  bool is_needed_after(int id, std::span<const Lowered::Operation> run) const;
  void assign_scratch(size_t input_count);
};

}  // namespace naught::cpu
