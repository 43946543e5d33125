#include <algorithm>
#include <vector>

#include "backends/cpu/backend.h"
#include "backends/cpu/threads.h"
#include "base/element.h"

namespace naught::cpu {
namespace {

template <class T>
void sort_rows(const SortPlan& plan, int64_t begin, int64_t end) {
  const auto below = [](T a, T b) { return a < b || (b != b && a == a); };
  std::vector<std::pair<T, int64_t>> entries(plan.length);
  for (int64_t row = begin; row < end; ++row) {
    const T* keys = plan.keys.as<T>() + row * plan.length;
    for (int64_t i = 0; i < plan.length; ++i) entries[i] = {keys[i], i};
    std::stable_sort(entries.begin(), entries.end(), [&](const auto& a, const auto& b) {
      return plan.descending ? below(b.first, a.first) : below(a.first, b.first);
    });
    std::ranges::transform(entries, plan.positions.as<int64_t>() + row * plan.length,
                           &std::pair<T, int64_t>::second);
  }
}

}  // namespace

void sort(const SortPlan& plan) {
  constexpr int64_t kCost = 256;
  parallel_for(plan.rows, plan.rows * plan.length * kCost, [&](int64_t begin, int64_t end) {
    visit_computed(plan.dtype, [&]<class T>() {
      if constexpr (!kIsComplex<T>) sort_rows<T>(plan, begin, end);
    });
  });
}

}  // namespace naught::cpu
