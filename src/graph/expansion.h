#pragma once

#include "core/launch.h"
#include "graph/graph.h"

namespace naught::graph {

/// A fusible statement as the programs that its operator launches: Maps, the last of which may be
/// reduced.
struct Expansion {
  /// A value of the graph, the result of an earlier launch, or else a constant.
  struct Source {
    Id value = kNoValue;
    int launch = -1;
    Scalar constant{};
  };
  struct Launch {
    const expr::Program* program;
    std::vector<Source> operands;
  };

  std::vector<Launch> launches;
  std::optional<Reduction> reduction;
  /// The shape that the last one runs over, as a Type has it.
  Shape space;
  size_t instructions = 0;
  /// Those like a logarithm or a division, which cost about as much as reading an operand.
  size_t costly_instructions = 0;
};

/// Found by rehearsing the statement. Nothing if it does anything else.
std::optional<Expansion> expand(const Graph& graph, const Statement& statement);

}  // namespace naught::graph
