#pragma once

#include <limits>

#include "base/element.h"
#include "device/plan.h"

// Reducers on single elements. They are always inlined, so each takes its caller's SIMD target.

namespace naught::cpu {

/// In max and min, NaN wins.
template <Reducer kReducer, class T>
[[gnu::always_inline]] inline T combine(T a, T b) {
  if constexpr (kReducer == Reducer::sum) {
    return a + b;
  } else if constexpr (kReducer == Reducer::prod) {
    return a * b;
  } else {
    return ((kReducer == Reducer::max ? a > b : a < b) | (a != a)) ? a : b;
  }
}

template <Reducer kReducer, class T>
constexpr T identity() {
  using Limits = std::numeric_limits<T>;
  constexpr T kHighest = Limits::has_infinity ? Limits::infinity() : Limits::max();
  constexpr T kLowest = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  if (kReducer == Reducer::sum || kReducer == Reducer::prod) return kReducer == Reducer::prod;
  return kReducer == Reducer::max ? kLowest : kHighest;
}

/// Calls `visitor.template operator()<reducer>()`.
template <class Visitor>
decltype(auto) visit_reducer(Reducer reducer, Visitor&& visitor) {
  switch (reducer) {
    case Reducer::sum: return visitor.template operator()<Reducer::sum>();
    case Reducer::prod: return visitor.template operator()<Reducer::prod>();
    case Reducer::max: return visitor.template operator()<Reducer::max>();
    default: return visitor.template operator()<Reducer::min>();
  }
}

/// Likewise `<T>()`, for a real dtype that arithmetic is done in, bool aside.
template <class Visitor>
void visit_real(DType dtype, Visitor&& visitor) {
  visit_computed(dtype, [&]<class T>() {
    if constexpr (!kIsComplex<T>) visitor.template operator()<T>();
  });
}

}  // namespace naught::cpu
