#include <map>
#include <unordered_set>

#include "base/fail.h"
#include "core/journal.h"
#include "core/leaf.h"
#include "core/listener.h"
#include "core/map.h"
#include "core/sparse.h"
#include "core/views.h"

namespace naught {

/// One backward pass. Nodes run from the newest to the oldest, so each has all its gradients when
/// its turn comes.
class Engine {
 public:
  explicit Engine(bool retain_graph) : retain_graph_(retain_graph) {}

  /// Collects the gradients of `targets`, and does only the work that they need.
  void aim_at(const std::vector<Tensor>& roots, const std::vector<Tensor>& targets,
              const std::vector<Tensor>& barriers) {
    aimed_ = true;
    uint64_t oldest = Node::next_sequence();
    for (const Tensor& target : targets) {
      if (const Edge& edge = history_of(target)) {
        collected_[key(edge)];
        leads_to_target_.insert(edge.node.get());
        oldest = std::min(oldest, edge.node->sequence);
      }
    }
    for (const Tensor& barrier : barriers) {
      if (const Edge& edge = history_of(barrier)) barriers_.push_back(key(edge));
    }
    for (const auto& [sequence, node] : nodes_behind(roots, oldest)) {
      if (std::ranges::any_of(node->edges, [&](const Edge& edge) { return follows(edge); })) {
        leads_to_target_.insert(node);
      }
    }
  }

  void run(const std::vector<Tensor>& roots, const OptionalTensors& seeds) {
    if (!seeds.empty() && seeds.size() != roots.size()) {
      fail<ValueError>("{} gradients were given for {} tensors", seeds.size(), roots.size());
    }
    for (size_t i = 0; i < roots.size(); ++i) {
      start(roots[i], seeds.empty() ? std::nullopt : seeds[i]);
    }
    drain(roots);
  }

  void start(const Tensor& root, const std::optional<Tensor>& seed) {
    Tensor gradient = seed ? checked_gradient(*seed, root.shape(), root.dtype(), root.place())
                           : broadcast(one(root.dtype(), root.place()), root.shape());
    if (needs_gradient(root) && follows(history_of(root))) {
      send(history_of(root), std::move(gradient));
    }
  }

  void drain(std::span<const Tensor> roots) {
    Audience audience(roots, aimed_);
    while (!waiting_.empty()) {
      const uint64_t sequence = waiting_.begin()->first;
      take_turn(waiting_.begin());
      // A leaf is older than the whole graph, so one that is listened to goes before its turn.
      while (const auto cue = audience.next_cue(waiting_.empty() ? 0 : sequence)) {
        if (const auto leaf = waiting_.find(cue->leaf); leaf != waiting_.end()) take_turn(leaf);
        const Call::Suspended user_code;
        cue->listener->ready(cue->index);
      }
    }
    audience.end();
  }

  Tensor take_total(const Edge& edge) {
    const auto found = waiting_.find(edge.node->sequence);
    return found == waiting_.end() ? Tensor() : std::move(found->second.grads[edge.output]);
  }

  /// Undefined if nothing reached it.
  Tensor collected(const Tensor& target) const {
    const Edge& edge = history_of(target);
    return edge ? collected_.at(key(edge)) : Tensor();
  }

 private:
  using Key = std::pair<const Node*, int>;
  struct Waiting {
    explicit Waiting(const std::shared_ptr<Node>& node) : node(node), grads(node->output_count) {}
    std::shared_ptr<Node> node;
    SmallVector<Tensor, 1> grads;
  };

  using Queue = std::map<uint64_t, Waiting, std::greater<>>;

  void take_turn(Queue::iterator position) {
    const auto turn = waiting_.extract(position);
    visit(turn.mapped().node, turn.mapped().grads);
  }

  static Key key(const Edge& edge) { return {edge.node.get(), edge.output}; }
  static Tensor one(DType dtype, Place place) { return filled({}, 1, dtype, place); }

  bool follows(const Edge& edge) const {
    return edge && (!aimed_ || (leads_to_target_.contains(edge.node.get()) &&
                                std::ranges::find(barriers_, key(edge)) == barriers_.end()));
  }

  void send(const Edge& edge, Tensor gradient) {
    // A SelectedRows stays one only on its way straight into a leaf.
    if (gradient.defined() && gradient.is_selected_rows()) {
      auto* leaf = dynamic_cast<Leaf*>(edge.node.get());
      if (leaf != nullptr && !leaf->observers && !aimed_) return leaf->add(std::move(gradient));
      gradient = densified(gradient);
    }
    Waiting& waiting = waiting_.try_emplace(edge.node->sequence, edge.node).first->second;
    accumulate(waiting.grads[edge.output], std::move(gradient));
  }

  void notify(const Node::Observers& observers, std::span<Tensor> grads) const {
    // A copy, since a hook may remove itself.
    for (const auto& hook : std::vector(observers.hooks)) {
      Tensor& gradient = grads[hook->output];
      if (!gradient.defined()) continue;
      gradient = exclusive(std::move(gradient));  // The hook may write to it.
      const Tensor form = gradient.detach();
      const Call::Suspended user_code;
      const Tensor replacement = hook->function(gradient).value_or(gradient);
      const Call call("a hook");
      gradient = checked_gradient(replacement, form.shape(), form.dtype(), form.place());
    }
    for (const auto& [output, leaf] : observers.retainers) {
      if (!aimed_ && grads[output].defined()) leaf->add(grads[output]);
    }
  }

  /// Hooks are the user's code, and an older node may run that too, or free what it saved.
  bool is_repeatable(const Node& node) const {
    const bool hooked = node.observers && !node.observers->hooks.empty();
    return !hooked && (node.edges.size() == 0 || !journal_->is_older(node.sequence));
  }

  void visit(const std::shared_ptr<Node>& node, std::span<Tensor> grads) {
    if (journal_ != nullptr && !is_repeatable(*node)) journal_->note_irreversible();
    if (node->observers) notify(*node->observers, grads);
    Backward step(*this, node, grads);
    for (size_t i = 0; i < node->edges.size(); ++i) step.wanted_[i] = follows(node->edges[i]);
    if (aimed_) {
      for (int output = 0; output < node->output_count; ++output) {
        const auto found = collected_.find({node.get(), output});
        if (found != collected_.end()) found->second = grads[output];
      }
      if (std::ranges::none_of(step.wanted_, std::identity())) return;
    }
    node->backward(step);
    if (!retain_graph_ && node->saved.size() > 0) node->saved.clear();
    for (Tensor& gradient : grads) gradient = {};
    for (size_t i = 0; i < node->edges.size(); ++i) {
      if (step.wants(i)) send(node->edges[i], std::move(step.results_[i]));
    }
  }

  bool retain_graph_;
  Journal* journal_ = Journal::current();
  Queue waiting_;

  bool aimed_ = false;
  std::unordered_set<const Node*> leads_to_target_;
  std::vector<Key> barriers_;
  std::map<Key, Tensor> collected_;
};

Tensor Backward::take_total(size_t input) {
  return is_grad_enabled() ? Tensor() : engine_.take_total(node_->edges[input]);
}

void Tensor::backward(const std::optional<Tensor>& grad_tensor, bool retain_graph) const {
  const Call call;
  const NoGrad no_grad;
  Engine engine(retain_graph);
  engine.start(*this, grad_tensor);
  engine.drain({this, 1});
}

void backward(const std::vector<Tensor>& tensors, const OptionalTensors& grad_tensors,
              bool retain_graph) {
  const Call call;
  const NoGrad no_grad;
  Engine(retain_graph).run(tensors, grad_tensors);
}

OptionalTensors grad(const std::vector<Tensor>& outputs, const std::vector<Tensor>& inputs,
                     const GradOptions& options) {
  const Call call;
  const GradMode mode(options.create_graph);
  for (size_t i = 0; i < inputs.size() && !options.allow_unused; ++i) {
    if (inputs[i].stop_gradient()) fail<ValueError>("input {} has stop_gradient=True", i);
  }
  std::vector<Tensor> collected;
  {
    Engine engine(options.retain_graph.value_or(options.create_graph));
    engine.aim_at(outputs, inputs, options.no_grad_vars);
    engine.run(outputs, options.grad_outputs);
    for (const Tensor& input : inputs) collected.push_back(engine.collected(input));
  }
  OptionalTensors gradients(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (collected[i].defined()) {
      gradients[i] = exclusive(std::move(collected[i]));
    } else if (!options.allow_unused) {
      fail<ValueError>("the outputs do not depend on input {}; allow_unused=True gives None for it",
                       i);
    }
  }
  return gradients;
}

}  // namespace naught
