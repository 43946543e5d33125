#pragma once

#include "graph/graph.h"
#include "io/json.h"

// A graph as data, as docs/graphs.md describes it.

namespace naught::io {

/// Names an operator or a parameter that a file uses and this version lacks.
struct Unknown : std::runtime_error {
  using runtime_error::runtime_error;
};

Json to_json(const graph::Graph& graph);
/// Throws unless the graph is well formed, so that running it can at worst throw too.
graph::Graph read_graph(const Json& json);

Json to_json(const Argument& argument);
Argument read_argument(const Json& json);

}  // namespace naught::io
