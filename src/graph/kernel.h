#pragma once

#include "graph/fusion.h"

namespace naught::graph {

/// A group as one program. Autograd differentiates that as it does any other, so the backward pass
/// is fused too, at every order.
class Kernel {
 public:
  Kernel(const Graph& graph, const Group& group);

  /// Returns false, having done nothing, if the operands are not what it was made for.
  bool try_run(Frame& frame) const;

 private:
  struct Leaf {
    Id value;
    bool is_number;
    DType dtype;
    int rank;
    /// A gradient can reach it; not so if it only feeds a comparison.
    bool differentiable;
  };
  struct ExtraOutput {
    Id value;
    /// A bit for each leaf that it depends on.
    uint32_t leaves;
  };
  friend class KernelBuilder;

  bool try_run_with_extras(const Space& space, Operands operands, Frame& frame) const;

  const Statement* root_;
  std::optional<Reduction> reduction_;
  bool takes_gradients_;
  std::vector<Leaf> leaves_;
  std::vector<ExtraOutput> extras_;
  std::shared_ptr<const expr::Program> program_;
};

}  // namespace naught::graph
