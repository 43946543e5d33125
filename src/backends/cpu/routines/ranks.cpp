#include <algorithm>
#include <cmath>

#include "backends/cpu/buffer.h"
#include "backends/cpu/routines/offer.h"
#include "backends/cpu/sort.h"
#include "backends/cpu/threads.h"
#include "device/routines/ordering.h"

// Sorted values, and the elements of some ranks without sorting the rest.

namespace naught::cpu {
namespace {

/// Finds keys by rank. It narrows them down to those near the rank, and sorts only these.
template <class Key>
class Selector {
 public:
  struct Found {
    Key key;
    /// How many equal keys come before it.
    int64_t repeats;
  };

  explicit Selector(int64_t capacity) : window_(capacity) {}

  void start(const Key* keys, int64_t count) {
    keys_ = keys;
    count_ = count;
    size_ = 0;
  }

  Found at(int64_t rank) {
    if (rank < first_ || rank >= first_ + size_) narrow_to(rank);
    Key* found = window_ + (rank - first_);
    return {*found, found - std::lower_bound(+window_, found, *found)};
  }

 private:
  static constexpr int64_t kSortable = 128;
  /// Keys that fool the samples so often are sorted instead.
  static constexpr int kMostRounds = 24;
  static constexpr Key kLowest = std::numeric_limits<Key>::lowest();
  static constexpr Key kHighest = std::numeric_limits<Key>::max();

  /// Two samples that most likely enclose the rank; or else one near it.
  Interval<Key> bracket(const Key* keys, int64_t rank, bool wide) const {
    const int64_t count = size_ < 2048 ? 32 : size_ < 65536 ? 128 : 1024;
    const int64_t reach = wide ? std::lround(std::sqrt(count) * 0.8) : 0;
    const Buffer<Key> samples(count);
    for (int64_t i = 0; i < count; ++i) samples[i] = keys[(2 * i + 1) * size_ / (2 * count)];
    sort_keys<Key>(samples, count);
    const int64_t middle = rank * count / size_;
    return {middle < reach ? kLowest : samples[middle - reach],
            middle + reach >= count ? kHighest : samples[middle + reach]};
  }

  void narrow_to(int64_t rank) {
    const Key* keys = keys_;
    first_ = 0;
    size_ = count_;
    bool wide = true;
    for (int round = 0; size_ > kSortable && round < kMostRounds; ++round) {
      Interval<Key> kept = bracket(keys, rank - first_, wide);
      const auto [below, through] = loops_.ranks(keys, size_, kept);
      if (rank - first_ < below) {
        kept = {kLowest, kept.low - 1};
      } else if (rank - first_ >= through) {
        kept = {kept.high + 1, kHighest};
        first_ += through;
      } else {
        first_ += below;
      }
      wide = through - below < size_;
      size_ = loops_.keep(window_, keys, size_, kept);
      keys = window_;
      if (kept.low == kept.high) return;
    }
    if (keys != window_) std::copy_n(keys, size_, +window_);
    sort_keys<Key>(window_, size_);
  }

  const KeyLoops<Key>& loops_ = key_loops<Key>();
  const Key* keys_ = nullptr;
  int64_t count_ = 0;
  /// In order, the `size_` keys from rank `first_` on. Equal keys are all inside or all outside.
  Buffer<Key> window_;
  int64_t first_ = 0;
  int64_t size_ = 0;
};

/// Calls `body.template operator()<Key>(begin, end)` on ranges of the first input's rows.
template <class Body>
bool over_rows(const RoutinePlan& plan, int64_t cost, const Body& body) {
  const Array& x = *plan.inputs[0];
  if (!fits_keys(x.shape[1])) return false;
  parallel_for(x.shape[0], x.shape.product() * cost, [&](int64_t begin, int64_t end) {
    visit_key(x.dtype, [&]<class Key>() { body.template operator()<Key>(begin, end); });
  });
  return true;
}

template <class T>
T* row_of(const Array* matrix, int64_t row) {
  return matrix->address().as<T>() + row * matrix->shape[1];
}

/// Keys do not tell the zeros apart, nor the NaNs, so those are copied from the source, in order.
template <class Float>
void restore_zeros_and_nans(Float* sorted, const Float* source, int64_t length, bool descending) {
  const auto restore = [&](auto is_before, auto is_alike) {
    Float* run = std::partition_point(sorted, sorted + length, is_before);
    if (run < sorted + length && is_alike(*run)) {
      std::copy_if(source, source + length, run, is_alike);
    }
  };
  restore([&](Float x) { return descending ? !(x <= 0) : x < 0; }, [](Float x) { return x == 0; });
  restore([&](Float x) { return !descending && x == x; }, [](Float x) { return x != x; });
}

bool sorted_values(const RoutinePlan& plan) {
  const Array* x = plan.inputs[0];
  const int64_t length = x->shape[1];
  const bool descending = plan.settings<routine::SortedValues>().descending;
  return over_rows(plan, 16, [&]<class Key>(int64_t begin, int64_t end) {
    using Float = std::conditional_t<sizeof(Key) == 4, float, double>;
    const KeyLoops<Key>& loops = key_loops<Key>();
    const bool floating = is_floating(x->dtype);
    const int64_t batch = rows_per_batch(length);
    // A masked store would hold up the loads of the next row, if they were from the same place.
    const bool is_few = length <= loops.few;
    const Buffer<Key> unsorted(is_few ? batch * length : 0);
    for (int64_t first = begin; first < end; first += batch) {
      const int64_t rows = std::min(batch, end - first);
      Key* sorted = row_of<Key>(plan.results[0], first);
      Key* keys = is_few ? unsorted : sorted;
      loops.make(keys, row_of<Key>(x, first), rows * length, floating, descending);
      const auto holds = [&](Key key) {
        const Key oriented = descending ? ~key : key;
        const auto [below, through] = loops.ranks(keys, rows * length, {oriented, oriented});
        return below < through;
      };
      const bool loses = floating && (holds(0) || holds(std::numeric_limits<Key>::max()));
      if (is_few) loops.sort_few(sorted, keys, rows, length);
      for (int64_t row = 0; !is_few && row < rows; ++row) {
        sort_keys(keys + row * length, length, x->shape[0] == 1);
      }
      loops.unmake(sorted, rows * length, floating, descending);
      for (int64_t row = first; loses && row < first + rows; ++row) {
        restore_zeros_and_nans(row_of<Float>(plan.results[0], row), row_of<Float>(x, row), length,
                               descending);
      }
    }
  });
}

/// Short rows are simply sorted. Calls `take(row, positions)` with the order of each.
template <class Key, class Take>
void each_order(const Array* x, int64_t begin, int64_t end, bool descending, const Take& take) {
  const int64_t length = x->shape[1];
  const int64_t batch = rows_per_batch(length);
  const Buffer<int64_t> orders(batch * length);
  for (int64_t first = begin; first < end; first += batch) {
    const int64_t rows = std::min(batch, end - first);
    order_rows<Key>(orders, row_of<Key>(x, first), rows, length, is_floating(x->dtype), descending,
                    x->shape[0] == 1);
    for (int64_t row = 0; row < rows; ++row) take(first + row, orders + row * length);
  }
}

// The k-th least among the least keys of some columns is a bound that the first k keys all meet,
// and with twice as many columns, few others do.
bool top_k(const RoutinePlan& plan) {
  const Array* x = plan.inputs[0];
  const int64_t length = x->shape[1];
  const int64_t k = plan.results[0]->shape[1];
  const int64_t columns = std::max<int64_t>(round_up(2 * k, 16), length < 512 ? 16 : 32);
  const bool filters = length >= 3 * columns;
  const bool descending = plan.settings<routine::TopK>().descending;
  return over_rows(plan, filters ? 4 : 16, [&]<class Key>(int64_t begin, int64_t end) {
    const auto take = [&](int64_t row, const int64_t* order) {
      const Key* elements = row_of<Key>(x, row);
      Key* values = row_of<Key>(plan.results[0], row);
      auto* positions = row_of<int64_t>(plan.results[1], row);
      for (int64_t i = 0; i < k; ++i) values[i] = elements[positions[i] = order[i]];
    };
    if (!filters) return each_order<Key>(x, begin, end, descending, take);
    const KeyLoops<Key>& loops = key_loops<Key>();
    const Buffer<Key> keys(length);
    const Buffer<Key> candidates(length);
    const Buffer<int64_t> order(length);
    const Buffer<Key> least(columns);
    for (int64_t row = begin; row < end; ++row) {
      loops.make(keys, row_of<Key>(x, row), length, is_floating(x->dtype), descending);
      loops.least_of_columns(least, keys, length, columns);
      sort_keys<Key>(least, columns);
      const int64_t count =
          loops.find(candidates, keys, length, {std::numeric_limits<Key>::lowest(), least[k - 1]});
      for (int64_t i = 0; i < count; ++i) keys[i] = keys[candidates[i]];
      if (count <= kShortKeyRow) {
        loops.order_short(order, keys, 1, count);
      } else {
        sort_positions<Key>(order, keys, count);
      }
      for (int64_t i = 0; i < k; ++i) order[i] = candidates[order[i]];
      take(row, order);
    }
  });
}

bool order_statistics(const RoutinePlan& plan) {
  constexpr int64_t kMostRanks = 8;
  const Array* x = plan.inputs[0];
  const int64_t length = x->shape[1];
  const int64_t wanted = plan.results[0]->shape[1];
  if (wanted > kMostRanks) return false;
  return over_rows(plan, 8, [&]<class Key>(int64_t begin, int64_t end) {
    if (length <= kShortKeyRow) {
      return each_order<Key>(x, begin, end, /*descending=*/false,
                             [&](int64_t row, const int64_t* order) {
                               const auto* ranks = row_of<int64_t>(plan.inputs[1], row);
                               for (int64_t i = 0; i < wanted; ++i) {
                                 row_of<int64_t>(plan.results[0], row)[i] = order[ranks[i]];
                               }
                             });
    }
    const KeyLoops<Key>& loops = key_loops<Key>();
    const Buffer<Key> keys(length);
    const Buffer<Key> matches(length);
    Selector<Key> selector(length);
    for (int64_t row = begin; row < end; ++row) {
      loops.make(keys, row_of<Key>(x, row), length, is_floating(x->dtype), /*reversed=*/false);
      selector.start(keys, length);
      for (int64_t i = 0; i < wanted; ++i) {
        const auto [key, repeats] = selector.at(row_of<int64_t>(plan.inputs[1], row)[i]);
        loops.find(matches, keys, length, {key, key});
        row_of<int64_t>(plan.results[0], row)[i] = matches[repeats];
      }
    }
  });
}

const Offer kSortedValues(typeid(routine::SortedValues), sorted_values);
const Offer kTopK(typeid(routine::TopK), top_k);
const Offer kOrderStatistics(typeid(routine::OrderStatistics), order_statistics);

}  // namespace
}  // namespace naught::cpu
