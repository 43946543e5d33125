#include "backends/cpu/backend.h"
#include "backends/cpu/reducers.h"
#include "backends/cpu/sheet.h"
#include "backends/cpu/threads.h"
#include "base/element.h"
#include "base/small_vector.h"
#include "naught/cpu.h"

namespace naught::cpu {
namespace {

constexpr int kDense = 0;
constexpr int kIndexed = 1;
constexpr int kFirstIndex = 2;

using Range = std::pair<int64_t, int64_t>;

/// Whether no index changes along the last axis.
bool moves_whole_rows(const Plan& walk) {
  bool whole = walk.rank > 1;
  for (int k = kFirstIndex; k < walk.operand_count; ++k) {
    whole &= walk.operands[k].strides[walk.rank - 1] == 0;
  }
  return whole;
}

// A move takes a pair of elements, or of contiguous rows.

struct Read {
  bool streams;

  template <class T>
  void operator()(T& dense, const T& indexed) const {
    dense = indexed;
  }
  template <class T>
  void operator()(T* dense, const T* indexed, int64_t count) const {
    copy_row(dense, indexed, 1, count, streams);
  }
};

struct Replace {
  template <class T>
  void operator()(const T& dense, T& indexed) const {
    indexed = dense;
  }
  template <class T>
  void operator()(const T* dense, T* indexed, int64_t count) const {
    copy_row(indexed, dense, 1, count);
  }
};

template <Reducer kReducer>
struct Fold {
  template <class T>
  void operator()(const T& dense, T& indexed) const {
    indexed = combine<kReducer>(indexed, dense);
  }
  template <class T>
  void operator()(const T* __restrict dense, T* __restrict indexed, int64_t count) const {
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; ++i) indexed[i] = combine<kReducer>(indexed[i], dense[i]);
  }
};

/// `jump(row, column)` is the offset that the indices add. Rows that start outside `share` of the
/// indexed operand, which begins at `origin`, are left to another thread.
template <class T, class Jump, class Move>
void move_rows(Sheet<T> dense, Sheet<T> indexed, int64_t rows, int64_t columns, const T* origin,
               Range share, Jump jump, Move move) {
  const auto bytes = static_cast<int64_t>(columns * sizeof(T));
  const bool contiguous = dense.step == 1 && indexed.step == 1 && bytes >= kLineBytes / 2;
  const auto own_row = [&](int64_t row) {
    T* start = &indexed(row, 0) + jump(row, 0);
    return start - origin >= share.first && start - origin < share.second ? start : nullptr;
  };
  for (int64_t row = 0; row < rows; ++row) {
    if (const T* later = row + kRowsAhead < rows ? own_row(row + kRowsAhead) : nullptr) {
      prefetch_start(later, bytes);
    }
    T* start = own_row(row);
    if (start == nullptr) continue;
    if (contiguous) {
      move(&dense(row, 0), start, columns);
    } else if (dense.step == 0 && indexed.step == 1) {
      T value = dense(row, 0);
      for (int64_t i = 0; i < columns; ++i) move(value, start[i]);
    } else {
      for (int64_t i = 0; i < columns; ++i) move(dense(row, i), start[i * indexed.step]);
    }
  }
}

template <class T, class Jump, class Move>
void move_elements(Sheet<T> dense, Sheet<T> indexed, int64_t rows, int64_t columns, Jump jump,
                   Move move) {
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t i = 0; i < columns; ++i) move(dense(row, i), (&indexed(row, i))[jump(row, i)]);
  }
}

/// The usual case of that: positions along one contiguous row into another.
template <class T, class Move>
void move_within_rows(Sheet<T> dense, Sheet<T> indexed, Sheet<int64_t> index, int64_t rows,
                      int64_t columns, Move move) {
  for (int64_t row = 0; row < rows; ++row) {
    T* __restrict own = &dense(row, 0);
    T* __restrict other = &indexed(row, 0);
    const int64_t* __restrict positions = &index(row, 0);
    prefetch_for_visits(other + indexed.row_step, indexed.row_step * sizeof(T), columns, rows);
#pragma GCC unroll 8
    for (int64_t i = 0; i < columns; ++i) move(own[i], other[positions[i]]);
  }
}

/// Moves the pair of elements at each of the walk's `positions`.
template <class T, class Move>
void walk(const IndexPlan& plan, Range positions, Range share, Move move) {
  const Plan& walk = plan.walk;
  const bool whole_rows = moves_whole_rows(walk);
  const T* origin = walk.operands[kIndexed].address.as<T>();
  const auto move_sheet = [&](int64_t at, int64_t rows, int64_t columns) {
    const Sheet<T> dense(walk, kDense, at);
    const Sheet<T> indexed(walk, kIndexed, at);
    SmallVector<Sheet<int64_t>, kMaxRank> indices;
    for (int k = kFirstIndex; k < walk.operand_count; ++k) indices.emplace_back(walk, k, at);

    const auto run = [&](auto jump) {
      if (!whole_rows) return move_elements(dense, indexed, rows, columns, jump, move);
      move_rows(dense, indexed, rows, columns, origin, share, jump, move);
    };
    if (indices.size() != 1) {
      run([&](int64_t row, int64_t column) {
        int64_t offset = 0;
        for (int k = 0; k < plan.strides.rank(); ++k) {
          offset += indices[k](row, column) * plan.strides[k];
        }
        return offset;
      });
    } else if (plan.strides[0] == 1 && indices[0].step == 1 && dense.step == 1 &&
               indexed.step == 0) {
      move_within_rows(dense, indexed, indices[0], rows, columns, move);
    } else {
      run([index = indices[0], stride = plan.strides[0]](int64_t row, int64_t column) {
        return index(row, column) * stride;
      });
    }
  };
  for_each_sheet(walk, positions.first, positions.second, move_sheet);
}

int64_t work_of(const Plan& walk) { return walk.count * (moves_whole_rows(walk) ? 2 : 8); }

/// Each element is written by one thread, so the writes to it keep their order. Threads share out
/// the outermost axis if it leads to separate destinations; or else the destination itself, each
/// passing over the others' rows.
template <class T, class Move>
void scatter_with(const IndexPlan& plan, Move move) {
  constexpr int64_t kMaxSharers = 8;
  const Plan& all = plan.walk;
  if (all.operands[kIndexed].strides[0] != 0) {
    const int64_t each = all.count / all.extents[0];
    return parallel_for(all.extents[0], work_of(all), [&](int64_t begin, int64_t end) {
      walk<T>(plan, {begin * each, end * each}, plan.span, move);
    });
  }
  const bool long_rows =
      moves_whole_rows(all) && all.extents[all.rank - 1] * sizeof(T) >= 2 * kLineBytes;
  const int64_t shares = long_rows ? std::min<int64_t>(get_num_threads(), kMaxSharers) : 1;
  const int64_t low = plan.span.first;
  const int64_t each = ceil_div(plan.span.second - low, shares);
  parallel_for(shares, work_of(all), [&](int64_t begin, int64_t end) {
    walk<T>(plan, {0, all.count}, {low + begin * each, low + end * each}, move);
  });
}

}  // namespace

void gather(const IndexPlan& plan) {
  const Plan& all = plan.walk;
  const int64_t size = size_of(plan.dtype);
  const Read read{
      should_stream(all.count * size, all.extents[all.rank - 1] * size, /*packed=*/true)};
  parallel_for(all.count, work_of(all), [&](int64_t begin, int64_t end) {
    visit_size(size, [&]<class T>() { walk<T>(plan, {begin, end}, plan.span, read); });
    if (read.streams) finish_streaming();
  });
}

void scatter(const IndexPlan& plan, std::optional<Reducer> reducer) {
  if (!reducer) {
    return visit_size(size_of(plan.dtype), [&]<class T>() { scatter_with<T>(plan, Replace()); });
  }
  visit_computed(plan.dtype, [&]<class T>() {
    visit_reducer(*reducer, [&]<Reducer kReducer>() {
      if constexpr (kReducer == Reducer::sum || !kIsComplex<T>) {
        scatter_with<T>(plan, Fold<kReducer>());
      }
    });
  });
}

}  // namespace naught::cpu
