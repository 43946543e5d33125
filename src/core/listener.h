#pragma once

#include "core/node.h"

namespace naught {

/// Follows the backward passes that add to `grad()`, so that the gradients of some leaves can be
/// put to use while the rest are still being computed.
struct BackwardListener {
  std::vector<Tensor> leaves;
  /// Is told whether the pass leads to any of the leaves. Returns whether to follow it.
  std::function<bool(bool)> begin;
  /// The pass has no more to add to that leaf. A pass that is nested in it may report it again.
  std::function<void(size_t)> ready;
  std::function<void()> end;
};

/// It hears of the passes of every thread, for as long as it lives.
void add_listener(const std::shared_ptr<BackwardListener>& listener);

/// The listeners of one backward pass.
class Audience {
 public:
  struct Cue {
    /// The sequence number of the last node that adds to the leaf.
    uint64_t after;
    uint64_t leaf;
    BackwardListener* listener;
    size_t index;
  };

  /// Nobody hears of a pass that `is_aimed` at some tensors, as it changes no `grad()`.
  Audience(std::span<const Tensor> roots, bool is_aimed);
  Audience(const Audience&) = delete;
  Audience& operator=(const Audience&) = delete;
  ~Audience();

  /// A leaf that only nodes from `sequence` on add to, if one is left.
  std::optional<Cue> next_cue(uint64_t sequence);
  void end();

 private:
  void add_cues(BackwardListener& listener, const std::map<const Node*, uint64_t>& last_uses);

  std::vector<std::shared_ptr<BackwardListener>> listeners_;
  std::vector<Cue> cues_;
  /// The outermost pass of this thread, which alone begins and ends.
  static constinit thread_local Audience* outermost_;
};

}  // namespace naught
