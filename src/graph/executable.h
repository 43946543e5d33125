#pragma once

#include <atomic>

#include "graph/graph.h"

namespace naught::graph {

class Plan;

/// A graph that any number of threads may run at once.
class Executable {
 public:
  explicit Executable(Graph graph);
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;
  ~Executable();

  const Graph& graph() const { return graph_; }
  /// Whether it takes gradients of its own, and so cannot run under NoGrad.
  bool differentiates() const { return differentiates_; }
  /// The launches of fused groups and the calls of other operators in one run, blocks aside.
  size_t step_count() const;

  /// Takes a datum for each parameter. If it throws a Miss whose `check` is not negative, it has
  /// changed nothing.
  std::vector<Datum> run(std::span<const Datum> inputs) const;

 private:
  /// Each is made on first use: one for when autograd records, and one for when it does not.
  const Plan& plan() const;

  Graph graph_;
  bool differentiates_ = false;
  mutable std::array<std::atomic<const Plan*>, 2> plans_{};
};

}  // namespace naught::graph
