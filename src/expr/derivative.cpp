#include "expr/derivative.h"

#include <numbers>
#include <optional>

#include "base/element.h"
#include "expr/builder.h"
#include "expr/rules.h"
#include "expr/special.h"

namespace naught::expr {
namespace {

/// A gradient that counts only where `guard` holds. Carrying the guard along, instead of
/// multiplying zeros in, is what keeps 0 * inf out of the side of a select that was not taken.
struct Adjoint {
  Value amount;
  std::optional<Value> guard{};

  Value resolved() const { return guard ? select(*guard, amount, 0) : amount; }
  Adjoint operator*(const Value& factor) const { return {amount * factor, guard}; }
  Adjoint operator/(const Value& divisor) const { return {amount / divisor, guard}; }
  Adjoint operator-() const { return {-amount, guard}; }
  Adjoint only(const Value& condition) const {
    return {amount, guard ? *guard & condition : condition};
  }
  Adjoint operator+(const Adjoint& other) const {
    if (!guard || !other.guard) return {resolved() + other.resolved()};
    if (guard->id() == other.guard->id()) return {amount + other.amount, guard};
    return {resolved() + other.resolved(), *guard | *other.guard};
  }
};

Adjoint through_function(Op op, const Adjoint& g, const Value& x, const Value& result) {
  switch (op) {
    case Op::sqrt: return g / (2 * result);
    case Op::exp: return g * result;
    case Op::expm1: return g * exp(x);
    case Op::log: return g / x;
    case Op::log2: return g * std::numbers::log2e / x;
    case Op::log10: return g * std::numbers::log10e / x;
    case Op::log1p: return g / (1 + x);
    case Op::sin: return g * cos(x);
    case Op::cos: return -(g * sin(x));
    case Op::tan: return g * (1 + result * result);
    case Op::asin: return g / sqrt((1 - x) * (1 + x));
    case Op::acos: return -(g / sqrt((1 - x) * (1 + x)));
    case Op::atan: return g / (1 + x * x);
    case Op::sinh: return g * cosh(x);
    case Op::cosh: return g * sinh(x);
    case Op::tanh: return g * (1 - result * result);
    case Op::asinh: return g / hypot(x, 1);
    case Op::acosh: return g / (sqrt(x - 1) * sqrt(x + 1));
    case Op::atanh: return g / ((1 - x) * (1 + x));
    case Op::lgamma: return g * polygamma(x, 0);
    case Op::erfc: return -through_function(Op::erf, g, x, result);
    default: return g * (2 * std::numbers::inv_sqrtpi) * exp(-(x * x));
  }
}

/// The share of `g` for argument `k`; nothing where the instruction is flat in it.
std::optional<Adjoint> through(const Instruction& instruction, int k, const Adjoint& g,
                               const std::array<Value, 3>& args, const Value& result) {
  const Op op = instruction.op;
  const Value& x = args[0];
  const Value& y = args[1];
  const Value& own = args[k];
  if (op >= Op::sqrt && op < Op::add) return through_function(op, g, x, result);
  switch (op) {
    case Op::cast: return Adjoint{cast(g.amount, x.type()), g.guard};
    case Op::neg: return -g;
    case Op::abs: return g * sign(x);
    case Op::narrow: {
      Instruction rounding = instruction;  // The gradient would have been stored in that dtype too.
      rounding.args[0] = g.amount.id();
      return Adjoint{x.builder().emit(rounding), g.guard};
    }
    case Op::add: return g;
    case Op::sub: return k == 0 ? g : -g;
    case Op::mul: return g * args[1 - k];
    case Op::div: return k == 0 ? g / y : -(g / y * result);
    case Op::fmod: return k == 0 ? g : -(g * round((x - result) / y));
    case Op::pow:
      if (k == 0) return (g * (y * pow(x, y - 1))).only(y != 0);
      return (g * (result * log(x))).only((x != 0) | (y < 0));
    case Op::min:
    case Op::max: {
      const Value loses = op == Op::min ? own > args[1 - k] : own < args[1 - k];
      return Adjoint{select(x == y, g.amount * 0.5, g.amount), g.guard}.only(~loses);
    }
    case Op::atan2: {
      const Value radius = hypot(x, y);
      return (g * ((k == 0 ? y : -x) / radius / radius)).only(radius != 0);
    }
    case Op::hypot: return (g * (own / result)).only(result != 0);
    case Op::copysign: return k == 0 ? std::optional(g * (sign(x) * sign(result))) : std::nullopt;
    case Op::select: return g.only(k == 1 ? x : ~x);
    case Op::ruled: {
      const Value slope = k == 0 ? 0 : slopes_of(instruction, args[1], args[2], result)[k - 1];
      return slope.is_literal() && slope.literal() == 0 ? std::nullopt : std::optional(g * slope);
    }
    default: return std::nullopt;
  }
}

Value reaches(const Value& value, const Value& extremum) {
  return (value == extremum) | is_nan(value);
}

Program differentiate(const Program& program, uint32_t wanted, Seed seed, uint32_t added) {
  Builder builder;
  const std::vector<Value> values = builder.replay(program);
  const Output& output = program.outputs[0];

  Adjoint incoming{builder.input(output.dtype)};
  if (seed == Seed::averaged) {
    incoming = incoming / builder.input(real_of(computed_as(output.dtype)), /*by_value=*/true);
  } else if (seed == Seed::extremum) {
    incoming = incoming.only(reaches(values[output.parts[0]], builder.input(output.dtype)));
  }

  std::vector<std::optional<Adjoint>> adjoints(program.code.size());
  const auto add_to = [&](int id, const Adjoint& share) {
    adjoints[id] = adjoints[id] ? *adjoints[id] + share : share;
  };
  add_to(output.parts[0], {real(incoming.amount), incoming.guard});
  if (output.parts[1] != kNone) add_to(output.parts[1], {imag(incoming.amount), incoming.guard});

  std::vector<std::array<Value, 2>> gradients(program.inputs.size());
  for (size_t id = program.code.size(); id-- > 0;) {
    const Instruction& instruction = program.code[id];
    if (!adjoints[id]) continue;
    if (instruction.op == Op::load) {
      gradients[instruction.input()][instruction.part()] = adjoints[id]->resolved();
    }
    std::array<Value, 3> args;
    for (int k = 0; k < 3 && instruction.args[k] != kNone; ++k) {
      args[k] = values[instruction.args[k]];
    }
    for (int k = 0; k < 3 && instruction.args[k] != kNone; ++k) {
      if (!is_floating(args[k].type())) continue;
      if (const auto share = through(instruction, k, *adjoints[id], args, values[id])) {
        add_to(instruction.args[k], *share);
      }
    }
  }

  std::vector<std::pair<Value, DType>> results;
  for (size_t i = 0; i < program.inputs.size(); ++i) {
    if ((wanted >> i & 1) == 0) continue;
    const DType dtype = program.inputs[i].dtype;
    const Value zero = builder.constant(0, real_of(computed_as(dtype)));
    const auto part = [&](int p) { return gradients[i][p].is_literal() ? zero : gradients[i][p]; };
    const Value gradient = is_complex(dtype) ? make_complex(part(0), part(1)) : part(0);
    results.emplace_back((added >> i & 1) != 0 ? builder.input(dtype) + gradient : gradient, dtype);
  }
  return builder.finish(results);
}

}  // namespace

const Program& derivative(const Program& program, uint32_t wanted, Seed seed, uint32_t added) {
  return program.derived.get(
      uint64_t{added} << 36 | uint64_t{wanted} << 8 | static_cast<uint64_t>(seed),
      [&] { return differentiate(program, wanted, seed, added); });
}

const Program& ties(const Program& program) {
  return program.derived.get(~uint64_t{0}, [&] {
    Builder builder;
    const Output& output = program.outputs[0];
    const Value value = builder.replay(program)[output.parts[0]];
    return builder.finish(
        {{reaches(value, builder.input(output.dtype)), computed_as(output.dtype)}});
  });
}

}  // namespace naught::expr
