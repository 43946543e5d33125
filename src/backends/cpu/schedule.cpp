#include "backends/cpu/schedule.h"

#include <algorithm>
#include <bit>

#include "base/element.h"

namespace naught::cpu {
namespace {

using expr::Instruction;
using expr::kNone;
using expr::Op;

constexpr int64_t kScratchBudget = 24 << 10;
constexpr int64_t kLargestBlock = 1024;
constexpr int64_t kMathCost = 12;

/// Turns instructions into steps.
class Lowering {
 public:
  Lowering(const expr::Program& program, Schedule& schedule)
      : program_(program), schedule_(schedule), uses_(program.code.size()) {
    for (const expr::Input& input : program.inputs) new_register(size_of(input.dtype));
    schedule.absent = new_register(0);
    schedule.position = new_register(0);
    const auto count_uses = [&](const auto& ids) {
      for (const int id : ids) {
        if (id != kNone) ++uses_[id];
      }
    };
    for (const Instruction& instruction : program.code) count_uses(instruction.args);
    for (const expr::Output& output : program.outputs) count_uses(output.parts);

    registers_.assign(program.code.size(), kNone);
    for (const expr::Output& output : program.outputs) {
      for (const int part : output.parts) lower(part);
    }
    schedule.computing_steps = schedule.steps.size();
    for (const int part : {0, 1}) {
      const int id = program.outputs[0].parts[part];
      if (id != kNone) schedule.parts[part] = lower(id);
    }
    for (int i = 0; i < std::ssize(program.outputs); ++i) store(i);
  }

  /// In bytes; 0 for the registers that need no scratch memory.
  const std::vector<int>& sizes() const { return sizes_; }

 private:
  int new_register(int64_t size) {
    sizes_.push_back(static_cast<int>(size));
    return schedule_.register_count++;
  }

  int add_step(Loop loop, int64_t size, int a, int b = kNone, int c = kNone) {
    const auto given = [&](int arg) { return arg == kNone ? schedule_.absent : arg; };
    schedule_.steps.push_back({loop, {given(a), given(b), given(c)}, new_register(size)});
    ++schedule_.cost;
    return schedule_.steps.back().result;
  }

  int add_constant(const Instruction& instruction) {
    Schedule::Constant& constant = schedule_.constants.emplace_back();
    const DType type = instruction.type;
    const Scalar value = is_floating(type) ? Scalar(instruction.number()) : instruction.literal;
    for (int64_t i = 0; i < kGroup; ++i) {
      store_element(&constant.group[i * size_of(type)], type, value);
    }
    return constant.result = new_register(0);
  }

  /// Lowers an instruction after its arguments, depth first, which keeps few registers alive.
  int lower(int id) {
    if (id == kNone) return kNone;
    if (registers_[id] == kNone) registers_[id] = lower(program_.code[id]);
    return registers_[id];
  }

  int lower(const Instruction& instruction) {
    const auto& [op, type, args, literal] = instruction;
    const int64_t size = size_of(type);
    if (op == Op::constant) return add_constant(instruction);
    if (op == Op::load) {
      const Loop widen = find_widen(program_.inputs[instruction.input()].dtype, instruction.part());
      return widen != nullptr ? add_step(widen, size, instruction.input()) : instruction.input();
    }
    if (op == Op::position) {
      schedule_.reads_position = true;
      return add_step(find_loop(op, type), size, schedule_.position);
    }
    for (int k = 0; k < 2 && op == Op::add && is_floating(type); ++k) {
      const Instruction& product = program_.code[args[k]];
      if (product.op != Op::mul || uses_[args[k]] > 1) continue;
      const std::array parts{lower(product.args[0]), lower(product.args[1]), lower(args[1 - k])};
      return add_step(find_multiply_add(type), size, parts[0], parts[1], parts[2]);
    }

    const std::array lowered{lower(args[0]), lower(args[1]), lower(args[2])};
    const DType operand = program_.code[args[op >= Op::select ? 2 : 0]].type;
    Loop loop = op == Op::cast ? find_cast(operand, type) : find_loop(op, operand);
    if (loop == nullptr || op == Op::random) schedule_.cost += kMathCost;
    if (loop == nullptr) loop = find_math_loop(op, type);
    const int result = add_step(loop, size, lowered[0], lowered[1], lowered[2]);
    if (op == Op::require) schedule_.steps.back().fault = static_cast<expr::Fault>(literal);
    return result;
  }

  /// Finds or adds the step that gives an output in its stored form.
  void store(int index) {
    const auto& [dtype, parts] = program_.outputs[index];
    const int64_t size = size_of(dtype);
    int result = program_.copied_input(index);
    if (result == kNone) {
      const Loop narrow = find_narrow(dtype);
      result = lower(parts[0]);
      if (narrow != nullptr) result = add_step(narrow, size, result, lower(parts[1]));
    }
    auto step = std::ranges::find(schedule_.steps, result, &Schedule::Step::result);
    if (step == schedule_.steps.end() || step->output != kNone) {
      add_step(find_copy(size), size, result);
      step = schedule_.steps.end() - 1;
    }
    step->output = index;
  }

  const expr::Program& program_;
  Schedule& schedule_;
  std::vector<int> uses_;
  std::vector<int> registers_;
  std::vector<int> sizes_;
};

/// Gives each register its scratch memory, reusing that of dead ones. A result never shares memory
/// with its own arguments.
void assign_scratch(Schedule& schedule, const std::vector<int>& sizes, size_t input_count) {
  std::vector<size_t> last_use(sizes.size());
  for (size_t i = 0; i < schedule.steps.size(); ++i) {
    for (const int arg : schedule.steps[i].args) last_use[arg] = i;
  }
  const size_t never = schedule.steps.size();
  for (const Schedule::Step& step : schedule.steps) {
    if (step.output != kNone) last_use[step.result] = never;
  }
  for (const int part : schedule.parts) {
    if (part != kNone) last_use[part] = never;
  }
  // An input that is one number is filled in once, not for each block.
  std::fill_n(last_use.begin(), input_count, never);

  std::vector<Schedule::Slot> slots(sizes.size());
  std::vector<Schedule::Slot> free;
  const auto place = [&](size_t id) {
    const auto found =
        std::ranges::find(free.rbegin(), free.rend(), sizes[id], &Schedule::Slot::element_size);
    if (found == free.rend()) {
      slots[id] = {schedule.scratch_per_element, sizes[id]};
      schedule.scratch_per_element += sizes[id];
    } else {
      slots[id] = *found;
      free.erase(std::next(found).base());
    }
    return slots[id];
  };
  for (size_t id = 0; id < input_count; ++id) schedule.inputs.push_back(place(id));
  for (size_t i = 0; i < schedule.steps.size(); ++i) {
    Schedule::Step& step = schedule.steps[i];
    step.scratch = place(step.result).scratch;
    if (step.output != kNone) schedule.outputs[step.output] = slots[step.result];
    for (const int arg : step.args) {
      if (last_use[arg] != i || sizes[arg] == 0) continue;
      free.push_back(slots[arg]);
      last_use[arg] = never;
    }
  }
}

}  // namespace

Schedule::Schedule(const expr::Program& program) : outputs(program.outputs.size()) {
  const Lowering lowering(program, *this);
  assign_scratch(*this, lowering.sizes(), program.inputs.size());
  const auto fitting = std::bit_floor(static_cast<uint64_t>(kScratchBudget / scratch_per_element));
  block = std::clamp(static_cast<int64_t>(fitting), 4 * kGroup, kLargestBlock);
  cost += std::ssize(inputs);
  const auto part_size = static_cast<int>(size_of(real_of(computed_as(program.outputs[0].dtype))));
  for (Slot& slot : spread_parts) {
    slot = {scratch_per_element, part_size};
    scratch_per_element += part_size;
  }
}

const Schedule& Schedule::of(const expr::Program& program) {
  return static_cast<const Schedule&>(
      *program.compiled.get(simd_target_id(), [&] { return std::make_unique<Schedule>(program); }));
}

}  // namespace naught::cpu
