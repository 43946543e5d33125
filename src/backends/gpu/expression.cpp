#include "backends/gpu/expression.h"
#include "base/element.h"
#include "base/fail.h"

namespace naught::gpu {
namespace {

using expr::Instruction;
using expr::Op;

/// In terms of {0}, {1} and {2}, the arguments, and {3}, the unsigned type, in which C wraps.
std::string_view integer_pattern(Op op, DType type) {
  switch (op) {
    case Op::neg: return "-({3}){0}";
    case Op::abs: return "{0} < 0 ? -({3}){0} : ({3}){0}";
    case Op::add: return "({3}){0} + ({3}){1}";
    case Op::sub: return "({3}){0} - ({3}){1}";
    case Op::mul: return "({3}){0} * ({3}){1}";
    case Op::pow: return "integer_power({0}, {1})";
    case Op::bit_not: return type == DType::boolean ? "!{0}" : "~{0}";
    case Op::bit_and: return "{0} & {1}";
    case Op::bit_or: return "{0} | {1}";
    case Op::bit_xor: return "{0} ^ {1}";
    case Op::bit_cast: return type == DType::int64 ? "f64_bits({0})" : "f32_bits({0})";
    case Op::gcd: return "common_divisor(({3}){0}, ({3}){1})";
    case Op::shift_left: return "({3}){0} << {1}";
    case Op::shift_right: return "({3}){0} >> {1}";
    case Op::random: return "threefry({0}, {1})";
    default: return {};
  }
}

std::string_view pattern(Op op, DType type) {
  if (!is_floating(type) && !integer_pattern(op, type).empty()) return integer_pattern(op, type);
#define NAUGHT_PATTERN(name) \
  if (op == Op::name) return #name "({0})";
  NAUGHT_TRANSCENDENTALS(NAUGHT_PATTERN)
#undef NAUGHT_PATTERN
  switch (op) {
    case Op::position: return "position";
    case Op::cast: return type == DType::boolean ? "{0} != 0" : "{0}";
    case Op::bit_cast: return type == DType::float64 ? "bits_f64({0})" : "bits_f32({0})";
    case Op::ruled: return "{0}";
    case Op::neg: return "-{0}";
    case Op::abs: return "fabs({0})";
    case Op::sign: return "{0} > 0 ? 1 : {0} < 0 ? -1 : {0}";
    case Op::floor: return "floor({0})";
    case Op::ceil: return "ceil({0})";
    case Op::round: return "rint({0})";
    case Op::trunc: return "trunc({0})";
    case Op::sqrt: return "sqrt({0})";
    case Op::add: return "{0} + {1}";
    case Op::sub: return "{0} - {1}";
    case Op::mul: return "{0} * {1}";
    case Op::div: return "{0} / {1}";
    case Op::fmod: return "fmod({0}, {1})";
    case Op::pow: return "pow({0}, {1})";
    case Op::min: return "SMALLER({0}, {1})";
    case Op::max: return "LARGER({0}, {1})";
    case Op::atan2: return "atan2({0}, {1})";
    case Op::hypot: return "hypot({0}, {1})";
    case Op::copysign: return "copysign({0}, {1})";
    case Op::eq: return "{0} == {1}";
    case Op::ne: return "{0} != {1}";
    case Op::lt: return "{0} < {1}";
    case Op::le: return "{0} <= {1}";
    case Op::select: return "{0} ? {1} : {2}";
    default: return "{0} ? {1} : report(fault, {4}, {1}, {2}, origin)";
  }
}

bool is_half(DType dtype) { return dtype == DType::float16 || dtype == DType::bfloat16; }

std::string widened(DType dtype, const std::string& stored) {
  return is_half(dtype) ? describe("from_{}({})", type_name(dtype), stored) : stored;
}

std::string loaded(const expr::Input& input, int operand, int part) {
  const DType type = real_of(input.dtype);
  std::string stored;
  if (input.by_value) {
    stored = describe("walk->operand[{}].{}", operand,
                      part == 1 && type == DType::float64 ? "stride[0]" : "base");
    if (type == DType::float32) stored = describe("bits_f32((u32)({} >> {}))", stored, 32 * part);
    if (type == DType::float64) stored = describe("bits_f64({})", stored);
    stored = describe("({}){}", type_name(type), stored);
  } else {
    stored = describe("values->x{}.v[j]", operand);
    if (is_complex(input.dtype)) stored += part == 0 ? ".re" : ".im";
  }
  return widened(type, stored);
}

std::string variable(int id) { return describe("t{}", id); }

}  // namespace

std::string_view type_name(DType dtype) {
  constexpr std::array<std::string_view, kDTypeCount> kNames{
      "b8", "u8", "i8", "i16", "i32", "i64", "f16", "bf16", "f32", "f64", "c64", "c128"};
  return kNames[static_cast<size_t>(dtype)];
}

std::string literal(const Scalar& value, DType type) {
  if (type == DType::float32) {
    return describe("bits_f32({:#x}u)",
                    std::bit_cast<uint32_t>(static_cast<float>(value.to_double())));
  }
  if (type == DType::float64) {
    return describe("bits_f64((i64){:#x}ul)", std::bit_cast<uint64_t>(value.to_double()));
  }
  return describe("({}){:#x}ul", type_name(type), static_cast<uint64_t>(value.to_int()));
}

std::string narrowed(DType dtype, std::string_view real, std::string_view imag) {
  if (is_complex(dtype)) return describe("{{{}, {}}}", real, imag);
  return describe(is_half(dtype) ? "to_{}({})" : "({})({})", type_name(dtype), real);
}

std::string print_evaluate(const expr::Program& program, int first_input, int first_output,
                           bool narrows) {
  std::string text =
      "FUNCTION void evaluate(Values* values, int j, i64 position, const Walk* walk,\n"
      "                       GLOBAL i64* fault, i64 origin) {\n";
  for (int id = 0; id < std::ssize(program.code); ++id) {
    const Instruction& instruction = program.code[id];
    const auto& [op, type, args, number] = instruction;
    std::string value;
    if (op == Op::load) {
      value = loaded(program.inputs[instruction.input()], first_input + instruction.input(),
                     instruction.part());
    } else if (op == Op::narrow) {
      const auto stored = static_cast<DType>(number);
      value = widened(stored, narrowed(stored, variable(args[0]), {}));
    } else if (op == Op::constant) {
      value = literal(is_floating(type) ? Scalar(instruction.number()) : number, type);
    } else {
      value = describe(pattern(op, type), variable(args[0]), variable(args[1]), variable(args[2]),
                       type == DType::int64 ? "u64" : "u32", number);
    }
    text += describe("  const {} {} = {};\n", type == DType::boolean ? "bool" : type_name(type),
                     variable(id), value);
  }
  for (int i = 0; i < std::ssize(program.outputs); ++i) {
    const auto& [own, parts] = program.outputs[i];
    const DType dtype = narrows ? own : computed_as(own);
    text += describe("  const {0} out{1} = {2};\n  values->x{1}.v[j] = out{1};\n", type_name(dtype),
                     first_output + i, narrowed(dtype, variable(parts[0]), variable(parts[1])));
  }
  return text + "}\n";
}

}  // namespace naught::gpu
