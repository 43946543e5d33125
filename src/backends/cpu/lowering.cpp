#include "backends/cpu/lowering.h"

#include <algorithm>

#include "base/element.h"

namespace naught::cpu {
namespace {

using expr::Instruction;
using expr::kNone;
using expr::Op;
using Operation = Lowered::Operation;

constexpr int64_t kMathCost = 12;

class Lowering {
 public:
  Lowering(const expr::Program& program, uint32_t constant_inputs, Lowered& lowered)
      : program_(program),
        lowered_(lowered),
        uses_(program.code.size()),
        registers_(program.code.size(), kNone) {
    for (size_t i = 0; i < program.inputs.size(); ++i) {
      lowered.cost += (constant_inputs >> i & 1) == 0 ? 1 : 0;
      new_register(size_of(program.inputs[i].dtype), (constant_inputs >> i & 1) == 0);
    }
    lowered.position = new_register(0, true);
    const auto count_uses = [&](const auto& ids) {
      for (const int id : ids) {
        if (id != kNone) ++uses_[id];
      }
    };
    for (const Instruction& instruction : program.code) count_uses(instruction.args);
    for (const expr::Output& output : program.outputs) count_uses(output.parts);
  }

  void run() {
    for (int i = 0; i < std::ssize(program_.outputs); ++i) {
      for (const int part : program_.outputs[i].parts) lower(part);
    }
    lowered_.parts = {lower(program_.outputs[0].parts[0]), lower(program_.outputs[0].parts[1])};
    for (int i = 0; i < std::ssize(program_.outputs); ++i) store(i);
  }

 private:
  int new_register(int64_t size, bool varies) {
    lowered_.sizes.push_back(static_cast<int>(size));
    varies_.push_back(varies);
    return static_cast<int>(varies_.size()) - 1;
  }

  int compute(Operation operation, int64_t size) {
    const bool varies = std::ranges::any_of(operation.args, [&](int arg) { return varies_[arg]; });
    operation.result = new_register(size, varies);
    if (varies) lowered_.cost += operation.slow ? kMathCost : 1;
    return (varies ? lowered_.computing : lowered_.prologue).emplace_back(operation).result;
  }

  int constant(const Instruction& instruction) {
    Lowered::Constant& constant = lowered_.constants.emplace_back();
    const DType type = instruction.type;
    const Scalar value = is_floating(type) ? Scalar(instruction.number()) : instruction.literal;
    for (int64_t i = 0; i < kGroup; ++i) {
      store_element(&constant.group[i * size_of(type)], type, value);
    }
    return constant.result = new_register(size_of(type), false);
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
    if (op == Op::constant) return constant(instruction);
    if (op == Op::ruled) return lower(args[0]);
    if (op == Op::position) return compute({find_loop(op, type), {lowered_.position}, 0, op}, size);
    if (op == Op::load) {
      const Loop widen = find_widen(program_.inputs[instruction.input()].dtype, instruction.part());
      return widen != nullptr ? compute({widen, {instruction.input()}, 0}, size)
                              : instruction.input();
    }
    if (op == Op::narrow) {
      const auto stored = static_cast<DType>(literal);
      const int narrowed = compute({find_narrow(stored), {lower(args[0])}, 0}, size_of(stored));
      return compute({find_widen(stored, 0), {narrowed}, 0}, size);
    }
    for (int k = 0; k < 2 && op == Op::add && is_floating(type); ++k) {
      const Instruction& product = program_.code[args[k]];
      if (product.op != Op::mul || uses_[args[k]] > 1) continue;
      const std::vector parts{lower(product.args[0]), lower(product.args[1]), lower(args[1 - k])};
      return compute({find_multiply_add(type), parts, 0, op, type}, size);
    }

    Operation operation{nullptr, {}, 0, op};
    for (int k = 0; k < 3 && args[k] != kNone; ++k) {
      operation.args.push_back(lower(args[k]));
      operation.type = program_.code[args[k]].type;
    }
    operation.loop =
        op == Op::cast ? find_cast(operation.type, type) : find_loop(op, operation.type);
    if (op == Op::bit_cast) operation.loop = find_copy(size);
    operation.slow = operation.loop == nullptr || op == Op::random || op == Op::gcd;
    if (operation.loop == nullptr) operation.loop = find_math_loop(op, type);
    if (op == Op::require) operation.fault = static_cast<expr::Fault>(literal);
    return compute(operation, size);
  }

  /// Finds or adds the operation that gives an output in its stored form.
  void store(int index) {
    const auto& [dtype, parts] = program_.outputs[index];
    const int copied = program_.copied_input(index);
    Operation operation{.loop = copied == kNone ? find_narrow(dtype) : nullptr,
                        .args = {copied == kNone ? lower(parts[0]) : copied},
                        .result = 0,
                        .output = index};
    if (operation.loop == nullptr) {
      const auto own = std::ranges::find(lowered_.computing, operation.args[0], &Operation::result);
      if (own != lowered_.computing.end() && own->output == kNone) {
        own->output = index;
        return;
      }
      operation.loop = find_copy(size_of(dtype));
    } else if (is_complex(dtype)) {
      operation.args.push_back(lower(parts[1]));
    }
    operation.result = new_register(size_of(dtype), true);
    lowered_.storing.push_back(operation);
    ++lowered_.cost;
  }

  const expr::Program& program_;
  Lowered& lowered_;
  std::vector<int> uses_;
  std::vector<int> registers_;
  std::vector<bool> varies_;
};

}  // namespace

Lowered::Lowered(const expr::Program& program, uint32_t constant_inputs) {
  Lowering(program, constant_inputs, *this).run();
}

}  // namespace naught::cpu
