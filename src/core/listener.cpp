#include "core/listener.h"

#include <mutex>

#include "base/rehearsal.h"
#include "core/journal.h"
#include "core/leaf.h"

namespace naught {
namespace {

using Listeners = std::vector<std::shared_ptr<BackwardListener>>;

std::atomic<bool> has_listeners = false;
std::mutex registry_mutex;
std::vector<std::weak_ptr<BackwardListener>> registry;

Listeners living_listeners() {
  Listeners living;
  const std::scoped_lock lock(registry_mutex);
  std::erase_if(registry, [](const auto& each) { return each.expired(); });
  for (const auto& each : registry) {
    if (auto listener = each.lock()) living.push_back(std::move(listener));
  }
  has_listeners = !living.empty();
  return living;
}

/// For each leaf behind the roots, the oldest node with an edge to it.
std::map<const Node*, uint64_t> last_uses_of(std::span<const Tensor> roots) {
  std::map<const Node*, uint64_t> last_uses;
  for (const auto& [sequence, node] : nodes_behind(roots, 0)) {
    for (const Edge& edge : node->edges) {
      if (edge && edge.node->edges.size() == 0) last_uses.try_emplace(edge.node.get(), sequence);
    }
  }
  for (const Tensor& root : roots) {
    if (const Edge& edge = history_of(root)) last_uses.try_emplace(edge.node.get(), 0);
  }
  return last_uses;
}

}  // namespace

void add_listener(const std::shared_ptr<BackwardListener>& listener) {
  const std::scoped_lock lock(registry_mutex);
  registry.push_back(listener);
  has_listeners = true;
}

constinit thread_local Audience* Audience::outermost_ = nullptr;

Audience::Audience(std::span<const Tensor> roots, bool is_aimed) {
  if (!has_listeners || is_aimed || Rehearsal::active()) return;
  const auto last_uses = last_uses_of(roots);
  const Call::Suspended user_code;
  for (const auto& listener : outermost_ != nullptr ? outermost_->listeners_ : living_listeners()) {
    const size_t others = cues_.size();
    add_cues(*listener, last_uses);
    if (outermost_ != nullptr || listener->begin(cues_.size() > others)) {
      listeners_.push_back(listener);
    } else {
      cues_.resize(others);
    }
  }
  std::ranges::stable_sort(cues_, {}, &Cue::after);
  if (Journal* journal = Journal::current(); journal != nullptr && !listeners_.empty()) {
    journal->note_irreversible();
  }
  if (outermost_ == nullptr) outermost_ = this;
}

Audience::~Audience() {
  if (outermost_ == this) outermost_ = nullptr;
}

void Audience::add_cues(BackwardListener& listener,
                        const std::map<const Node*, uint64_t>& last_uses) {
  for (size_t index = 0; index < listener.leaves.size(); ++index) {
    const auto found = last_uses.find(impl_of(listener.leaves[index]).leaf.get());
    if (found == last_uses.end()) continue;
    cues_.push_back({found->second, found->first->sequence, &listener, index});
  }
}

std::optional<Audience::Cue> Audience::next_cue(uint64_t sequence) {
  if (cues_.empty() || cues_.back().after < sequence) return std::nullopt;
  const Cue cue = cues_.back();
  cues_.pop_back();
  return cue;
}

void Audience::end() {
  if (outermost_ != this) return;
  const Call::Suspended user_code;
  for (const auto& listener : listeners_) listener->end();
}

}  // namespace naught
