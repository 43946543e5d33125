#pragma once

#include "graph/kernel.h"

namespace naught::graph {

/// A block made ready to run, for any sizes: without dead code, fused, and with each value dropped
/// after its last use, which hands its buffer to the next. It borrows the block.
class Plan {
 public:
  Plan(const Graph& graph, const Block& block, bool gradients);

  size_t size() const { return steps_.size(); }
  /// One past the last step that is a check and comes after an effect; 0 if there is none.
  size_t undoable_steps() const { return undoable_steps_; }
  /// Runs the steps in [first, last).
  void run(Frame& frame, size_t first, size_t last) const;

  /// The results of one statement that has blocks.
  static std::vector<Datum> run_alone(const Graph& graph, const Statement& statement, Frame& frame);

 private:
  struct Step {
    /// They are run one by one if there is no kernel, or it declines.
    std::vector<const Statement*> statements;
    std::optional<Kernel> kernel{};
    /// What only those statements make and read.
    std::vector<Id> inner_values{};
    std::vector<Plan> blocks{};
    std::vector<Id> dead_after{};
  };

  static std::vector<Plan> plan_blocks(const Graph& graph, const Statement& statement,
                                       bool gradients);
  static std::vector<Datum> run_control(const Statement& statement, const std::vector<Plan>& blocks,
                                        Frame& frame);
  std::vector<Datum> call(const std::vector<Datum>& inputs, Frame& frame) const;
  void find_last_uses();

  const Block* block_;
  std::vector<Step> steps_;
  size_t undoable_steps_ = 0;
};

}  // namespace naught::graph
