#pragma once

#include "naught/op.h"

namespace naught {

NAUGHT_UNARY(erfinv, kUpdating, kFloating, "The inverse of erf; NaN outside [-1, 1].", erfinv(x));
NAUGHT_OP(Tensor, logit, (const Tensor& x, std::optional<double> eps = {}), kUpdating | kFusible,
          "log(x / (1 - x)), the inverse of sigmoid. x is first limited to [eps, 1 - eps].");

NAUGHT_UNARY(lgamma, kUpdating, kFloating, "The logarithm of |gamma(x)|.", log_gamma(x));
NAUGHT_ALIAS("gammaln", lgamma, kUpdating);
NAUGHT_UNARY(digamma, kUpdating, kFloating, "The derivative of lgamma.", polygamma(x, 0));
NAUGHT_OP(Tensor, polygamma, (const Tensor& x, int64_t n), kUpdating,
          "The n-th derivative of digamma, for n up to 128.");
NAUGHT_OP(Tensor, multigammaln, (const Tensor& x, int64_t p), kUpdating,
          "The logarithm of the multivariate gamma function of dimension p.");
NAUGHT_OP(Tensor, gammainc, (const Tensor& x, const Tensor& y), kUpdating,
          "The share of the integral for gamma(x) that lies below y. Neither may be negative.");
NAUGHT_OP(Tensor, gammaincc, (const Tensor& x, const Tensor& y), kUpdating,
          "1 - gammainc(x, y), which keeps its digits far into the tail.");

NAUGHT_UNARY(i0, kUpdating, kFloating,
             "The modified Bessel function of the first kind and order 0.", bessel_i(x, 0, false));
NAUGHT_UNARY(i0e, kPure, kFloating, "i0(x) exp(-|x|).", bessel_i(x, 0, true));
NAUGHT_UNARY(i1, kPure, kFloating, "The modified Bessel function of the first kind and order 1.",
             bessel_i(x, 1, false));
NAUGHT_UNARY(i1e, kPure, kFloating, "i1(x) exp(-|x|).", bessel_i(x, 1, true));

}  // namespace naught
