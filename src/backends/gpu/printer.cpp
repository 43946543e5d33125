#include "backends/gpu/printer.h"

#include "backends/gpu/expression.h"
#include "base/element.h"
#include "base/fail.h"
#include "embedded/gpu.h"

namespace naught::gpu {
namespace {

template <class Value>
std::string define(std::string_view name, const Value& value) {
  return describe("#define {} {}\n", name, value);
}

std::string listed(int operand, DType dtype) {
  return describe(" X({}, {})", operand, type_name(dtype));
}

/// A type of this size, for kernels that only move elements.
std::string_view raw_type(int64_t size) {
  constexpr std::array<std::string_view, 5> kTypes{"u8", "i16", "u32", "u64", "u128"};
  return kTypes[std::countr_zero(static_cast<uint64_t>(size))];
}

std::string walk_source(size_t operands, int rank) {
  return kCommon + define("OPERANDS", std::max<size_t>(operands, 1)) + define("RANK", rank) + kWalk;
}

/// A Map's outputs come first among the walk's operands. A Reduce's output is not among them, and
/// takes the next number.
std::string program_source(const expr::Program& program, int rank, bool maps) {
  const auto input_count = static_cast<int>(program.inputs.size());
  const int first_input = maps ? static_cast<int>(program.outputs.size()) : 0;
  const int first_output = maps ? 0 : input_count;
  std::string inputs;
  std::string outputs;
  for (int i = 0; i < input_count; ++i) {
    if (!program.inputs[i].by_value) inputs += listed(first_input + i, program.inputs[i].dtype);
  }
  for (int i = 0; i < std::ssize(program.outputs); ++i) {
    const DType dtype = program.outputs[i].dtype;
    outputs += listed(first_output + i, maps ? dtype : computed_as(dtype));
  }
  return walk_source(first_input + input_count, rank) + define("WIDTH", width_of(program)) +
         define("TURNS", turns_of(program)) + define("INPUTS(X)", inputs) +
         define("OUTPUTS(X)", outputs) + kOperands +
         print_evaluate(program, first_input, first_output, maps);
}

std::string combine_pattern(Reducer reducer, DType type) {
  if (reducer == Reducer::max) return "LARGER({0}, {1})";
  if (reducer == Reducer::min) return "SMALLER({0}, {1})";
  const char* sign = reducer == Reducer::sum ? "+" : "*";
  if (type == DType::boolean) return reducer == Reducer::sum ? "{0} | {1}" : "{0} & {1}";
  return describe(is_integer(type) ? "(u64){{0}} {} (u64){{1}}" : "{{0}} {} {{1}}", sign);
}

/// A function of `a` and `b` that applies `pattern` to each part, and returns `type`. `wrap` makes
/// the value of the parts.
template <class Wrap>
std::string part_function(std::string_view type, std::string_view head, bool complex,
                          std::string_view pattern, const Wrap& wrap) {
  const auto part = [&](std::string_view member) {
    return describe(pattern, describe("a{}", member), describe("b{}", member));
  };
  return describe("FUNCTION {0} {1} {{\n  const {0} result = {2};\n  return result;\n}}\n", type,
                  head, wrap(part(complex ? ".re" : ""), part(".im")));
}

}  // namespace

int width_of(const expr::Program& program) {
  int64_t widest = 2;
  for (const expr::Input& input : program.inputs) {
    if (!input.by_value) widest = std::max(widest, size_of(input.dtype));
  }
  for (const expr::Output& output : program.outputs) {
    widest = std::max(widest, size_of(output.dtype));
  }
  return widest == 2 ? 8 : widest == 16 ? 2 : 4;
}

int turns_of(const expr::Program& program) {
  int64_t bytes = 0;
  for (const expr::Input& input : program.inputs) {
    bytes += input.by_value ? 0 : size_of(input.dtype);
  }
  return bytes * width_of(program) <= 20 ? 4 : 2;
}

int scan_width_of(DType dtype) { return size_of(dtype) == 4 ? 8 : 4; }

std::string map_source(const expr::Program& program, int rank) {
  return program_source(program, rank, /*maps=*/true) + kMap;
}

std::string reduce_source(const expr::Program& program, Reducer reducer, int rank) {
  const DType result = program.outputs[0].dtype;
  const DType computed = computed_as(result);
  const DType part = real_of(computed);
  const bool complex = is_complex(result);
  // As on the CPU, floating sums and products are kept in the widest type.
  const bool widens = is_floating(part) && (reducer == Reducer::sum || reducer == Reducer::prod);
  const std::string_view wide = widens ? "widest" : type_name(part);
  const auto to_total = [&](std::string_view head, std::string_view pattern) {
    return part_function("Total", head, complex, pattern, [&](auto real, auto imag) {
      return describe(complex ? "{{({0})({1}), ({0})({2})}}" : "({0})({1})", wide, real, imag);
    });
  };
  const auto from_total = [&](DType dtype, std::string_view head, std::string_view pattern) {
    return part_function(type_name(dtype), head, complex,
                         describe("({})({})", type_name(part), pattern),
                         [&](auto real, auto imag) { return narrowed(dtype, real, imag); });
  };
  return program_source(program, rank, /*maps=*/false) +
         describe(complex ? "typedef struct {{ {} re, im; }} Total;\n" : "typedef {} Total;\n",
                  wide) +
         describe("typedef {} Computed;\ntypedef {} Result;\n", type_name(computed),
                  type_name(result)) +
         define("OUTPUT", describe("values.x{}", program.inputs.size())) +
         to_total("identity()", literal(identity_of(reducer, part), part)) +
         to_total("widen(Computed a)", "{0}") +
         to_total("combine(Total a, Total b)", combine_pattern(reducer, part)) +
         from_total(computed, "narrow(Total a)", "{0}") +
         from_total(result, "finish(Total a, widest divisor)", widens ? "{0} / divisor" : "{0}") +
         kTeams + kReduce;
}

std::string scan_source(DType dtype, bool factors, bool terms) {
  // A team multiplies stretches that the definition never does, so floats need the widest range.
  const std::string_view part = is_inexact(dtype) ? "widest" : raw_type(size_of(dtype));
  return kCommon + define("T", type_name(dtype)) + define("Part", part) +
         define("COMPLEX", int{is_complex(dtype)}) + define("WIDTH", scan_width_of(dtype)) +
         define("FACTORS", int{factors}) + define("TERMS", int{terms}) + kTeams + kScan;
}

std::string sort_source(DType dtype) { return kCommon + define("T", type_name(dtype)) + kSort; }

std::string count_source() { return kCommon + define("ROUNDS", kMaskRounds) + kMask + kCount; }

std::string compact_source(int64_t element_size, bool spreads) {
  return kCommon + define("ROUNDS", kMaskRounds) + define("T", raw_type(element_size)) +
         define("SPREADS", int{spreads}) + kMask + kCompact;
}

std::string index_source(IndexMode mode, Reducer reducer, DType dtype, int indices, int rank) {
  std::string list;
  for (int k = 0; k < indices; ++k) list += describe(" X({})", k + 2);
  const bool computes = mode == IndexMode::add || mode == IndexMode::fold;
  const std::string_view bits = raw_type(size_of(dtype));
  return walk_source(indices + 2, rank) + define("MODE", static_cast<int>(mode)) +
         define("T", computes ? type_name(real_of(dtype)) : bits) + define("BITS", bits) +
         define("COMBINE(a, b)", describe(combine_pattern(reducer, dtype), "(a)", "(b)")) +
         define("PARTS", is_complex(dtype) ? 2 : 1) + define("INDICES(X)", list) + kIndex;
}

}  // namespace naught::gpu
