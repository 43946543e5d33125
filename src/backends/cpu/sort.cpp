#include "backends/cpu/sort.h"

#include <hwy/contrib/sort/vqsort.h>
#include <hwy/detect_targets.h>

#include <algorithm>
#include <numeric>

#include "backends/cpu/backend.h"
#include "backends/cpu/buffer.h"
#include "backends/cpu/simd/loops.h"
#include "backends/cpu/threads.h"
#include "base/shapes.h"
#include "naught/cpu.h"

namespace naught::cpu {
namespace {

constexpr int64_t kCost = 32;

/// Each thread takes the keys between two pivots, and sorts them.
template <class Key>
void sort_in_parts(Key* keys, int64_t count, int64_t parts) {
  constexpr int64_t kSamples = 1024;
  const KeyLoops<Key>& loops = key_loops<Key>();
  const Buffer<Key> samples(kSamples);
  for (int64_t i = 0; i < kSamples; ++i) samples[i] = keys[i * count / kSamples];
  sort_keys<Key>(samples, kSamples);
  const Buffer<Key> unsorted(count);
  parallel_for(count, count, [&](int64_t begin, int64_t end) {
    std::copy(keys + begin, keys + end, unsorted + begin);
  });
  parallel_for(parts, count * kCost, [&](int64_t begin, int64_t end) {
    Interval<Key> own{std::numeric_limits<Key>::lowest(), std::numeric_limits<Key>::max()};
    if (end < parts) own.high = samples[end * kSamples / parts];
    if (begin > 0) {
      const Key taken = samples[begin * kSamples / parts];
      if (taken == own.high) return;
      own.low = taken + 1;
    }
    const auto [first, last] = loops.ranks(unsorted, count, own);
    const Buffer<Key> part(last - first);
    loops.keep(part, unsorted, count, own);
    sort_keys<Key>(part, last - first);
    std::copy_n(+part, last - first, keys + first);
  });
}

/// Finishes sorting positions whose keys agree in their leading bits.
template <class Key>
void sort_run(int64_t* positions, int64_t count, const Key* keys) {
  constexpr int64_t kShortRun = 16;
  if (count <= kShortRun) {
    for (int64_t i = 1; i < count; ++i) {
      for (int64_t* at = positions + i; at > positions && keys[at[0]] < keys[at[-1]]; --at) {
        std::swap(at[0], at[-1]);
      }
    }
    return;
  }
  const Buffer<Key> own(count);
  const Buffer<int64_t> order(count);
  for (int64_t i = 0; i < count; ++i) own[i] = keys[positions[i]];
  sort_positions<Key>(order, own, count);
  for (int64_t i = 0; i < count; ++i) order[i] = positions[order[i]];
  std::copy_n(+order, count, positions);
}

/// Sorts entries that hold the leading bits of a key's distance from the lowest, then its position.
template <class Entry, class Key>
void sort_entries(int64_t* positions, const Key* keys, int64_t count, Key lowest, int key_bits,
                  bool alone) {
  using Bits = std::make_unsigned_t<Entry>;
  constexpr int kWidth = 8 * sizeof(Entry);
  const int position_bits = std::bit_width<uint64_t>(count - 1);
  const int dropped = std::max(key_bits + position_bits - kWidth, 0);
  const Buffer<Entry> entries(count);
  Bits position = Bits{1} << (kWidth - 1);  // The top bit makes the signed order the unsigned one.
  for (int64_t i = 0; i < count; ++i) {
    const auto lead = static_cast<Bits>(std::make_unsigned_t<Key>(keys[i] - lowest) >> dropped);
    entries[i] = lead << position_bits ^ position++;
  }
  sort_keys<Entry>(entries, count, alone);
  const Bits mask = (Bits{1} << position_bits) - 1;
  for (int64_t i = 0; i < count; ++i) positions[i] = entries[i] & mask;

  const auto same_lead = [mask](Bits a, Bits b) { return (a ^ b) <= mask; };
  const Entry* end = entries + count;
  for (const Entry* run = entries;
       dropped > 0 && (run = std::adjacent_find(run, end, same_lead)) != end;) {
    const Entry* next =
        std::find_if_not(run, end, [&](Bits entry) { return same_lead(entry, *run); });
    sort_run(positions + (run - entries), next - run, keys);
    run = next;
  }
}

}  // namespace

template <class Key>
void sort_keys(Key* keys, int64_t count, bool alone) {
  constexpr int64_t kLeastPart = 1 << 14;
  constexpr int64_t kMostParts = 16;  // Each reads all the keys.
  const KeyLoops<Key>& loops = key_loops<Key>();
  // Highway's sort starts with a system call, for its random numbers.
  if (count <= loops.few) return loops.sort_few(keys, keys, 1, count);
  const int64_t parts = std::min({int64_t{get_num_threads()}, count / kLeastPart, kMostParts});
  if (alone && parts > 1 && fits_keys(count)) return sort_in_parts(keys, count, parts);
  // Without vectors it is a heap sort.
  if ((simd_target_id() & (HWY_SCALAR | HWY_EMU128)) != 0) return std::sort(keys, keys + count);
  hwy::Sorter()(keys, count, hwy::SortAscending());
}

template <class Key>
void sort_positions(int64_t* positions, const Key* keys, int64_t count, bool alone) {
  // Up to this many positions leave a narrow entry enough of the key that few leads are equal.
  constexpr int64_t kNarrowCount = sizeof(Key) == 4 ? 2048 : 256;
  const auto [low, high] = key_loops<Key>().extent(keys, count);
  if (low == high) return std::iota(positions, positions + count, 0);
  const int key_bits = std::bit_width<std::make_unsigned_t<Key>>(high - low);
  const bool narrow = count <= kNarrowCount || key_bits + std::bit_width<uint64_t>(count - 1) <= 32;
  (narrow ? sort_entries<int32_t, Key> : sort_entries<int64_t, Key>)(positions, keys, count, low,
                                                                     key_bits, alone);
}

template <class Key>
void order_rows(int64_t* positions, const Key* elements, int64_t rows, int64_t length,
                bool floating, bool descending, bool alone) {
  const KeyLoops<Key>& loops = key_loops<Key>();
  const bool is_short = length <= kShortKeyRow;
  const int64_t batch = is_short ? rows_per_batch(length) : 1;
  const Buffer<Key> keys(batch * length);
  for (int64_t row = 0; row < rows; row += batch) {
    const int64_t count = std::min(batch, rows - row);
    loops.make(keys, elements + row * length, count * length, floating, descending);
    if (is_short) {
      loops.order_short(positions + row * length, keys, count, length);
    } else {
      sort_positions<Key>(positions + row * length, keys, length, alone);
    }
  }
}

template void order_rows(int64_t*, const int32_t*, int64_t, int64_t, bool, bool, bool);
template void order_rows(int64_t*, const int64_t*, int64_t, int64_t, bool, bool, bool);
template void sort_keys(int32_t*, int64_t, bool);
template void sort_keys(int64_t*, int64_t, bool);
template void sort_positions(int64_t*, const int32_t*, int64_t, bool);
template void sort_positions(int64_t*, const int64_t*, int64_t, bool);

void sort(const SortPlan& plan) {
  parallel_for(plan.rows, plan.rows * plan.length * kCost, [&](int64_t begin, int64_t end) {
    visit_key(plan.dtype, [&]<class Key>() {
      const int64_t first = begin * plan.length;
      order_rows(plan.positions.as<int64_t>() + first, plan.keys.as<Key>() + first, end - begin,
                 plan.length, is_floating(plan.dtype), plan.descending, plan.rows == 1);
    });
  });
}

}  // namespace naught::cpu
