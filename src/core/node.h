#pragma once

#include <map>
#include <span>

#include "base/small_vector.h"
#include "core/tensor_impl.h"
#include "naught/autograd.h"

namespace naught {

/// A list of arguments that lasts for one call.
struct Operands : std::span<const Operand> {
  using span::span;
  Operands(std::initializer_list<Operand> list) : span(list.begin(), list.size()) {}
};

class Backward;
class Engine;

/// One operation in the autograd graph.
class Node {
 public:
  struct Hook {
    int output;
    GradientHook function;
  };
  /// What users have attached to a node's outputs.
  struct Observers {
    std::vector<std::shared_ptr<Hook>> hooks;
    std::vector<std::pair<int, std::shared_ptr<Leaf>>> retainers;
  };
  /// A value kept for backward. It holds no history of its own, which could form a cycle.
  struct Saved {
    Tensor value;
    uint64_t version;
    int input;
    int output;
  };

  Node();
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  virtual ~Node();

  /// Must give a gradient for each input that `step` wants.
  virtual void backward(Backward& step) = 0;

  /// Each returns the slot to ask `Backward::saved` for; they count up from 0.
  int save_input(const Tensor& value, int input) { return save(value, input, -1); }
  int save_output(const Tensor& value, int output = 0) { return save(value, -1, output); }
  int save_constant(const Tensor& value) { return save(value, -1, -1); }

  Observers& observe();
  /// Later than those of all the nodes made so far.
  static uint64_t next_sequence();

  /// A node comes after all the nodes that it reads from.
  const uint64_t sequence;
  /// The public operator that made it.
  const char* name;
  int output_count = 1;
  /// One for each input; none where no gradient is wanted.
  SmallVector<Edge, 3> edges;
  /// Emptied by a backward pass that does not retain the graph.
  SmallVector<Saved, 2> saved;
  std::unique_ptr<Observers> observers;

 private:
  int save(const Tensor& value, int input, int output);
};

/// One node's turn in a backward pass.
class Backward {
 public:
  Backward(Engine& engine, const std::shared_ptr<Node>& node, std::span<Tensor> grads)
      : engine_(engine),
        node_(node),
        grads_(grads),
        wanted_(node->edges.size()),
        results_(node->edges.size()) {}

  /// Of a node's several outputs, those that nothing flowed into have an undefined gradient.
  const Tensor& grad(int output = 0) const { return grads_[output]; }
  Tensor take_grad(int output = 0) { return std::move(grads_[output]); }
  /// Throws if the value has been freed or overwritten.
  Tensor saved(int slot) const;

  bool wants(size_t input) const { return wanted_[input]; }
  void give(size_t input, Tensor gradient) { results_[input] = std::move(gradient); }

  /// Takes what other nodes have given for the input so far, which this one must then include in
  /// what it gives. That saves a pass. Undefined if there is none, or autograd is recording.
  Tensor take_total(size_t input);

 private:
  friend class Engine;

  Engine& engine_;

  const std::shared_ptr<Node>& node_;
  std::span<Tensor> grads_;
  SmallVector<bool, 8> wanted_;
  SmallVector<Tensor, 4> results_;
};

/// Brings a view's history up to date first.
const Edge& history_of(const Tensor& tensor);
/// Replaces the history after a write. A retained gradient follows the new value.
void rewrite_history(TensorImpl& impl, Edge edge);

/// The nodes that `roots` depend on, back to sequence number `oldest`, oldest first.
std::map<uint64_t, Node*> nodes_behind(std::span<const Tensor> roots, uint64_t oldest);

bool needs_gradient(const Operand& operand);
/// Whether an operation on these must be recorded.
bool is_recording(Operands inputs);
void connect(Node& node, Operands inputs);

/// A node whose backward is `function(Backward&)`.
template <class Function>
std::shared_ptr<Node> make_node(Operands inputs, Function function) {
  struct FunctionNode final : Node {
    explicit FunctionNode(Function&& function) : function(std::move(function)) {}
    void backward(Backward& step) override { function(step); }
    Function function;
  };
  auto node = std::make_shared<FunctionNode>(std::move(function));
  connect(*node, inputs);
  return node;
}

/// Makes such a node the history of a fresh `result`, whether or not anything was computed.
/// Returns it, to save values in; or null if no gradient is wanted.
template <class Function>
Node* record(const Tensor& result, Operands inputs, Function function) {
  if (!is_inexact(result.dtype()) || !is_recording(inputs)) return nullptr;
  Edge& history = impl_of(result).history;
  history = {make_node(inputs, std::move(function))};
  return history.node.get();
}

}  // namespace naught
