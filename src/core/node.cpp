#include "core/node.h"

#include "base/fail.h"
#include "core/window.h"

namespace naught {
namespace {

std::atomic<uint64_t> sequences = 0;
constinit thread_local bool grad_enabled = true;

/// The nodes that the outermost destructor on this thread has yet to drop.
using Orphans = SmallVector<std::shared_ptr<Node>, 8>;
constinit thread_local Orphans* orphans = nullptr;

}  // namespace

bool is_grad_enabled() { return grad_enabled; }
void set_grad_enabled(bool enabled) { grad_enabled = enabled; }

Node::Node()
    : sequence(sequences.fetch_add(1, std::memory_order_relaxed)),
      name(Call::current() != nullptr ? Call::current() : "an operator") {}

// Drops the graph behind it in a loop, since recursion would overflow the stack on a deep one.
Node::~Node() {
  Orphans own;
  Orphans& queue = orphans != nullptr ? *orphans : own;
  for (Edge& edge : edges) {
    if (edge.node.use_count() == 1) queue.emplace_back(std::move(edge.node));
    edge.node.reset();
  }
  if (own.size() == 0) return;
  orphans = &own;
  while (own.size() > 0) own.pop_back();
  orphans = nullptr;
}

uint64_t Node::next_sequence() { return sequences.load(std::memory_order_relaxed); }

int Node::save(const Tensor& value, int input, int output) {
  saved.emplace_back(Saved{value.detach(), array_of(value).storage->version(), input, output});
  return static_cast<int>(saved.size()) - 1;
}

Node::Observers& Node::observe() {
  if (!observers) observers = std::make_unique<Observers>();
  return *observers;
}

Tensor Backward::saved(int slot) const {
  if (slot >= static_cast<int>(node_->saved.size())) {
    fail<Error>(
        "the values that {} saved were freed by an earlier backward pass; "
        "give that one retain_graph=True",
        node_->name);
  }
  const auto& [value, version, input, output] = node_->saved[slot];
  if (array_of(value).storage->version() != version) {
    fail<Error>(
        "a tensor of shape {} that {} saved for its gradient has since been changed in place",
        value.shape(), node_->name);
  }
  if (!grad_enabled) return value;
  Tensor attached = value.detach();
  if (input >= 0) impl_of(attached).history = node_->edges[input];
  if (output >= 0) impl_of(attached).history = {node_, output};
  return attached;
}

const Edge& history_of(const Tensor& tensor) {
  TensorImpl& impl = impl_of(tensor);
  if (base_of(impl) && impl.base->writes != impl.writes) {
    const Tensor base = make_tensor(impl.base->array);
    impl_of(base).history = impl.base->last_write;
    const GradMode recording(true);
    rewrite_history(impl, impl_of(read_window(base, Window(array_of(base), impl.array))).history);
    impl.writes = impl.base->writes;
  }
  return impl.history;
}

void rewrite_history(TensorImpl& impl, Edge edge) {
  const Edge& old = impl.history;
  if (old && old.node->observers &&
      std::erase(old.node->observers->retainers, std::pair(old.output, impl.leaf)) > 0 && edge) {
    edge.node->observe().retainers.emplace_back(edge.output, impl.leaf);
  }
  if (!impl.base) impl.last_write = edge;
  impl.history = std::move(edge);
  ++impl.writes;
}

std::map<uint64_t, Node*> nodes_behind(std::span<const Tensor> roots, uint64_t oldest) {
  std::map<uint64_t, Node*> nodes;
  const auto reach = [&](const Edge& edge) {
    if (edge && edge.node->sequence >= oldest) nodes.emplace(edge.node->sequence, edge.node.get());
  };
  for (const Tensor& root : roots) reach(history_of(root));
  // Edges lead to older nodes, which this walk has yet to pass.
  for (auto at = nodes.end(); at != nodes.begin();) {
    std::ranges::for_each((--at)->second->edges, reach);
  }
  return nodes;
}

bool needs_gradient(const Operand& operand) {
  return operand.is_tensor() && history_of(operand.tensor()) &&
         is_inexact(operand.tensor().impl()->array.dtype);
}

bool is_recording(Operands inputs) {
  // Every view is brought up to date now, since its new history must be older than the node.
  return std::ranges::count_if(inputs, needs_gradient) > 0 && grad_enabled;
}

void connect(Node& node, Operands inputs) {
  for (const Operand& input : inputs) {
    node.edges.emplace_back(needs_gradient(input) ? input.tensor().impl()->history : Edge{});
  }
}

}  // namespace naught
