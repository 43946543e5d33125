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
  /// It has nothing like a logarithm or a division, so it costs less than a trip to memory.
  bool is_cheap = true;
};

/// Found by rehearsing the statement. Nothing if it does anything else.
std::optional<Expansion> expand(const Graph& graph, const Statement& statement);

}  // namespace naught::graph
