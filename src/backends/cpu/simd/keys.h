#pragma once

#include <cstdint>

// Elements are ordered as signed integers of their own width, their keys: NaN has the highest, and
// both zeros have the same. Reversing the order inverts the bits.

namespace naught::cpu {

inline constexpr int64_t kShortKeyRow = 64;

/// Both ends are included.
template <class Key>
struct Interval {
  Key low;
  Key high;
};

template <class Key>
struct KeyLoops {
  /// Of floating or else integer elements.
  void (*make)(Key* keys, const void* elements, int64_t count, bool floating, bool reversed);
  /// Turns keys back into elements, in place.
  void (*unmake)(Key* keys, int64_t count, bool floating, bool reversed);
  Interval<Key> (*extent)(const Key* keys, int64_t count);
  /// Lays the keys out in whole rows of `width`, a multiple of 16, and finds each column's least.
  void (*least_of_columns)(Key* least, const Key* keys, int64_t count, int64_t width);
  /// How many keys lie below the interval, and how many not above it.
  Interval<int64_t> (*ranks)(const Key* keys, int64_t count, Interval<Key> interval);
  /// Pack the keys in the interval, or their positions, and return how many there are. They write
  /// up to a vector more, and `to` may be `keys`.
  int64_t (*keep)(Key* to, const Key* keys, int64_t count, Interval<Key> interval);
  int64_t (*find)(Key* to, const Key* keys, int64_t count, Interval<Key> interval);
  /// Writes the positions that sort each short row, by counting the keys that come before each key.
  /// It reads up to a vector more.
  void (*order_short)(int64_t* positions, const Key* keys, int64_t rows, int64_t length);
  /// Sorts rows of at most `few` keys.
  void (*sort_few)(Key* to, const Key* keys, int64_t rows, int64_t length);
  int64_t few;
};

/// Those of the current SIMD target.
template <class Key>
const KeyLoops<Key>& key_loops();
template <>
const KeyLoops<int32_t>& key_loops();
template <>
const KeyLoops<int64_t>& key_loops();

}  // namespace naught::cpu
