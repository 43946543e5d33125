#pragma once

#include "expr/value.h"

// Functions of floating numbers that no backend has an instruction for.

namespace naught::expr {

/// 1 / (1 + exp(-x)).
Value sigmoid(const Value& x);
/// log(1 + exp(x)).
Value softplus(const Value& x);
/// log(exp(x) + exp(y)).
Value log_add_exp(const Value& x, const Value& y);

Value erfinv(const Value& x);

/// What lgamma(x) exceeds Stirling's (x - 1/2) log(x) - x + log(2 pi) / 2 by. Its error is 4e-9 at
/// x = 3, and 1e-16 at 12.
Value stirling_rest(const Value& x);
/// lgamma, as a formula that can be fused where float32's precision will do.
Value log_gamma(const Value& x);

/// Beyond this order the coefficients overflow.
inline constexpr int kHighestPolygamma = 128;
/// The derivative of lgamma of order `n + 1`.
Value polygamma(const Value& x, int n);

/// The modified Bessel function of the first kind, of order 0 or 1; `scaled` by exp(-|x|).
Value bessel_i(const Value& x, int order, bool scaled);

}  // namespace naught::expr
