#include <cmath>

#include "base/fail.h"
#include "graph/builtins.h"
#include "graph/interpreter.h"

// Python's arithmetic on sizes and other plain numbers, with 64-bit integers.

namespace naught::graph::builtin {
namespace {

template <class T>
std::optional<Scalar> compared(std::string_view operation, T x, T y) {
  if (operation == "lt") return x < y;
  if (operation == "le") return x <= y;
  if (operation == "eq") return x == y;
  if (operation == "ne") return x != y;
  return std::nullopt;
}

template <class T>
T divisor(T y) {
  if (y == 0) throw ZeroDivisionError("division by zero");
  return y;
}

std::optional<Scalar> on_integers(std::string_view operation, int64_t x, int64_t y) {
  const auto checked = [&](__int128 result) -> Scalar {
    if (result != static_cast<int64_t>(result)) {
      fail<ValueError>("{}({}, {}) does not fit int64", operation, x, y);
    }
    return static_cast<int64_t>(result);
  };
  const __int128 wide = x;
  if (operation == "add") return checked(wide + y);
  if (operation == "sub") return checked(wide - y);
  if (operation == "mul") return checked(wide * y);
  if (operation == "abs") return checked(x < 0 ? -wide : wide);
  if (operation == "floordiv" || operation == "mod") {
    const __int128 rest = (wide % divisor(y) + y) % y;
    return checked(operation == "mod" ? rest : (wide - rest) / y);
  }
  if (operation == "pow" && y >= 0) {
    // A base other than 0, 1 and -1 overflows within 64 steps, and those repeat every two.
    int64_t power = 1;
    for (int64_t left = std::min(y, 64 + y % 2); left > 0; --left) {
      power = checked(wide * power).to_int();
    }
    return power;
  }
  if (operation == "floor" || operation == "ceil" || operation == "trunc") return x;
  if (operation == "and_") return x & y;
  if (operation == "or_") return x | y;
  if (operation == "xor") return x ^ y;
  return compared(operation, x, y);
}

std::optional<Scalar> on_reals(std::string_view operation, double x, double y) {
  if (operation == "add") return x + y;
  if (operation == "sub") return x - y;
  if (operation == "mul") return x * y;
  if (operation == "abs") return std::abs(x);
  if (operation == "truediv") return x / divisor(y);
  if (operation == "floordiv" || operation == "mod") {
    double rest = std::fmod(x, divisor(y));
    if (rest != 0 && (rest < 0) != (y < 0)) rest += y;
    return operation == "mod" ? rest : std::round((x - rest) / y);
  }
  if (operation == "pow") return std::pow(y < 0 ? divisor(x) : x, y);
  if (operation == "floor") return Scalar(std::floor(x)).to_int();
  if (operation == "ceil") return Scalar(std::ceil(x)).to_int();
  if (operation == "trunc") return Scalar(x).to_int();
  return compared(operation, x, y);
}

}  // namespace

Scalar calculate(std::string_view operation, Scalar x, Scalar y) {
  const DType widest = std::max(x.dtype(), y.dtype());
  std::optional<Scalar> result;
  if (!is_inexact(widest)) result = on_integers(operation, x.to_int(), y.to_int());
  if (!result && !is_complex(widest)) result = on_reals(operation, x.to_double(), y.to_double());
  if (!result) fail<TypeError>("'{}' is not defined for {} and {}", operation, x, y);
  const bool logical = operation == "and_" || operation == "or_" || operation == "xor";
  return logical && widest == DType::boolean ? result->to_bool() : *result;
}

}  // namespace naught::graph::builtin
