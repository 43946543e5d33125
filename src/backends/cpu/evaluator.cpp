#include "backends/cpu/evaluator.h"

#include <cstring>

#include "backends/cpu/scratch.h"
#include "base/element.h"

namespace naught::cpu {
namespace {

void pack_elements(void* scratch, const Track& track, int64_t start, int64_t count, int64_t size) {
  visit_size(size, [&]<class T>() {
    track.for_each_element<T>(
        start, count, [to = static_cast<T*>(scratch)](T element, int64_t i) { to[i] = element; });
  });
}

void unpack_elements(const Track& track, const void* scratch, int64_t start, int64_t count,
                     int64_t size) {
  visit_size(size, [&]<class T>() {
    track.for_each_element<T>(
        start, count,
        [from = static_cast<const T*>(scratch)](T& element, int64_t i) { element = from[i]; });
  });
}

}  // namespace

Evaluator::Evaluator(const Schedule& schedule, const Plan& plan, int output_count)
    : schedule_(schedule),
      output_count_(output_count),
      looks_ahead_(schedule.slow_steps > 0 && plan.count >= kUncachedBytes / 16),
      pitch_(std::min(schedule.block, round_up(plan.count, kGroup)) + kGroup) {
  const Lowered& lowered = schedule.lowered;
  const int64_t value_bytes = schedule.scratch_per_element * pitch_;
  scratch_ = thread_scratch<Evaluator>(value_bytes + lowered.sizes.size() * sizeof(Register));
  registers_ = reinterpret_cast<Register*>(scratch_ + value_bytes);
  registers_[lowered.position] = {&position_, true};
  for (const Lowered::Constant& constant : lowered.constants) {
    registers_[constant.result] = {constant.group.data(), false};
  }
  for (int i = 0; i < output_count; ++i) {
    tracks_.emplace_back(plan, i, schedule.outputs[i].element_size);
  }
  for (int i = 0; i < std::ssize(schedule.inputs); ++i) {
    tracks_.emplace_back(plan, output_count + i, schedule.inputs[i].element_size);
    packed_[i].first = nullptr;
    if (tracks_[output_count + i].is_constant()) fetch(i, 0, 1);
  }
  if (schedule.body > 0) run(0, schedule.body, kGroup, nullptr);
}

inline void Evaluator::fetch(int input, int64_t start, int64_t count) {
  const Track& track = tracks_[output_count_ + input];
  const auto [address, left] = track.locate(start);
  if (track.stride() == 1 && left >= round_up(count, kGroup)) {
    registers_[input] = {address, true};
    return;
  }
  const Schedule::Slot slot = schedule_.inputs[input];
  std::byte* packed = scratch(slot);
  const bool varying = track.stride() != 0 || left < count;
  registers_[input] = {packed, varying};
  if (!varying) return pack(packed, address, {1, kGroup, 0, 0}, slot.element_size);
  if (track.has_tiny_patches()) {
    return pack_elements(packed, track, start, count, slot.element_size);
  }
  // A row that is repeated, such as a bias, is often still there from the block before.
  Packed& held = packed_[input];
  if (track.repeats_one_row() && held.first == address && held.count >= count) return;
  held = {address, count};
  track.for_each_patch(start, count, [&](const std::byte* from, const Patch& patch, int64_t done) {
    pack(packed + done, from, patch, slot.element_size);
  });
}

inline void Evaluator::fetch_inputs(int64_t start, int64_t count) {
  position_ = start;
  if (looks_ahead_) look_ahead(start + count);
  for (int i = 0; i < std::ssize(schedule_.inputs); ++i) {
    if (!tracks_[output_count_ + i].is_constant()) fetch(i, start, count);
  }
}

void Evaluator::look_ahead(int64_t start) {
  ahead_.clear();
  for (int i = 0; i < std::ssize(schedule_.inputs); ++i) {
    const Track& track = tracks_[output_count_ + i];
    if (track.stride() != 1) continue;
    ahead_.emplace_back(Ahead{track.locate(start).first, schedule_.inputs[i].element_size});
  }
}

// The CPU's own prefetcher rests during a slow step, so that runs in slices, with requests for the
// next block between them. Anywhere else such requests only get in its way.
void Evaluator::run_in_slices(const Schedule::Step& step, const FusedLoop::Pointer* pointers,
                              int64_t count, unsigned varying) {
  const size_t last = step.args.size() - 1;
  const int64_t size = step.results[0].slot.element_size;
  for (int64_t done = 0; done < count; done += kGroup) {
    for (auto& [next, element_size] : ahead_) {
      const std::byte* end = next + kGroup * element_size / schedule_.slow_steps;
      for (; next < end; next += 64) __builtin_prefetch(next, 0, 2);
    }
    const auto at = [&](size_t k, bool moves) {
      return static_cast<std::byte*>(const_cast<void*>(pointers[k].data)) +
             (moves ? done * size : 0);
    };
    step.loop(at(last + 1, true), at(0, (varying & 1) != 0), at(last, (varying >> last & 1) != 0),
              nullptr, std::min(kGroup, count - done), varying);
  }
}

void Evaluator::check(const Schedule::Step& step, int64_t count) const {
  const auto& [oks, varying] = registers_[step.args[0]];
  const void* bad = std::memchr(oks, 0, varying ? count : 1);
  if (bad == nullptr) return;
  const int64_t lane = static_cast<const std::byte*>(bad) - static_cast<const std::byte*>(oks);
  const auto value = [&](int k) {
    const Register& source = registers_[step.args[k]];
    return static_cast<const int64_t*>(source.data)[source.varying ? lane : 0];
  };
  expr::raise_fault(step.fault, value(1), value(2));
}

void Evaluator::run(size_t first, size_t last, int64_t count, void* const* destinations) {
  for (size_t index = first; index < last; ++index) {
    const Schedule::Step& step = schedule_.steps[index];

    if (step.fault != expr::Fault::none) check(step, count);
    std::array<FusedLoop::Pointer, FusedLoop::kMaxPointers> pointers;
    const int64_t lanes = step.fused ? step.fused->lanes : 0;
    size_t used = 0;
    unsigned varying = 0;
    for (const int arg : step.args) {
      const Register source = registers_[arg];
      varying |= unsigned{source.varying} << used;
      pointers[used++] = {source.data, source.varying ? lanes * schedule_.lowered.sizes[arg] : 0};
    }
    // A value that is the same throughout the block is computed for one group only.
    bool whole = varying != 0;
    for (const Schedule::Result& result : step.results) {
      whole |= destinations != nullptr && result.output != expr::kNone;
    }
    void* written = nullptr;
    for (const auto& [id, output, slot] : step.results) {
      written =
          destinations != nullptr && output != expr::kNone ? destinations[output] : scratch(slot);
      registers_[id] = {written, whole};
      pointers[used++] = {written, lanes * slot.element_size};
    }
    if (step.fused) {
      step.fused->run(pointers.data(), whole ? round_up(count, kGroup) : kGroup);
    } else if (step.slow && whole && ahead_.size() > 0) {
      run_in_slices(step, pointers.data(), count, varying);
    } else {
      step.loop(written, pointers[0].data, pointers[1].data, pointers[used > 2 ? 2 : 0].data,
                whole ? count : kGroup, varying);
    }
  }
}

void Evaluator::write(int64_t start, int64_t count, bool streams, uint32_t withholds) {
  fetch_inputs(start, count);
  std::array<void*, kMaxOperands> destinations;
  std::array<std::byte*, kMaxOperands> contiguous;
  for (int i = 0; i < output_count_; ++i) {
    if ((withholds >> i & 1) != 0) {
      destinations[i] = contiguous[i] = withheld(i);
      continue;
    }
    const auto [address, left] = tracks_[i].locate(start);
    const bool fits = tracks_[i].stride() == 1 && left >= count && count % kGroup == 0;
    contiguous[i] = fits ? address : nullptr;
    destinations[i] = fits && !streams ? address : scratch(schedule_.outputs[i]);
  }
  run(schedule_.body, schedule_.steps.size(), count, destinations.data());
  for (int i = 0; i < output_count_; ++i) {
    if (destinations[i] == contiguous[i]) continue;
    const auto* packed = static_cast<const std::byte*>(destinations[i]);
    const int64_t size = schedule_.outputs[i].element_size;
    if (contiguous[i] != nullptr) {
      stream(contiguous[i], packed, count * size);
      continue;
    }
    if (tracks_[i].has_tiny_patches()) {
      unpack_elements(tracks_[i], packed, start, count, size);
      continue;
    }
    tracks_[i].for_each_patch(start, count, [&](std::byte* to, const Patch& patch, int64_t done) {
      unpack(to, packed + done, patch, size);
    });
  }
}

std::array<const void*, 2> Evaluator::compute(int64_t start, int64_t count) {
  fetch_inputs(start, count);
  run(schedule_.body, schedule_.storing, count, nullptr);
  std::array<const void*, 2> parts{};
  for (int part = 0; part < 2 && schedule_.lowered.parts[part] != expr::kNone; ++part) {
    const auto [data, varying] = registers_[schedule_.lowered.parts[part]];
    parts[part] = data;
    if (varying) continue;
    const Schedule::Slot slot = schedule_.spread_parts[part];
    pack(scratch(slot), data, {1, count, 0, 0}, slot.element_size);
    parts[part] = scratch(slot);
  }
  return parts;
}

}  // namespace naught::cpu
