#include "backends/cpu/evaluator.h"

#include <cstring>

#include "backends/cpu/scratch.h"

namespace naught::cpu {

Track::Track(const Plan& plan, int operand, int64_t element_size)
    : base_(plan.operands[operand].address.as()), element_size_(element_size) {
  for (int axis = 0; axis < plan.rank; ++axis) {
    const int64_t stride = plan.operands[operand].strides[axis];
    if (rank_ > 0 && strides_[rank_ - 1] == stride * plan.extents[axis]) {
      extents_[rank_ - 1] *= plan.extents[axis];
    } else {
      extents_[rank_++] = plan.extents[axis];
    }
    strides_[rank_ - 1] = stride;
  }
}

std::pair<std::byte*, int64_t> Track::locate(int64_t position) const {
  if (rank_ == 1) return {base_ + position * strides_[0] * element_size_, extents_[0] - position};
  const int64_t left = extents_[rank_ - 1] - position % extents_[rank_ - 1];
  int64_t offset = 0;
  for (int axis = rank_ - 1; axis > 0; --axis) {
    offset += position % extents_[axis] * strides_[axis];
    position /= extents_[axis];
  }
  return {base_ + (offset + position * strides_[0]) * element_size_, left};
}

template <class Visit>
void Track::for_each_patch(int64_t start, int64_t count, const Visit& visit) const {
  for (int64_t done = 0; done < count;) {
    const auto [address, left] = locate(start + done);
    Patch patch{1, std::min(left, count - done), 1, stride()};
    if (rank_ > 1 && patch.length == extents_[rank_ - 1]) {
      const int64_t rows = extents_[rank_ - 2];
      patch.rows = std::min((count - done) / left, rows - (start + done) / left % rows);
      patch.row_stride = strides_[rank_ - 2];
    }
    visit(address, patch, done * element_size_);
    done += patch.rows * patch.length;
  }
}

Evaluator::Evaluator(const Schedule& schedule, const Plan& plan, int output_count)
    : schedule_(schedule),
      output_count_(output_count),
      pitch_(std::min(schedule.block, round_up(plan.count, kGroup)) + kGroup) {
  const int64_t value_bytes = schedule.scratch_per_element * pitch_;
  scratch_ = thread_scratch<Evaluator>(value_bytes + schedule.register_count * sizeof(Register));
  registers_ = reinterpret_cast<Register*>(scratch_ + value_bytes);
  registers_[schedule.absent] = {nullptr, false};
  registers_[schedule.position] = {&position_, true};
  for (const Schedule::Constant& constant : schedule.constants) {
    registers_[constant.result] = {constant.group.data(), false};
  }
  for (int i = 0; i < output_count; ++i) {
    tracks_.emplace_back(plan, i, schedule.outputs[i].element_size);
  }
  for (int i = 0; i < std::ssize(schedule.inputs); ++i) {
    tracks_.emplace_back(plan, output_count + i, schedule.inputs[i].element_size);
    if (tracks_[output_count + i].is_constant()) fetch(i, 0, 1);
  }
}

inline void Evaluator::fetch(int input, int64_t start, int64_t count) {
  const Track& track = tracks_[output_count_ + input];
  const auto [address, left] = track.locate(start);
  if (track.stride() == 1 && left >= round_up(count, kGroup)) {
    registers_[input] = {address, true};
    return;
  }
  const Schedule::Slot slot = schedule_.inputs[input];
  std::byte* packed = scratch(slot.scratch);
  const bool varying = track.stride() != 0 || left < count;
  registers_[input] = {packed, varying};
  if (!varying) return pack(packed, address, {1, kGroup, 0, 0}, slot.element_size);
  track.for_each_patch(start, count, [&](const std::byte* from, const Patch& patch, int64_t done) {
    pack(packed + done, from, patch, slot.element_size);
  });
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

inline void Evaluator::run(size_t steps, int64_t count, void* const* destinations) {
  for (const Schedule::Step& step : std::span(schedule_.steps.data(), steps)) {
    const Register a = registers_[step.args[0]];
    const Register b = registers_[step.args[1]];
    const Register c = registers_[step.args[2]];
    const unsigned varying =
        unsigned{a.varying} | unsigned{b.varying} << 1 | unsigned{c.varying} << 2;
    const bool is_output = destinations != nullptr && step.output != expr::kNone;
    void* result = is_output ? destinations[step.output] : scratch(step.scratch);
    if (step.fault != expr::Fault::none) check(step, count);
    // A value that is the same throughout the block is computed for one group only.
    const bool whole = varying != 0 || is_output;
    step.loop(result, a.data, b.data, c.data, whole ? count : kGroup, varying);
    registers_[step.result] = {result, whole};
  }
}

void Evaluator::write(int64_t start, int64_t count, bool streams) {
  position_ = start;
  for (int i = 0; i < std::ssize(schedule_.inputs); ++i) {
    if (!tracks_[output_count_ + i].is_constant()) fetch(i, start, count);
  }
  std::array<void*, kMaxOperands> destinations;
  std::array<std::byte*, kMaxOperands> contiguous;
  for (int i = 0; i < output_count_; ++i) {
    const auto [address, left] = tracks_[i].locate(start);
    const bool fits = tracks_[i].stride() == 1 && left >= count && count % kGroup == 0;
    contiguous[i] = fits ? address : nullptr;
    const bool streamed = streams && reinterpret_cast<uintptr_t>(address) % 64 == 0;
    destinations[i] = fits && !streamed ? address : scratch(schedule_.outputs[i].scratch);
  }
  run(schedule_.steps.size(), count, destinations.data());
  for (int i = 0; i < output_count_; ++i) {
    if (destinations[i] == contiguous[i]) continue;
    const auto* packed = static_cast<const std::byte*>(destinations[i]);
    const int64_t size = schedule_.outputs[i].element_size;
    if (contiguous[i] != nullptr) {
      stream(contiguous[i], packed, count * size);
      continue;
    }
    tracks_[i].for_each_patch(start, count, [&](std::byte* to, const Patch& patch, int64_t done) {
      unpack(to, packed + done, patch, size);
    });
  }
}

std::array<const void*, 2> Evaluator::compute(int64_t start, int64_t count) {
  for (int i = 0; i < std::ssize(schedule_.inputs); ++i) {
    if (!tracks_[i].is_constant()) fetch(i, start, count);
  }
  run(schedule_.computing_steps, count, nullptr);
  std::array<const void*, 2> parts{};
  for (int part = 0; part < 2 && schedule_.parts[part] != expr::kNone; ++part) {
    const auto [data, varying] = registers_[schedule_.parts[part]];
    parts[part] = data;
    if (varying) continue;
    std::byte* spread = scratch(schedule_.spread_parts[part].scratch);
    pack(spread, data, {1, count, 0, 0}, schedule_.spread_parts[part].element_size);
    parts[part] = spread;
  }
  return parts;
}

}  // namespace naught::cpu
