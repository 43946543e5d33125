#pragma once

#include "backends/cpu/schedule.h"
#include "base/small_vector.h"
#include "device/plan.h"

namespace naught::cpu {

/// One operand's own way through a plan, with every axis merged that it alone allows.
class Track {
 public:
  Track(const Plan& plan, int operand, int64_t element_size);

  /// Whether every position is the same element.
  bool is_constant() const { return rank_ == 1 && strides_[0] == 0; }
  int64_t stride() const { return strides_[rank_ - 1]; }
  /// The element at `position`, and the elements from there to the end of its row.
  std::pair<std::byte*, int64_t> locate(int64_t position) const;

  /// Calls `visit(address, patch, done)` on patches that cover `count` positions from `start`.
  template <class Visit>
  void for_each_patch(int64_t start, int64_t count, const Visit& visit) const;

 private:
  std::byte* base_;
  int64_t element_size_;
  int rank_ = 0;
  std::array<int64_t, kMaxRank> extents_;
  std::array<int64_t, kMaxRank> strides_;
};

/// Runs a schedule on one thread, a block of consecutive positions at a time. Operands are used
/// where they lie when they can be, and pass through scratch memory otherwise.
class Evaluator {
 public:
  /// The plan holds `output_count` outputs before the inputs: all of them, or none.
  Evaluator(const Schedule& schedule, const Plan& plan, int output_count);

  /// Computes a block and writes its outputs. `streams` sends them past the caches.
  void write(int64_t start, int64_t count, bool streams);
  /// Computes a block, and returns the first output's parts.
  std::array<const void*, 2> compute(int64_t start, int64_t count);

 private:
  struct Register {
    const void* data;
    bool varying;
  };

  /// Slots are a line apart, which is the room that `pack` needs.
  std::byte* scratch(int per_element) const { return scratch_ + per_element * pitch_; }
  void fetch(int input, int64_t start, int64_t count);
  void run(size_t steps, int64_t count, void* const* destinations);
  void check(const Schedule::Step& step, int64_t count) const;

  const Schedule& schedule_;
  int output_count_;
  int64_t pitch_;
  std::byte* scratch_;
  int64_t position_ = 0;
  SmallVector<Track, 6> tracks_;
  Register* registers_;
};

}  // namespace naught::cpu
