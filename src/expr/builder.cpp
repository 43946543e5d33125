#include "expr/builder.h"

#include <algorithm>

#include "base/element.h"

namespace naught::expr {

Value Builder::input(DType dtype, bool by_value) {
  const auto index = static_cast<int>(inputs_.size());
  inputs_.push_back({dtype, by_value, index});
  const auto part = [&](int64_t which) {
    return emit(
        {.op = Op::load, .type = real_of(computed_as(dtype)), .literal = which + index * 2L});
  };
  const Value real = part(0);
  return is_complex(dtype) ? make_complex(real, part(1)) : real;
}

Value Builder::constant(double number, DType type) {
  if (!is_floating(type)) return integer(static_cast<int64_t>(number), type);
  return emit({.op = Op::constant, .type = type, .literal = std::bit_cast<int64_t>(number)});
}

Value Builder::integer(int64_t number, DType type) {
  return emit({.op = Op::constant, .type = type, .literal = number});
}

bool Builder::is_constant(int id, double number) const {
  const Instruction& instruction = code_[id];
  return instruction.op == Op::constant && is_floating(instruction.type) &&
         instruction.number() == number;
}

// Only rewrites that keep every value, NaN and signed zero included.
int Builder::simplify(const Instruction& instruction) {
  const auto [a, b, c] = instruction.args;
  switch (instruction.op) {
    case Op::cast: return code_[a].type == instruction.type ? a : kNone;
    case Op::neg:
    case Op::bit_not: return code_[a].op == instruction.op ? code_[a].args[0] : kNone;
    case Op::mul:
      if (is_constant(a, 1)) return b;
      [[fallthrough]];
    case Op::div: return is_constant(b, 1) ? a : kNone;
    case Op::add:
      if (code_[b].op != Op::neg) return kNone;
      return emit({Op::sub, instruction.type, {a, code_[b].args[0], kNone}}).id();
    case Op::bit_and:
    case Op::bit_or: return a == b ? a : kNone;
    case Op::select:
      if (b == c) return b;
      if (code_[a].op != Op::bit_not) return kNone;
      return emit({Op::select, instruction.type, {code_[a].args[0], c, b}}).id();
    default: return kNone;
  }
}

Value Builder::emit(Instruction instruction) {
  int id = simplify(instruction);
  if (id == kNone) {
    id = static_cast<int>(std::ranges::find(code_, instruction) - code_.begin());
    if (id == std::ssize(code_)) code_.push_back(instruction);
  }
  return {this, id};
}

std::vector<Value> Builder::repeat(const Program& program, const std::vector<Value>& inputs) {
  std::vector<Value> values;
  for (Instruction instruction : program.code) {
    for (int& arg : instruction.args) arg = arg == kNone ? kNone : values[arg].id();
    if (instruction.op != Op::load) {
      values.push_back(emit(instruction));
      continue;
    }
    const Value& input = inputs[instruction.input()];
    values.push_back(instruction.part() == 0 ? real(input) : imag(input));
  }
  return values;
}

std::vector<Value> Builder::replay(const Program& program) {
  owner_ = program.owner;
  std::vector<Value> inputs;
  for (const Input& own : program.inputs) inputs.push_back(input(own.dtype, own.by_value));
  return repeat(program, inputs);
}

Value Builder::splice(const Program& program, const std::vector<Value>& inputs) {
  std::vector<Value> read;
  for (const Input& own : program.inputs) read.push_back(inputs[own.source]);
  const std::vector<Value> values = repeat(program, read);
  const auto& [dtype, parts] = program.outputs[0];
  if (is_complex(dtype)) return make_complex(values[parts[0]], values[parts[1]]);
  if (computed_as(dtype) == dtype) return values[parts[0]];
  return emit({Op::narrow,
               computed_as(dtype),
               {values[parts[0]].id(), kNone, kNone},
               static_cast<int64_t>(dtype)});
}

Program Builder::finish(const std::vector<std::pair<Value, DType>>& results) {
  std::vector<Output> outputs;
  for (const auto& [result, dtype] : results) {
    const Value value =
        cast(result.is_literal() ? constant(result.literal(), DType::float64) : result, dtype);
    outputs.push_back({dtype, {real(value).id(), is_complex(dtype) ? imag(value).id() : kNone}});
  }

  std::vector<bool> live(code_.size());
  std::vector<bool> read(inputs_.size());
  const auto mark = [&](const auto& ids) {
    for (const int id : ids) {
      if (id != kNone) live[id] = true;
    }
  };
  for (const Output& output : outputs) mark(output.parts);
  for (size_t id = code_.size(); id-- > 0;) {
    if (!live[id]) continue;
    mark(code_[id].args);
    if (code_[id].op == Op::load) read[code_[id].input()] = true;
  }

  std::vector<Input> inputs;
  std::ranges::copy_if(inputs_, std::back_inserter(inputs),
                       [&](const Input& declared) { return read[declared.source]; });
  std::vector<Instruction> code;
  std::vector<int> moved_to(code_.size());
  const auto renumber = [&](auto& ids) {
    for (int& id : ids) id = id == kNone ? kNone : moved_to[id];
  };
  for (size_t id = 0; id < code_.size(); ++id) {
    if (!live[id]) continue;
    moved_to[id] = static_cast<int>(code.size());
    Instruction& kept = code.emplace_back(code_[id]);
    renumber(kept.args);
    if (kept.op == Op::load) {
      kept.literal = 2 * std::count(read.begin(), read.begin() + kept.input(), true) + kept.part();
    }
  }
  for (Output& output : outputs) renumber(output.parts);
  return {.inputs = std::move(inputs),
          .code = std::move(code),
          .outputs = std::move(outputs),
          .owner = owner_};
}

}  // namespace naught::expr
