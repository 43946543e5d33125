#pragma once

#include "graph/worlds.h"

namespace naught::graph {

/// Builds a graph from calls. It either runs each call as it comes, or only rehearses it. The
/// blocks of control flow are always rehearsed, since only one of them may run.
class Recorder {
 public:
  Recorder(bool runs, bool fuses);

  const Graph& graph() const { return graph_; }
  Block& body() { return graph_.body; }
  bool is_rehearsing() const { return worlds_.has_value(); }

  /// Adds a parameter to the graph.
  Id add_input(const Type& type);
  Id add_input(const Datum& datum);
  /// The parameter that stands for a tensor from outside.
  Id capture(const Tensor& tensor);
  bool has_captured(const Tensor& tensor) const { return captured_.contains(tensor.impl().get()); }
  const std::vector<std::pair<Id, Tensor>>& captures() const { return captures_; }
  /// What stands for a value while it is rehearsed.
  Datum rehearsed(Id value) { return worlds_.value().read(graph_, value); }

  /// One for each result.
  using Results = std::vector<std::pair<Id, Datum>>;

  /// The statement comes with all its arguments filled in. Their tensors are captured unless bound.
  Results record(Statement statement, const Tensor& destination);
  /// Makes the last statement one of the graph's checks.
  void mark_check(int check);

  /// Statements go to a new block until it is closed. Returns its parameters, which start as
  /// `inputs`.
  std::vector<Id> open_block(const std::vector<Id>& inputs);
  Block close_block(const std::vector<Id>& results);
  /// The body of another graph, with new ids.
  Block adopt(const Graph& other);
  /// Records a statement that has blocks. If it is to run, `tensors` has those that it reads.
  Results record_control(Statement statement, const std::map<Id, Tensor>& tensors);

  /// While it is set, statements are marked as training.
  bool trains = false;

 private:
  struct OpenBlock {
    Block block;
    std::vector<bool> living;
  };

  Id add_value(Type type, const Datum* datum);
  Block& current() { return open_.empty() ? graph_.body : open_.back().block; }
  void note_context(Statement& statement) const;
  Results append(Statement statement, const std::vector<Datum>& data,
                 const std::vector<std::optional<Type>>& types);

  bool runs_;
  bool grad_mode_;
  Place device_ = get_device();
  Graph graph_;
  std::vector<OpenBlock> open_;
  std::optional<Worlds> worlds_;
  std::vector<std::pair<Id, Tensor>> captures_;
  std::map<const TensorImpl*, Id> captured_;
  std::map<Id, Scalar> numbers_;
  std::map<std::weak_ptr<void>, Id, std::owner_less<>> memories_;
};

}  // namespace naught::graph
