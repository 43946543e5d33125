#pragma once

#include "naught/in_place.h"
#include "naught/ops/arithmetic.h"
#include "naught/ops/logic.h"

// C++'s operators as spellings of the named ones. One side may be a plain number.

namespace naught {

inline Tensor operator+(const Operand& x, const Operand& y) { return add(x, y); }
inline Tensor operator-(const Operand& x, const Operand& y) { return subtract(x, y); }
inline Tensor operator*(const Operand& x, const Operand& y) { return multiply(x, y); }
inline Tensor operator/(const Operand& x, const Operand& y) { return divide(x, y); }
inline Tensor operator%(const Operand& x, const Operand& y) { return remainder(x, y); }
inline Tensor operator-(const Tensor& x) { return neg(x); }

inline Tensor operator==(const Operand& x, const Operand& y) { return equal(x, y); }
inline Tensor operator!=(const Operand& x, const Operand& y) { return not_equal(x, y); }
inline Tensor operator<(const Operand& x, const Operand& y) { return less_than(x, y); }
inline Tensor operator<=(const Operand& x, const Operand& y) { return less_equal(x, y); }
inline Tensor operator>(const Operand& x, const Operand& y) { return greater_than(x, y); }
inline Tensor operator>=(const Operand& x, const Operand& y) { return greater_equal(x, y); }

inline Tensor operator&(const Operand& x, const Operand& y) { return bitwise_and(x, y); }
inline Tensor operator|(const Operand& x, const Operand& y) { return bitwise_or(x, y); }
inline Tensor operator^(const Operand& x, const Operand& y) { return bitwise_xor(x, y); }
inline Tensor operator<<(const Tensor& x, const Operand& y) { return bitwise_left_shift(x, y); }
inline Tensor operator>>(const Tensor& x, const Operand& y) { return bitwise_right_shift(x, y); }
inline Tensor operator~(const Tensor& x) { return bitwise_not(x); }

inline Tensor& operator+=(Tensor& x, const Operand& y) {
  return update(x, [&](const Tensor& old) { return old + y; });
}
inline Tensor& operator-=(Tensor& x, const Operand& y) {
  return update(x, [&](const Tensor& old) { return old - y; });
}
inline Tensor& operator*=(Tensor& x, const Operand& y) {
  return update(x, [&](const Tensor& old) { return old * y; });
}
inline Tensor& operator/=(Tensor& x, const Operand& y) {
  return update(x, [&](const Tensor& old) { return old / y; });
}

}  // namespace naught
