#include "backends/cpu/backend.h"
#include "backends/cpu/reducers.h"
#include "backends/cpu/threads.h"
#include "base/element.h"

namespace naught::cpu {
namespace {

constexpr int kDense = 0;
constexpr int kIndexed = 1;
constexpr int kFirstIndex = 2;
constexpr int64_t kCost = 8;

/// Calls `move(dense, indexed)` on the pair of elements at each position in [begin, end).
template <class T, class Move>
void walk(const IndexPlan& plan, int64_t begin, int64_t end, const Move& move) {
  const Plan& walk = plan.walk;
  const int last = walk.rank - 1;
  const int indices = plan.strides.rank();
  const auto step = [&](int operand) { return walk.operands[operand].strides[last]; };
  const int64_t dense_step = step(kDense);
  const int64_t indexed_step = step(kIndexed);
  bool whole_rows = true;
  for (int k = 0; k < indices; ++k) whole_rows &= step(kFirstIndex + k) == 0;

  std::array<int64_t, kMaxOperands> at{};
  int64_t rows_left = 0;
  for (int64_t position = begin; position < end;) {
    int64_t count = walk.extents[last];
    if (rows_left-- > 0) {
      for (int k = 0; k < walk.operand_count; ++k) at[k] += walk.operands[k].strides[last - 1];
    } else {
      for (int k = 0; k < walk.operand_count; ++k) at[k] = walk.offset_at(k, position);
      // From the start of a row, the next ones are a step away.
      const bool at_start = position % count == 0 && last > 0;
      rows_left =
          at_start ? walk.extents[last - 1] - 1 - position / count % walk.extents[last - 1] : 0;
      count -= position % count;
    }
    count = std::min(count, end - position);
    T* dense = walk.operands[kDense].address.as<T>() + at[kDense];
    T* indexed = walk.operands[kIndexed].address.as<T>() + at[kIndexed];
    const auto index = [&](int k) {
      return walk.operands[kFirstIndex + k].address.as<int64_t>() + at[kFirstIndex + k];
    };
    const auto jump = [&](int64_t i) {
      int64_t offset = 0;
      for (int k = 0; k < indices; ++k) {
        offset += index(k)[i * step(kFirstIndex + k)] * plan.strides[k];
      }
      return offset;
    };

    if (whole_rows) {
      indexed += jump(0);
      for (int64_t i = 0; i < count; ++i) move(dense[i * dense_step], indexed[i * indexed_step]);
    } else if (indices == 1) {
      const int64_t* positions = index(0);
      const int64_t index_step = step(kFirstIndex);
      const int64_t stride = plan.strides[0];
      for (int64_t i = 0; i < count; ++i) {
        move(dense[i * dense_step], indexed[i * indexed_step + positions[i * index_step] * stride]);
      }
    } else {
      for (int64_t i = 0; i < count; ++i) {
        move(dense[i * dense_step], indexed[i * indexed_step + jump(i)]);
      }
    }
    position += count;
  }
}

/// Threads share out the outermost axis if it leads to separate destinations. Writes to one
/// element then keep their order.
template <class T, class Move>
void scatter_with(const IndexPlan& plan, const Move& move) {
  const int64_t shares = plan.walk.operands[kIndexed].strides[0] != 0 ? plan.walk.extents[0] : 1;
  const int64_t share = plan.walk.count / shares;
  parallel_for(shares, plan.walk.count * kCost, [&](int64_t begin, int64_t end) {
    walk<T>(plan, begin * share, end * share, move);
  });
}

}  // namespace

void gather(const IndexPlan& plan) {
  parallel_for(plan.walk.count, plan.walk.count * kCost, [&](int64_t begin, int64_t end) {
    visit_size(size_of(plan.dtype), [&]<class T>() {
      walk<T>(plan, begin, end, [](T& dense, const T& indexed) { dense = indexed; });
    });
  });
}

void scatter(const IndexPlan& plan, std::optional<Reducer> reducer) {
  if (!reducer) {
    return visit_size(size_of(plan.dtype), [&]<class T>() {
      scatter_with<T>(plan, [](const T& dense, T& indexed) { indexed = dense; });
    });
  }
  visit_computed(plan.dtype, [&]<class T>() {
    visit_reducer(*reducer, [&]<Reducer kReducer>() {
      if constexpr (kReducer == Reducer::sum || !kIsComplex<T>) {
        scatter_with<T>(
            plan, [](const T& dense, T& indexed) { indexed = combine<kReducer>(indexed, dense); });
      }
    });
  });
}

}  // namespace naught::cpu
