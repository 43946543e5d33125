#include <algorithm>

#include "backends/cpu/reducers.h"
#include "backends/cpu/routines/offer.h"
#include "backends/cpu/threads.h"
#include "device/routines/ordering.h"

namespace naught::cpu {
namespace {

/// Bisects for several values in step and without branches, so that their loads overlap.
template <int kValues, bool kRight, class T>
void bisect(int64_t* found, const T* values, const T* sequence, int64_t length) {
  const auto precedes = [](T element, T value) {
    return kRight ? element <= value : element < value;
  };
  std::array<const T*, kValues> at;
  at.fill(sequence);
  for (int64_t left = length; left > 1; left -= left / 2) {
#pragma GCC unroll 8
    for (int i = 0; i < kValues; ++i) {
      at[i] += left / 2 & -int64_t{precedes(at[i][left / 2], values[i])};
    }
  }
  for (int i = 0; i < kValues; ++i) {
    found[i] = at[i] - sequence + int64_t{precedes(*at[i], values[i])};
    if (values[i] != values[i]) {
      found[i] =
          std::partition_point(sequence, sequence + length, [](T x) { return kRight || x == x; }) -
          sequence;
    }
  }
}

template <bool kRight, class T>
void search(const RoutinePlan& plan, int64_t begin, int64_t end) {
  constexpr int kTogether = 8;
  const int64_t length = plan.inputs[0]->shape[1];
  const int64_t per_row = plan.inputs[1]->shape[1];
  const T* values = plan.inputs[1]->address().as<T>();
  auto* found = plan.results[0]->address().as<int64_t>();
  for (int64_t i = begin, row = begin / per_row; i < end; ++row) {
    const T* sequence = plan.inputs[0]->address().as<T>() + row * length;
    const int64_t stop = std::min(end, (row + 1) * per_row);
    for (; i + kTogether <= stop; i += kTogether) {
      bisect<kTogether, kRight>(found + i, values + i, sequence, length);
    }
    for (; i < stop; ++i) bisect<1, kRight>(found + i, values + i, sequence, length);
  }
}

bool search_sorted(const RoutinePlan& plan) {
  const bool right = plan.settings<routine::SearchSorted>().right;
  const int64_t count = plan.inputs[1]->shape.product();
  const int64_t steps = std::bit_width<uint64_t>(plan.inputs[0]->shape[1]);
  parallel_for(count, count * steps * 4, [&](int64_t begin, int64_t end) {
    visit_real(plan.inputs[0]->dtype,
               [&]<class T>() { (right ? search<true, T> : search<false, T>)(plan, begin, end); });
  });
  return true;
}

const Offer kSearchSorted(typeid(routine::SearchSorted), search_sorted);

}  // namespace
}  // namespace naught::cpu
