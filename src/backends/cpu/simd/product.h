#pragma once

#include <tuple>

#include "device/plan.h"

namespace naught::cpu {

/// Part of one matrix product of a plan, which has the strides and the inner size.
template <class T>
struct Tile {
  T* result;
  const T* left;
  const T* right;
  int64_t rows;
  int64_t columns;
  /// If there is one, each row of the result starts as this.
  const T* bias = nullptr;
};

template <class T>
using Multiplier = void (*)(const MatmulPlan& plan, const Tile<T>& tile);

using Multipliers =
    std::tuple<Multiplier<float>, Multiplier<double>, Multiplier<int32_t>, Multiplier<int64_t>>;
Multipliers find_multipliers();

/// Our own kernel, which starts at once and reads its operands where they are. Null on the portable
/// target.
template <class T>
Multiplier<T> find_multiplier() {
  return std::get<Multiplier<T>>(find_multipliers());
}

/// Likewise for operands in which each float holds two bfloat16s, neighbours along the inner axis.
/// It takes subnormal numbers as 0. Null unless the CPU has an instruction for it.
Multiplier<float> find_pair_multiplier();

}  // namespace naught::cpu
