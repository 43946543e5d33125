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
NAUGHT_OP(Tensor, uniform,
          (const Shape& shape, std::optional<DType> dtype = {}, double min = 0.0, double max = 1.0,
           int64_t seed = 0),
          kCreation,
          "Uniform numbers from min to max. A nonzero `seed` gives the same ones on each call.");
NAUGHT_OP(Tensor, randn, (const Shape& shape, std::optional<DType> dtype = {}), kCreation,
          "Standard normal numbers.");
NAUGHT_OP(Tensor, normal,
          (const Operand& mean = 0.0, const Operand& std = 1.0,
           const std::optional<Shape>& shape = {}),
          kFunction, "Normal numbers. A tensor as mean or std gives the shape.");
NAUGHT_OP(Tensor, randint,
          (int64_t low = 0, std::optional<int64_t> high = {},
           const std::optional<Shape>& shape = {}, std::optional<DType> dtype = {}),
          kCreation, "Integers in [low, high), or in [0, low); of shape [1] by default.");
NAUGHT_OP(Tensor, randperm, (int64_t n, std::optional<DType> dtype = {}), kCreation,
          "The integers below n in random order.");
NAUGHT_OP(Tensor, bernoulli, (const Tensor& x, std::optional<double> p = {}), kPure,
          "1 with probability x, or p if given, and otherwise 0.");

}  // namespace naught
