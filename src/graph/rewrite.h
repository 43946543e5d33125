#pragma once

#include "graph/graph.h"

// Graphs made from graphs.

namespace naught::graph {

/// Replaces each id in the block.
void rename(Block& block, const std::function<Id(Id)>& renamed);

/// Drops the statements of backward passes and updates, and those that depend on them.
void drop_training(Block& block);
/// Sets each argument named `training` to false.
void stop_training(Block& block);

/// Without the sizes that were looked at and never used.
Graph without_idle_numbers(Graph graph);

struct Extract {
  Graph graph;
  /// The old ids of its parameters.
  std::vector<Id> sources;
};

/// What `results` and the effects need of a graph, numbered afresh. Its parameters are `inputs`,
/// then those others that it reads.
Extract extract(const Graph& graph, const std::vector<Id>& inputs, const std::vector<Id>& results);

}  // namespace naught::graph
