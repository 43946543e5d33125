#pragma once

#include "backends/cpu/schedule.h"
#include "backends/cpu/track.h"
#include "base/small_vector.h"

namespace naught::cpu {

/// Runs a schedule on one thread, a block of consecutive positions at a time. Operands are used
/// where they lie when they can be, and pass through scratch memory otherwise.
class Evaluator {
 public:
  /// The plan holds `output_count` outputs before the inputs: all of them, or none.
  Evaluator(const Schedule& schedule, const Plan& plan, int output_count);

  /// Computes a block and writes its outputs, but for those whose bit is set in `withholds`.
  /// `streams` sends them past the caches.
  void write(int64_t start, int64_t count, bool streams, uint32_t withholds = 0);
  std::byte* withheld(int output) const { return scratch(schedule_.outputs[output]); }
  /// Computes a block, and returns the first output's parts.
  std::array<const void*, 2> compute(int64_t start, int64_t count);

 private:
  struct Register {
    const void* data;
    bool varying;
  };
  /// What an input's scratch memory holds.
  struct Packed {
    const std::byte* first;
    int64_t count;
  };
  struct Ahead {
    const std::byte* next;
    int64_t element_size;
  };

  /// Slots are a group apart, which is the room that `pack` needs.
  std::byte* scratch(Schedule::Slot slot) const { return scratch_ + slot.scratch * pitch_; }
  void fetch(int input, int64_t start, int64_t count);
  void fetch_inputs(int64_t start, int64_t count);
  void run(size_t first, size_t last, int64_t count, void* const* destinations);
  void check(const Schedule::Step& step, int64_t count) const;
  void look_ahead(int64_t start);
  void run_in_slices(const Schedule::Step& step, const FusedLoop::Pointer* pointers, int64_t count,
                     unsigned varying);

  const Schedule& schedule_;
  int output_count_;
  bool looks_ahead_;
  int64_t pitch_;
  std::byte* scratch_;
  int64_t position_ = 0;
  SmallVector<Track, kMaxOperands> tracks_;
  SmallVector<Ahead, 4> ahead_;
  Register* registers_;
  std::array<Packed, kMaxOperands> packed_;
};

}  // namespace naught::cpu
