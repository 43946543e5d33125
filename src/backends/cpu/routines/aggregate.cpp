#include "device/routines/aggregate.h"

#include <algorithm>

#include "backends/cpu/buffer.h"
#include "backends/cpu/reducers.h"
#include "backends/cpu/routines/offer.h"
#include "backends/cpu/threads.h"
#include "naught/cpu.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/routines/aggregate.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/each-inl.h"

// Each thread owns a range of the result's rows, and picks out the edges that lead there. A row
// takes its edges in their order, so its bits do not depend on the number of threads.

HWY_BEFORE_NAMESPACE();
namespace naught::cpu::HWY_NAMESPACE {

template <class T>
const T* data_of(const Array* array) {
  return array != nullptr ? array->address().as<T>() : nullptr;
}

template <class Total, class T>
HWY_INLINE void add_weighted(Total* to, const T* from, const T* weights, int64_t count,
                             int64_t stretch) {
  if (stretch == 1) {
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) to[i] += from[i] * weights[i];
    return;
  }
  for (int64_t k = 0; k < count; ++k, to += stretch, from += stretch) {
    const T weight = weights[k];
#pragma omp simd
    for (int64_t i = 0; i < stretch; ++i) to[i] += from[i] * weight;
  }
}

template <Reducer kReducer, class T>
void fold_rows_of(const RoutinePlan& plan, int64_t first, int64_t last) {
  constexpr int64_t kBatch = 1024;
  constexpr int64_t kAhead = 8;
  constexpr int64_t kLine = 64 / sizeof(T);
  const T* x = data_of<T>(plan.inputs[0]);
  const auto* targets = data_of<int64_t>(plan.inputs[1]);
  const auto* sources = data_of<int64_t>(plan.inputs[2]);
  const T* weights = data_of<T>(plan.inputs[3]);
  const int64_t edges = plan.inputs[1]->shape[0];
  const int64_t width = plan.results[0]->shape.product() / plan.results[0]->shape[0];
  T* result = plan.results[0]->address().as<T>() + first * width;
  const int64_t weight_count = weights != nullptr ? plan.inputs[3]->shape.product() / edges : 1;
  const int64_t stretch = width / weight_count;
  const auto message = [&](int64_t edge) {
    return x + (sources != nullptr ? sources[edge] : edge) * width;
  };

  using Total = std::conditional_t<kReducer == Reducer::sum && std::is_same_v<T, float>, double, T>;
  constexpr bool kWider = sizeof(Total) > sizeof(T);
  const int64_t size = (last - first) * width;
  const Buffer<Total> room(kWider ? size : 0);
  Total* totals = kWider ? +room : reinterpret_cast<Total*>(result);
  const auto total = [&](int64_t edge) { return totals + (targets[edge] - first) * width; };
  std::fill_n(totals, size, identity<kReducer, Total>());
  std::array<int64_t, kBatch> own;
  for (int64_t start = 0; start < edges; start += kBatch) {
    int64_t count = 0;
    for (int64_t edge = start; edge < std::min(start + kBatch, edges); ++edge) {
      own[count] = edge;
      count += int64_t{targets[edge] >= first} & int64_t{targets[edge] < last};
    }
    for (int64_t k = 0; k < count; ++k) {
      const int64_t soon = own[std::min(k + kAhead, count - 1)];
      for (int64_t i = 0; i < std::min(width, 4 * kLine); i += kLine) {
        __builtin_prefetch(message(soon) + i);
        __builtin_prefetch(total(soon) + i);
        if (kWider) __builtin_prefetch(total(soon) + i + kLine / 2);
      }
      const T* from = message(own[k]);
      Total* to = total(own[k]);
      if (kReducer == Reducer::sum && weights != nullptr) {
        add_weighted(to, from, weights + own[k] * weight_count, weight_count, stretch);
        continue;
      }
#pragma omp simd
      for (int64_t i = 0; i < width; ++i) to[i] = combine<kReducer, Total>(to[i], from[i]);
    }
  }
  if (kWider) std::copy_n(totals, size, result);
}

bool aggregate(const RoutinePlan& plan) {
  const Array& result = *plan.results[0];
  const Reducer reducer = plan.settings<routine::Aggregate>().reducer;
  if (is_complex(result.dtype) || reducer == Reducer::prod) return false;
  const int64_t rows = result.shape[0];
  const int64_t width = result.shape.product() / rows;
  // Every part reads all the targets, which narrow rows do not repay.
  const int64_t parts = std::min({rows, width, int64_t{get_num_threads()}});
  parallel_for(parts, (plan.inputs[1]->shape[0] + rows) * width * 2,
               [&](int64_t begin, int64_t end) {
                 visit_real(result.dtype, [&]<class T>() {
                   visit_reducer(reducer, [&]<Reducer kReducer>() {
                     if constexpr (kReducer != Reducer::prod)
                       fold_rows_of<kReducer, T>(plan, begin * rows / parts, end * rows / parts);
                   });
                 });
               });
  return true;
}

}  // namespace naught::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace naught::cpu {
namespace {

HWY_EXPORT(aggregate);

const Offer kAggregate(typeid(routine::Aggregate), [](const RoutinePlan& plan) {
  return HWY_DYNAMIC_DISPATCH(aggregate)(plan);
});

}  // namespace
}  // namespace naught::cpu
#endif
