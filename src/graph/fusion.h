#pragma once

#include "graph/expansion.h"

namespace naught::graph {

/// Statements that run as one, at the place of the last.
struct Group {
  struct Member {
    const Statement* statement;
    /// Null for a statement that cannot be fused, which is alone.
    std::shared_ptr<const Expansion> expansion;
  };

  std::vector<Member> members;
  /// The values of earlier members that are stored too.
  std::vector<Id> extra_outputs{};
  /// If not, it was formed on the understanding that autograd records none of it.
  bool takes_gradients = false;
};

/// The block's live statements in groups. A cheap statement may be in several. Without `gradients`
/// no value is taken to need one.
std::vector<Group> fuse(const Graph& graph, const Block& block, bool gradients);

}  // namespace naught::graph
