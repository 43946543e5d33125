#include "device/routines/aggregate.h"

#include <algorithm>

#include "backends/cpu/buffer.h"
#include "backends/cpu/reducers.h"
#include "backends/cpu/routines/offer.h"
#include "backends/cpu/simd/fold.h"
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

/// Rows [first, last) of the result.
template <Reducer kReducer, class T>
class Part {
 public:
  Part(const RoutinePlan& plan, int64_t first, int64_t last)
      : x_(data_of<T>(plan.inputs[0])),
        targets_(data_of<int64_t>(plan.inputs[1])),
        sources_(data_of<int64_t>(plan.inputs[2])),
        weights_(data_of<T>(plan.inputs[3])),
        edges_(plan.inputs[1]->shape[0]),
        first_(first),
        rows_(last - first),
        width_(plan.results[0]->shape.product() / plan.results[0]->shape[0]),
        weight_count_(weights_ != nullptr ? plan.inputs[3]->shape.product() / edges_ : 1),
        stretch_(width_ / weight_count_),
        result_(plan.results[0]->address().as<T>() + first * width_),
        counts_(plan.results[1]->address().as<int64_t>()),
        room_(kWider ? rows_ * width_ : 0),
        partials_(kWider ? width_ : 0),
        totals_(kWider ? +room_ : reinterpret_cast<Total*>(result_)) {}

  void run() {
    std::fill_n(totals_, rows_ * width_, identity<kReducer, Total>());
    std::fill_n(counts_ + first_, rows_, 0);
    if (kWider) std::fill_n(+partials_, width_, 0);
    for (int64_t start = 0; start < edges_; start += kBatch) {
      const int64_t end = std::min(start + kBatch, edges_);
      const bool in_runs =
          sources_ == nullptr && weights_ == nullptr && width_ >= 4 && is_mostly_runs(start, end);
      in_runs ? take_runs(start, end) : take_each(start, end);
    }
    if (kWider) std::copy_n(totals_, rows_ * width_, result_);
  }

 private:
  static constexpr bool kWider = kReducer == Reducer::sum && std::is_same_v<T, float>;
  using Total = std::conditional_t<kWider, double, T>;
  static constexpr int64_t kBatch = 1024;

  bool owns(int64_t edge) const {
    return static_cast<uint64_t>(targets_[edge] - first_) < static_cast<uint64_t>(rows_);
  }
  const T* message(int64_t edge) const {
    return x_ + (sources_ != nullptr ? sources_[edge] : edge) * width_;
  }
  Total* total(int64_t edge) const { return totals_ + (targets_[edge] - first_) * width_; }

  bool is_mostly_runs(int64_t start, int64_t end) const {
    int64_t changes = 0;
    for (int64_t edge = start + 1; edge < end; ++edge) {
      changes += int64_t{targets_[edge] != targets_[edge - 1]};
    }
    return 4 * changes < end - start;
  }

  /// Neighbouring rows of x with one target, as sorted segments have, are folded in registers.
  void take_runs(int64_t start, int64_t end) {
    constexpr int64_t kLongestRun = 16;
    for (int64_t edge = start, run = 0; edge < end; edge += run) {
      const int64_t most = std::min(end - edge, kLongestRun);
      for (run = 1; run < most && targets_[edge + run] == targets_[edge];) ++run;
      if (!owns(edge)) continue;
      counts_[targets_[edge]] += run;
      fold_.columns(kWider ? static_cast<void*>(partials_) : total(edge), message(edge), run,
                    width_);
      if (kWider) fold_.spill(total(edge), partials_, width_);
    }
  }

  void take_each(int64_t start, int64_t end) {
    constexpr int64_t kAhead = 8;
    constexpr int64_t kLine = 64 / sizeof(Total);
    const int64_t width = width_;
    std::array<int64_t, kBatch> own;
    int64_t count = 0;
    for (int64_t edge = start; edge < end; ++edge) {
      own[count] = edge;
      count += int64_t{owns(edge)};
    }
    for (int64_t k = 0; k < count; ++k) {
      const int64_t soon = own[std::min(k + kAhead, count - 1)];
      const T* next_from = message(soon);
      const Total* next_to = total(soon);
      for (int64_t i = 0; i < std::min(width, 8 * kLine); i += kLine) {
        __builtin_prefetch(next_from + i);
        __builtin_prefetch(next_to + i);
      }
      const T* from = message(own[k]);
      Total* to = total(own[k]);
      ++counts_[targets_[own[k]]];
      if (kReducer == Reducer::sum && weights_ != nullptr) {
        add_weighted(to, from, weights_ + own[k] * weight_count_, weight_count_, stretch_);
        continue;
      }
#pragma omp simd
      for (int64_t i = 0; i < width; ++i) to[i] = combine<kReducer, Total>(to[i], from[i]);
    }
  }

  const FoldLoops fold_ = find_fold(kReducer, dtype_of<T>(), /*averages=*/false);
  const T* x_;
  const int64_t* targets_;
  const int64_t* sources_;
  const T* weights_;
  int64_t edges_;
  int64_t first_;
  int64_t rows_;
  int64_t width_;
  int64_t weight_count_;
  int64_t stretch_;
  T* result_;
  int64_t* counts_;
  Buffer<Total> room_;
  Buffer<T> partials_;
  Total* totals_;
};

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
                     if constexpr (kReducer != Reducer::prod) {
                       Part<kReducer, T>(plan, begin * rows / parts, end * rows / parts).run();
                     }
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
