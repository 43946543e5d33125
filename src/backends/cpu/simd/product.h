#pragma once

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
};

template <class T>
using Multiplier = void (*)(const MatmulPlan& plan, const Tile<T>& tile);

/// Our own kernel for float or double, which starts at once and reads its operands where they are.
/// Null on the portable target.
template <class T>
Multiplier<T> find_multiplier();

}  // namespace naught::cpu
