#pragma once

#include "core/formula.h"

// Where every operator gets its random numbers.

namespace naught {

/// Takes from the generator the key and the first counter for one tensor's numbers. With a seed of
/// its own it leaves the generator alone.
struct Draw {
  explicit Draw(const Shape& shape, int64_t own_seed = 0);

  uint64_t key;
  uint64_t counter;
};

/// The element's 64 bits, in a formula that `generate` runs on a Draw's numbers.
Value bits_at(const Value& counter, const Value& key);
/// Uniform in (0, 1), as float32 or float64.
Value open_unit(const Value& bits, DType type);
/// Standard normal. Only float64 reads `more_bits`.
Value gaussian(const Value& bits, const Value& more_bits, DType type);

/// `dtype`, or else the default one; a TypeError unless it is floating.
DType floating(std::optional<DType> dtype);

/// int64, with every bit random.
Tensor bits_on(Place place, const Shape& shape);
/// bool, true with probability `chance`.
Tensor mask_on(Place place, const Shape& shape, double chance);
Tensor uniform_on(Place place, const Shape& shape, DType dtype, double min = 0, double max = 1,
                  int64_t seed = 0);
Tensor normal_on(Place place, const Shape& shape, DType dtype, double mean = 0,
                 double deviation = 1);
/// Positive, in float32 and float64.
Tensor exponential_on(Place place, const Shape& shape, DType dtype, double rate);

}  // namespace naught
