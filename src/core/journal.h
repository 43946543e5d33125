#pragma once

#include <functional>
#include <limits>
#include <vector>

#include "naught/tensor.h"

namespace naught {

/// While it lives, this thread's changes to what existed before it (elements, gradients, the
/// random generator) are noted, so that a graph that turns out not to fit can be taken back.
class Journal {
 public:
  /// It copies at most `room` bytes of old elements.
  explicit Journal(int64_t room = std::numeric_limits<int64_t>::max());
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  /// The changes stay, and pass to the journal around this one.
  ~Journal();

  /// Null if there is none.
  static Journal* current() { return current_; }

  void on_undo(std::function<void()> restore) { restores_.push_back(std::move(restore)); }
  void note_irreversible() { reversible_ = false; }
  /// Call it before the elements change. `recorded` says that their history will too.
  void note_write(const Tensor& destination, bool recorded);
  /// Call it before a tensor gets another layout or other memory.
  void note_rebinding(const Tensor& tensor);

  bool is_older(const Tensor& tensor) const;
  bool is_older(uint64_t node_sequence) const { return node_sequence < first_node_; }
  /// Whether the changes could be taken back, given room.
  bool reversible() const { return reversible_; }
  bool can_undo() const { return reversible_ && room_ >= 0; }
  size_t size() const { return restores_.size(); }
  void undo();

 private:
  static constinit thread_local Journal* current_;

  Journal* outer_;
  int64_t room_;
  uint64_t epoch_;
  uint64_t first_node_;
  std::vector<std::function<void()>> restores_;
  bool reversible_ = true;
};

}  // namespace naught
