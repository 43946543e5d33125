#pragma once

#include <cstdint>
#include <utility>

namespace naught {

/// While it lives, this thread's operators validate and infer but compute nothing, and new tensors
/// have no data. That is how graphs learn shapes and dtypes with no rule written for any operator.
class Rehearsal {
 public:
  /// `size` stands in for every size that depends on data. -1 suspends a rehearsal instead.
  explicit Rehearsal(int64_t size) : previous_(std::exchange(size_, size)) {}
  Rehearsal(const Rehearsal&) = delete;
  Rehearsal& operator=(const Rehearsal&) = delete;
  ~Rehearsal() { size_ = previous_; }

  static bool active() { return size_ >= 0; }
  static int64_t size() { return size_; }

 private:
  static constinit thread_local int64_t size_;
  int64_t previous_;
};

}  // namespace naught
