#pragma once

#include "naught/op.h"

namespace naught {

NAUGHT_UNARY(relu, kFunctional | kInPlace, kNumeric, "max(x, 0). Its gradient at 0 is 0.",
             select(x <= 0, 0, x));
NAUGHT_UNARY(relu6, kFunctional, kNumeric, "x, limited to [0, 6]. Its gradient at the limits is 0.",
             select(x <= 0, 0, select(x >= 6, 6, x)));
NAUGHT_OP(Tensor, leaky_relu, (const Tensor& x, double negative_slope = 0.01),
          kFunctional | kInPlace | kFusible, "x, times `negative_slope` where it is negative.");
NAUGHT_OP(Tensor, prelu,
          (const Tensor& x, const Tensor& weight, std::string_view data_format = "NCHW"),
          kFunctional,
          "As leaky_relu, with a learned slope: one for all, or one for each channel.");
NAUGHT_OP(Tensor, rrelu,
          (const Tensor& x, double lower = 0.125, double upper = 0.3333333333333333,
           bool training = true),
          kFunctional,
          "As leaky_relu. In training each element's slope is uniform from lower to upper; "
          "otherwise it is their mean.");
NAUGHT_OP(Tensor, thresholded_relu, (const Tensor& x, double threshold = 1.0, double value = 0.0),
          kFunctional | kInPlace | kFusible, "x where it is above `threshold`, and else `value`.");
NAUGHT_OP(Tensor, hardtanh, (const Tensor& x, double min = -1.0, double max = 1.0),
          kFunctional | kInPlace | kFusible,
          "x, limited to [min, max]. Its gradient at the limits is 0.");
NAUGHT_OP(Tensor, hardsigmoid, (const Tensor& x, double slope = 0.1666667, double offset = 0.5),
          kFunctional | kFusible, "slope * x + offset, limited to [0, 1].");
NAUGHT_UNARY(hardswish, kFunctional, kFloating, "x * relu6(x + 3) / 6.",
             select(x <= -3, 0, select(x >= 3, x, x*(x + 3) * (1. / 6))));
NAUGHT_OP(Tensor, hardshrink, (const Tensor& x, double threshold = 0.5), kFunctional | kFusible,
          "x, or 0 where its magnitude is below `threshold`.");
NAUGHT_OP(Tensor, softshrink, (const Tensor& x, double threshold = 0.5), kFunctional | kFusible,
          "x, moved toward 0 by `threshold`, and no further than 0.");

NAUGHT_OP(Tensor, elu, (const Tensor& x, double alpha = 1.0), kFunctional | kInPlace | kFusible,
          "x where it is positive, and else alpha * expm1(x).");
NAUGHT_OP(Tensor, celu, (const Tensor& x, double alpha = 1.0), kFunctional | kFusible,
          "x where it is positive, and else alpha * expm1(x / alpha).");
NAUGHT_OP(Tensor, selu,
          (const Tensor& x, double scale = 1.0507009873554805, double alpha = 1.6732632423543772),
          kFunctional | kFusible, "scale * elu(x, alpha).");

NAUGHT_UNARY(sigmoid, kUpdating | kFunctional, kInexact, "1 / (1 + exp(-x)).", sigmoid(x));
NAUGHT_UNARY(log_sigmoid, kFunctional, kFloating, "log(sigmoid(x)), without overflow.",
             -softplus(-x));
NAUGHT_OP(Tensor, softplus, (const Tensor& x, double beta = 1, double threshold = 20),
          kFunctional | kFusible,
          "log(1 + exp(beta * x)) / beta, or x where beta * x is above `threshold`.");
NAUGHT_UNARY(softsign, kFunctional, kInexact, "x / (1 + |x|).", x / (1 + abs(x)));
NAUGHT_UNARY(tanhshrink, kFunctional, kFloating, "x - tanh(x).", x - tanh(x));
NAUGHT_OP(Tensor, stanh, (const Tensor& x, double scale_a = 0.67, double scale_b = 1.7159),
          kPure | kFusible, "scale_b * tanh(scale_a * x).");

NAUGHT_UNARY(swish, kFunctional, kInexact, "x * sigmoid(x).", (x * sigmoid(x)));
NAUGHT_OP(Tensor, silu, (const Tensor& x, std::optional<bool> inplace = false),
          kFunctional | kFusible, "The same as swish. With `inplace` it overwrites x.");
// tanh(log(1 + e)) is n / (n + 2) for n = e (e + 2).
NAUGHT_UNARY(mish, kFunctional, kFloating, "x * tanh(softplus(x)).", [&] {
  const Value n = exp(x) * (exp(x) + 2);
  return select(x > 20, x, x * (n / (n + 2)));
}());
NAUGHT_OP(Tensor, gelu, (const Tensor& x, std::variant<std::string_view, bool> approximate = false),
          kFunctional | kFusible,
          "x times the normal distribution function of x. With `approximate` true or 'tanh', "
          "that function is (1 + tanh(sqrt(2 / pi) (x + 0.044715 x^3))) / 2.");

NAUGHT_OP(Tensor, glu, (const Tensor& x, int64_t axis = -1), kFunctional,
          "The first half of x along `axis`, times the sigmoid of the second.");
NAUGHT_OP(
    Tensor, maxout, (const Tensor& x, int64_t groups, int64_t axis = 1), kFunctional,
    "The largest of each `groups` consecutive elements along `axis`. Ties share the gradient.");
NAUGHT_OP(Tensor, gumbel_softmax,
          (const Tensor& x, double temperature = 1.0, bool hard = false, int64_t axis = -1),
          kFunctional,
          "softmax((x + noise) / temperature) for Gumbel noise. With `hard` the result is one-hot "
          "at the largest element, and the gradient stays that of the softmax.");

NAUGHT_OP(Tensor, softmax, (const Tensor& x, int64_t axis = -1, std::optional<DType> dtype = {}),
          kFunctional | kInPlace | kMethod,
          "exp(x), scaled to sum to 1 along `axis`. x is first cast to `dtype`, if given.");
NAUGHT_OP(Tensor, log_softmax,
          (const Tensor& x, int64_t axis = -1, std::optional<DType> dtype = {}), kFunctional,
          "The logarithm of softmax, computed without forming it.");

}  // namespace naught
