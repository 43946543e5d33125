#include "backends/cpu/schedule.h"

#include <algorithm>
#include <bit>

namespace naught::cpu {
namespace {

using expr::kNone;
using Operation = Lowered::Operation;

constexpr int64_t kScratchBudget = 48 << 10;
constexpr int64_t kLargestBlock = 2048;

Schedule::Step plain_step(const Operation& operation) {
  return {.loop = operation.loop,
          .args = operation.args,
          .results = {{operation.result, operation.output}},
          .fault = operation.fault,
          .slow = operation.slow};
}

}  // namespace

const Schedule& Schedule::of(const expr::Program& program, const Plan& plan) {
  const auto count = static_cast<int>(program.inputs.size());
  uint32_t constant_inputs = 0;
  for (int i = 0; i < count; ++i) {
    const auto& strides = plan.operands[plan.operand_count - count + i].strides;
    const bool moves = std::any_of(strides.begin(), strides.begin() + plan.rank, std::identity());
    constant_inputs |= moves ? 0 : 1U << i;
  }
  const uint64_t key = std::countr_zero(simd_target_id()) << kMaxOperands | constant_inputs;
  return static_cast<const Schedule&>(*program.compiled.get(
      key, [&] { return std::make_unique<Schedule>(program, constant_inputs); }));
}

Schedule::Schedule(const expr::Program& program, uint32_t constant_inputs)
    : lowered(program, constant_inputs), outputs(program.outputs.size()), cost(lowered.cost) {
  std::ranges::transform(lowered.prologue, std::back_inserter(steps), plain_step);
  body = steps.size();
  add_steps(lowered.computing);
  storing = steps.size();
  slow_steps =
      std::count_if(steps.begin() + body, steps.end(), [](const Step& step) { return step.slow; });
  std::ranges::transform(lowered.storing, std::back_inserter(steps), plain_step);

  assign_scratch(program.inputs.size());
  // What is the same for every element touches only a group of its slot.
  int64_t touched = scratch_per_element;
  for (const Operation& operation : lowered.prologue) touched -= lowered.sizes[operation.result];
  for (size_t i = 0; i < inputs.size(); ++i) {
    touched -= (constant_inputs >> i & 1) * inputs[i].element_size;
  }
  const auto fitting = std::bit_floor<uint64_t>(kScratchBudget / std::max<int64_t>(touched, 1));
  block = std::clamp(static_cast<int64_t>(fitting), 4 * kGroup, kLargestBlock);
  for (Slot& slot : spread_parts) {
    slot = {scratch_per_element, lowered.sizes[lowered.parts[0]]};
    scratch_per_element += slot.element_size;
  }
}

void Schedule::add_steps(std::span<const Operation> operations) {
  while (!operations.empty()) {
    const auto reach = [&](DType type) {
      const auto fuses = [&](const Operation& operation) { return can_fuse(operation, type); };
      return std::ranges::find_if_not(operations, fuses) - operations.begin();
    };
    const DType type =
        reach(DType::float64) > reach(DType::float32) ? DType::float64 : DType::float32;
    const size_t length = std::max<ptrdiff_t>(reach(type), 1);
    add_run(operations.first(length), type);
    operations = operations.subspan(length);
  }
}

void Schedule::add_run(std::span<const Operation> run, DType type) {
  if (!can_fuse(run[0], type)) return steps.push_back(plain_step(run[0]));
  Step step;
  std::vector<int> written;
  for (const Operation& operation : run) {
    if (operation.output == kNone && !is_needed_after(operation.result, run)) continue;
    step.results.push_back({operation.result, operation.output});
    written.push_back(operation.result);
  }
  step.fused = assemble(lowered, run, type, written);
  if (!step.fused && run.size() == 1) return steps.push_back(plain_step(run[0]));
  if (!step.fused) {
    add_run(run.first(run.size() / 2), type);
    return add_run(run.subspan(run.size() / 2), type);
  }
  step.args = step.fused->reads;
  steps.push_back(std::move(step));
}

bool Schedule::is_needed_after(int id, std::span<const Operation> run) const {
  const auto reads = [&](const Operation& operation) {
    return std::ranges::count(operation.args, id) > 0;
  };
  return std::any_of(run.data() + run.size(), lowered.computing.data() + lowered.computing.size(),
                     reads) ||
         std::ranges::any_of(lowered.storing, reads) || std::ranges::count(lowered.parts, id) > 0;
}

/// Dead registers' memory is reused, but never by a step that reads it.
void Schedule::assign_scratch(size_t input_count) {
  const size_t never = steps.size();
  // Only what the body computes for itself dies; the rest is filled in once, or read afterwards.
  std::vector<size_t> last_use(lowered.sizes.size(), never);
  for (size_t i = body; i < steps.size(); ++i) {
    for (const int arg : steps[i].args) last_use[arg] = last_use[arg] == never ? never : i;
    for (const Result& result : steps[i].results) {
      const bool kept = result.output != kNone || std::ranges::count(lowered.parts, result.id) > 0;
      if (!kept) last_use[result.id] = i;
    }
  }

  std::vector<Slot> slots(lowered.sizes.size());
  std::vector<Slot> free;
  const auto place = [&](size_t id) {
    const int size = lowered.sizes[id];
    const auto found = std::ranges::find(free.rbegin(), free.rend(), size, &Slot::element_size);
    if (found == free.rend()) {
      slots[id] = {scratch_per_element, size};
      scratch_per_element += size;
    } else {
      slots[id] = *found;
      free.erase(std::next(found).base());
    }
    return slots[id];
  };
  for (size_t id = 0; id < input_count; ++id) inputs.push_back(place(id));
  for (size_t i = 0; i < steps.size(); ++i) {
    for (Result& result : steps[i].results) {
      result.slot = place(result.id);
      if (result.output != kNone) outputs[result.output] = result.slot;
    }
    for (const int arg : steps[i].args) {
      if (last_use[arg] != i) continue;
      free.push_back(slots[arg]);
      last_use[arg] = never;
    }
  }
}

}  // namespace naught::cpu
