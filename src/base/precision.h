#pragma once

#include <cmath>

#include "naught/dtype.h"

namespace naught {

/// The layout of a floating dtype.
struct Precision {
  /// In the significand, with the implicit one.
  int digits;
  int bias;

  double largest() const { return std::ldexp(2 - std::ldexp(1.0, 1 - digits), bias); }
  double smallest_normal() const { return std::ldexp(1.0, 1 - bias); }
  double smallest() const { return std::ldexp(1.0, 2 - bias - digits); }
};

constexpr Precision precision_of(DType dtype) {
  switch (dtype) {
    case DType::float16: return {11, 15};
    case DType::bfloat16: return {8, 127};
    case DType::float32: return {24, 127};
    default: return {53, 1023};
  }
}

}  // namespace naught
