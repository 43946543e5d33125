#pragma once

#include <array>
#include <bit>
#include <compare>
#include <functional>
#include <memory>
#include <vector>

#include "base/memo.h"
#include "naught/dtype.h"

namespace naught::expr {

/// The functions of one floating argument that backends take from a math library.
// clang-format off
#define NAUGHT_TRANSCENDENTALS(X) \
  X(exp) X(expm1) X(log) X(log2) X(log10) X(log1p) X(sin) X(cos) X(tan) X(asin) X(acos) X(atan) \
  X(sinh) X(cosh) X(tanh) X(asinh) X(acosh) X(atanh) X(erf) X(erfc) X(lgamma)
// clang-format on

/// What a backend must implement. Instructions compute in bool, int32, int64, float32 and float64;
/// a complex number is two of them. Integer arithmetic wraps. Whatever C leaves undefined has been
/// steered around in value.cpp before it gets here.
enum class Op : uint8_t {
  load,      ///< Part `literal % 2` of input `literal / 2`, widened
  constant,  ///< `literal`: an integer, or the bits of a double
  position,  ///< The element's row-major position in the launch
  cast,      ///< To bool, whether nonzero; from float to integer, the value is in range
  narrow,    ///< To the stored dtype `literal` and back
  bit_cast,  ///< Between the integer and the floating type of one width
  neg,
  abs,
  sign,
  bit_not,
  floor,
  ceil,
  round,  ///< Halves to even
  trunc,
  sqrt,
#define NAUGHT_OPCODE(name) name,
  NAUGHT_TRANSCENDENTALS(NAUGHT_OPCODE)
#undef NAUGHT_OPCODE
  // From here on they take two arguments.
  add,
  sub,
  mul,
  div,  ///< Integers truncate, and the divisor is neither 0 nor -1
  fmod,
  pow,  ///< For integers the exponent is not negative
  min,  ///< NaN if either is
  max,
  atan2,
  hypot,
  copysign,
  bit_and,
  bit_or,
  bit_xor,
  shift_left,   ///< The count is within the width
  shift_right,  ///< Likewise; fills with zeros
  gcd,          ///< Of integers read as unsigned
  eq,
  ne,
  lt,
  le,
  random,  ///< Threefry-2x32-20 of a counter and a key, as int64s
  // From here on, three.
  select,
  require,  ///< (ok, value, bound): `value` if ok; else 0, and the launch raises Fault `literal`
  ruled,    ///< (value, x, y): `value`. `literal` points to the rule for its slopes; see rules.h
};

enum class Fault : uint16_t { none, index_out_of_range, division_by_zero, first_stated };
/// The fault that raises a ValueError with `message`, a string literal. In it {0} and {1} stand for
/// the value and the bound.
Fault stated_fault(const char* message);
[[noreturn]] void raise_fault(Fault fault, int64_t value, int64_t bound);

inline constexpr int kNone = -1;

struct Instruction {
  Op op;
  DType type;
  /// Positions of earlier instructions.
  std::array<int, 3> args{kNone, kNone, kNone};
  int64_t literal = 0;

  double number() const { return std::bit_cast<double>(literal); }
  int input() const { return static_cast<int>(literal / 2); }
  int part() const { return static_cast<int>(literal % 2); }
  bool operator==(const Instruction&) const = default;
};

struct Input {
  DType dtype;
  /// A plain number that comes with the launch, and not a tensor.
  bool by_value = false;
  /// Its position among the inputs that were declared; those never read are dropped.
  int source = 0;
};

struct Output {
  DType dtype;
  /// The instructions that give the real and the imaginary part.
  std::array<int, 2> parts{kNone, kNone};
};

/// A backend's executable form of a program.
struct Compiled {
  virtual ~Compiled() = default;
};

/// A branch-free function from one element of each input to one element of each output.
struct Program {
  std::vector<Input> inputs;
  std::vector<Instruction> code;
  std::vector<Output> outputs;

  Memo<Program> derived{};
  Memo<std::unique_ptr<Compiled>> compiled{};
  /// Formulas' programs live for ever. Another is kept alive through this, as are those derived
  /// from it.
  std::weak_ptr<const Program> owner{};

  /// The input that `output` repeats unchanged, or kNone.
  int copied_input(int output) const;
};

/// A program that is freed, with all that was made from it, when its last user is.
std::shared_ptr<const Program> make_owned(const std::function<Program()>& build);

}  // namespace naught::expr
