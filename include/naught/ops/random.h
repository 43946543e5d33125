#pragma once

#include "naught/op.h"

namespace naught {

/// The generator is counter-based: a draw depends on the seed and on how many numbers were drawn
/// before it, and not on threads or devices.
struct RandomState {
  uint64_t seed = 0;
  uint64_t offset = 0;
};

RandomState get_rng_state();
void set_rng_state(RandomState state);
inline void seed(uint64_t seed) { set_rng_state({.seed = seed}); }

NAUGHT_OP(Tensor, rand, (const Shape& shape, std::optional<DType> dtype = {}), kCreation,
          "Uniform numbers in [0, 1).");
NAUGHT_OP(Tensor, rand_like, (const Tensor& input, Keyword<std::optional<DType>> dtype = {}),
          kCreation, "As rand, shaped and placed like `input`.");
NAUGHT_OP(Tensor, uniform,
          (const Shape& shape, std::optional<DType> dtype = {}, double min = 0.0, double max = 1.0,
           int64_t seed = 0),
          kCreation,
          "Uniform numbers from min to max. A nonzero `seed` gives the same ones on each call.");
NAUGHT_OP(Tensor, randn, (const Shape& shape, std::optional<DType> dtype = {}), kCreation,
          "Standard normal numbers. The two parts of a complex one share the variance.");
NAUGHT_ALIAS("standard_normal", randn, kCreation);
NAUGHT_OP(Tensor, randn_like, (const Tensor& x, std::optional<DType> dtype = {}), kCreation,
          "As randn, shaped and placed like x.");
NAUGHT_OP(Tensor, normal,
          (const Operand& mean = 0.0, const Operand& std = 1.0,
           const std::optional<Shape>& shape = {}),
          kFunction, "Normal numbers. A tensor as mean or std gives the shape.");
NAUGHT_OP(Tensor, log_normal,
          (const Operand& mean = 1.0, const Operand& std = 2.0,
           const std::optional<Shape>& shape = {}),
          kFunction, "exp(normal(mean, std, shape)).");
NAUGHT_OP(Tensor, randint,
          (int64_t low = 0, std::optional<int64_t> high = {},
           const std::optional<Shape>& shape = {}, std::optional<DType> dtype = {}),
          kCreation, "Integers in [low, high), or in [0, low); of shape [1] by default.");
NAUGHT_OP(Tensor, randint_like,
          (const Tensor& x, int64_t low = 0, std::optional<int64_t> high = {},
           std::optional<DType> dtype = {}),
          kFunction, "As randint, shaped and placed like x, and by default in its dtype.");
NAUGHT_OP(Tensor, randperm, (int64_t n, std::optional<DType> dtype = {}), kCreation,
          "The integers below n in random order.");
NAUGHT_OP(Tensor, bernoulli, (const Tensor& x, std::optional<double> p = {}), kPure,
          "1 with probability x, or p if given, and otherwise 0.");

NAUGHT_OP(Tensor, uniform_, (Tensor x, double min = 0.0, double max = 1.0, int64_t seed = 0), kPure,
          "Fills x as uniform does.");
NAUGHT_OP(Tensor, normal_, (Tensor x, Scalar mean = 0.0, double std = 1.0), kPure,
          "Fills x with normal numbers.");
NAUGHT_OP(Tensor, log_normal_, (Tensor x, double mean = 1.0, double std = 2.0), kPure,
          "Fills x with numbers whose logarithms are normal.");
NAUGHT_OP(Tensor, bernoulli_, (Tensor x, const Operand& p = 0.5), kPure,
          "Fills x with 1 with probability p, and otherwise 0.");
NAUGHT_OP(Tensor, exponential_, (Tensor x, double lam = 1.0), kPure,
          "Fills x with exponential numbers of rate `lam`.");
NAUGHT_OP(Tensor, cauchy_, (Tensor x, double loc = 0.0, double scale = 1.0), kPure,
          "Fills x with Cauchy numbers whose quartiles are loc - scale and loc + scale.");
NAUGHT_OP(Tensor, geometric_, (Tensor x, const Operand& probs), kPure,
          "Fills x with log(u) / log(1 - probs) for a uniform u. As in Paddle it is not rounded: "
          "its ceiling is the number of trials up to a success.");

NAUGHT_OP(Tensor, poisson, (const Tensor& x), kFunction,
          "Poisson counts of mean x, in its dtype. The gradient is 0.");
NAUGHT_OP(
    Tensor, binomial, (const Tensor& count, const Tensor& prob), kFunction,
    "The successes in `count` trials of probability `prob`, as int64. The two are broadcast.");
NAUGHT_OP(Tensor, standard_gamma, (const Tensor& x), kFunction,
          "Gamma numbers of shape parameter x and scale 1. They are never 0.");
NAUGHT_OP(Tensor, multinomial, (const Tensor& x, int64_t num_samples = 1, bool replacement = false),
          kPure,
          "Positions along the last axis of a vector or a matrix, each drawn with a probability "
          "proportional to its element.");

}  // namespace naught
