#pragma once

#include "expr/value.h"

// Complex arithmetic in terms of real instructions, so that no backend and no derivative rule
// needs to know of it. One side of each pair may be real.

namespace naught::expr {

Value complex_add(const Value& x, const Value& y);
Value complex_multiply(const Value& x, const Value& y);
Value complex_divide(const Value& x, const Value& y);
Value complex_pow(const Value& x, const Value& y);
/// The complex form of `Op::sqrt` or a transcendental; a TypeError where there is none.
Value complex_function(Op op, const Value& z);

}  // namespace naught::expr
