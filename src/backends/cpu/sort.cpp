#include <hwy/contrib/sort/vqsort.h>
#include <hwy/detect_targets.h>

#include <algorithm>
#include <vector>

#include "backends/cpu/backend.h"
#include "backends/cpu/simd/loops.h"
#include "backends/cpu/threads.h"
#include "base/element.h"

// Each key's rank and its position are sorted as one integer, which keeps equal keys in order.

namespace naught::cpu {
namespace {

/// An unsigned integer in the order of the key, with NaN last and both zeros equal.
template <class T>
uint64_t rank_of(T key, bool descending) {
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  constexpr Bits kSign = Bits{1} << (8 * sizeof(Bits) - 1);
  const auto bits = std::bit_cast<Bits>(key == 0 ? T{0} : key);
  Bits rank = std::is_floating_point_v<T> && (bits & kSign) != 0 ? ~bits : bits ^ kSign;
  if (key != key) rank = ~Bits{0};
  return descending ? static_cast<Bits>(~rank) : rank;
}

template <class T, class Entry>
void sort_rows(const SortPlan& plan, int64_t begin, int64_t end) {
  constexpr bool kPacked = std::is_integral_v<Entry>;
  // Without vectors, Highway 1.0 aborts on 128-bit keys.
  const bool portable = (simd_target_id() & (HWY_SCALAR | HWY_EMU128)) != 0;
  const hwy::Sorter sorter;
  std::vector<Entry> entries(plan.length);
  for (int64_t row = begin; row < end; ++row) {
    const T* keys = plan.keys.as<T>() + row * plan.length;
    for (uint64_t i = 0; i < entries.size(); ++i) {
      const uint64_t rank = rank_of(keys[i], plan.descending);
      if constexpr (kPacked) {
        entries[i] = rank << 32 | i;
      } else {
        entries[i] = {.lo = i, .hi = rank};
      }
    }
    if (portable) {
      std::sort(entries.begin(), entries.end());
    } else {
      sorter(entries.data(), entries.size(), hwy::SortAscending());
    }
    int64_t* positions = plan.positions.as<int64_t>() + row * plan.length;
    for (const Entry& entry : entries) {
      if constexpr (kPacked) {
        *positions++ = static_cast<uint32_t>(entry);
      } else {
        *positions++ = entry.lo;
      }
    }
  }
}

}  // namespace

void sort(const SortPlan& plan) {
  constexpr int64_t kCost = 32;
  parallel_for(plan.rows, plan.rows * plan.length * kCost, [&](int64_t begin, int64_t end) {
    visit_computed(plan.dtype, [&]<class T>() {
      if constexpr (!kIsComplex<T>) {
        const bool packs = sizeof(T) == 4 && plan.length >> 32 == 0;
        (packs ? sort_rows<T, uint64_t> : sort_rows<T, hwy::uint128_t>)(plan, begin, end);
      }
    });
  });
}

}  // namespace naught::cpu
