#include "backends/cpu/simd/keys.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/keys.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/each-inl.h"

HWY_BEFORE_NAMESPACE();
namespace naught::cpu::HWY_NAMESPACE {

template <class Key>
struct Keys {
  using Float = std::conditional_t<sizeof(Key) == 4, float, double>;
  using Tag = hn::ScalableTag<Key>;
  using Vector = hn::Vec<Tag>;
  static constexpr Tag d{};
  static constexpr int64_t kLanes = hn::MaxLanes(d);
  static constexpr int64_t kFew = 128 * kLanes;
  static constexpr Key kHighest = std::numeric_limits<Key>::max();

  /// The bits of negative floats count the wrong way. This is its own inverse.
  static HWY_INLINE Key mirrored(Key bits) { return bits < 0 ? bits ^ kHighest : bits; }

  static void make(Key* keys, const void* elements, int64_t count, bool floating, bool reversed) {
    const Key flip = reversed ? -1 : 0;
    const auto* bits = static_cast<const Key*>(elements);
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) {
      const Float x = __builtin_bit_cast(Float, bits[i]);
      const Key key = x == x ? mirrored(__builtin_bit_cast(Key, x + Float{0})) : kHighest;
      keys[i] = (floating ? key : bits[i]) ^ flip;
    }
  }

  static void unmake(Key* keys, int64_t count, bool floating, bool reversed) {
    const Key flip = reversed ? -1 : 0;
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) {
      keys[i] = floating ? mirrored(keys[i] ^ flip) : keys[i] ^ flip;
    }
  }

  static Interval<Key> extent(const Key* keys, int64_t count) {
    Key low = keys[0];
    Key high = keys[0];
    for (int64_t i = 0; i < count; ++i) {
      low = keys[i] < low ? keys[i] : low;
      high = keys[i] > high ? keys[i] : high;
    }
    return {low, high};
  }

  static void least_of_columns(Key* least, const Key* keys, int64_t count, int64_t width) {
    for (int64_t column = 0; column < width; column += kLanes) {
      hn::StoreU(hn::LoadU(d, keys + column), d, least + column);
    }
    for (int64_t start = width; start + width <= count; start += width) {
      for (int64_t column = 0; column < width; column += kLanes) {
        hn::StoreU(hn::Min(hn::LoadU(d, least + column), hn::LoadU(d, keys + start + column)), d,
                   least + column);
      }
    }
  }

  static Interval<int64_t> ranks(const Key* keys, int64_t count, Interval<Key> interval) {
    Key below = 0;
    Key above = 0;
    for (int64_t i = 0; i < count; ++i) {
      below += Key{keys[i] < interval.low};
      above += Key{keys[i] > interval.high};
    }
    return {below, count - above};
  }

  template <bool kPositions>
  static int64_t pack(Key* to, const Key* keys, int64_t count, Interval<Key> interval) {
    const Vector low = hn::Set(d, interval.low);
    const Vector high = hn::Set(d, interval.high);
    Vector positions = hn::Iota(d, 0);
    int64_t kept = 0;
    int64_t i = 0;
    for (; i + kLanes <= count; i += kLanes) {
      const Vector v = hn::LoadU(d, keys + i);
      const auto inside = hn::Not(hn::Or(hn::Lt(v, low), hn::Gt(v, high)));
      hn::StoreU(hn::Compress(kPositions ? positions : v, inside), d, to + kept);
      kept += hn::CountTrue(d, inside);
      positions = hn::Add(positions, hn::Set(d, kLanes));
    }
    for (; i < count; ++i) {
      const Key key = keys[i];
      to[kept] = kPositions ? static_cast<Key>(i) : key;
      kept += int64_t{key >= interval.low} & int64_t{key <= interval.high};
    }
    return kept;
  }

  static void order_short(int64_t* positions, const Key* keys, int64_t rows, int64_t length) {
    const Vector lanes = hn::Iota(d, 0);
    for (int64_t row = 0; row < rows; ++row, keys += length, positions += length) {
      std::array<Key, kShortKeyRow> places;
      for (int64_t start = 0; start < length; start += kLanes) {
        const int64_t end = std::min(start + kLanes, length);
        const Vector own = hn::LoadU(d, keys + start);
        Vector before = hn::Set(d, static_cast<Key>(start));
        Vector others = hn::Zero(d);
        for (int64_t j = 0; j < start; ++j) {
          others = hn::Add(others, hn::VecFromMask(d, hn::Gt(hn::Set(d, keys[j]), own)));
        }
        Vector gaps = lanes;
        for (int64_t j = start; j < end; ++j, gaps = hn::Sub(gaps, hn::Set(d, 1))) {
          const Vector key = hn::Set(d, keys[j]);
          const auto earlier_tie = hn::And(hn::Eq(key, own), hn::Gt(gaps, hn::Zero(d)));
          before = hn::Sub(before, hn::VecFromMask(d, hn::Or(hn::Lt(key, own), earlier_tie)));
        }
        for (int64_t j = end; j < length; ++j) {
          others = hn::Sub(others, hn::VecFromMask(d, hn::Lt(hn::Set(d, keys[j]), own)));
        }
        hn::StoreU(hn::Add(before, others), d, &places[start]);
      }
      for (int64_t i = 0; i < length; ++i) positions[places[i]] = i;
    }
  }

  // A bitonic network in which every exchange puts the lesser key first, so that missing keys at
  // the end can be left out. A merge pairs each key with its mirror image, then at halving
  // distances.

  /// Exchanges lane i with lane i ^ kPartner.
  template <Key kPartner>
  static HWY_INLINE Vector exchange(Vector v, Vector lanes) {
    constexpr auto kSide = static_cast<Key>(std::bit_floor(uint64_t{kPartner}));
    const Vector other =
        hn::TableLookupLanes(v, hn::IndicesFromVec(d, hn::Xor(lanes, hn::Set(d, kPartner))));
    return hn::IfThenElse(hn::TestBit(lanes, hn::Set(d, kSide)), hn::Max(v, other),
                          hn::Min(v, other));
  }

  template <Key kDistance>
  static HWY_INLINE Vector settle(Vector v, Vector lanes) {
    if constexpr (kDistance == 0) {
      return v;
    } else {
      return settle<kDistance / 2>(exchange<kDistance>(v, lanes), lanes);
    }
  }

  template <Key kWidth>
  static HWY_INLINE Vector sort_lanes(Vector v, Vector lanes) {
    if constexpr (kWidth == 1) {
      return v;
    } else {
      return settle<kWidth / 4>(exchange<kWidth - 1>(sort_lanes<kWidth / 2>(v, lanes), lanes),
                                lanes);
    }
  }

  /// One step between whole vectors, for vector i and vector i ^ partner.
  template <bool kMirrors, bool kLast>
  static HWY_INLINE void exchange_vectors(Vector* vectors, int64_t count, int64_t distance,
                                          Vector lanes) {
    for (int64_t upper = distance; upper < count; upper = (upper + 1) | distance) {
      const int64_t lower = upper ^ (kMirrors ? 2 * distance - 1 : distance);
      const Vector a = vectors[lower];
      const Vector b = kMirrors ? hn::Reverse(d, vectors[upper]) : vectors[upper];
      const Vector larger = kMirrors ? hn::Reverse(d, hn::Max(a, b)) : hn::Max(a, b);
      vectors[lower] = settle < kLast ? kLanes / 2 : 0 > (hn::Min(a, b), lanes);
      vectors[upper] = settle < kLast ? kLanes / 2 : 0 > (larger, lanes);
    }
    if (kLast && count % 2 == 1) vectors[count - 1] = settle<kLanes / 2>(vectors[count - 1], lanes);
  }

  /// The first `count` lanes, with the highest key in the others.
  static HWY_INLINE Vector load_part(const Key* keys, int64_t count) {
#if HWY_MEM_OPS_MIGHT_FAULT
    std::array<Key, kLanes> part{};
    std::copy_n(keys, count, part.begin());
    const Vector v = hn::LoadU(d, part.data());
#else
    const Vector v = hn::MaskedLoad(hn::FirstN(d, count), d, keys);
#endif
    return hn::IfThenElse(hn::FirstN(d, count), v, hn::Set(d, kHighest));
  }

  static HWY_INLINE void sort_row(Key* to, const Key* keys, int64_t length, Vector lanes) {
    std::array<Vector, kFew / kLanes> vectors;
    const int64_t whole = length / kLanes;
    const int64_t rest = length % kLanes;
    const int64_t used = ceil_div(length, kLanes);
    for (int64_t i = 0; i < whole; ++i) {
      vectors[i] = sort_lanes<kLanes>(hn::LoadU(d, keys + i * kLanes), lanes);
    }
    if (rest > 0) {
      const Vector last = load_part(keys + whole * kLanes, rest);
      vectors[whole] = rest <= kLanes / 2 ? sort_lanes<(kLanes + 1) / 2>(last, lanes)
                                          : sort_lanes<kLanes>(last, lanes);
    }
    exchange_vectors<true, true>(vectors.data(), used & ~1, 1, lanes);
    for (int64_t half = 2; half < used; half *= 2) {
      exchange_vectors<true, false>(vectors.data(), used, half, lanes);
      for (int64_t distance = half / 2; distance > 1; distance /= 2) {
        exchange_vectors<false, false>(vectors.data(), used, distance, lanes);
      }
      exchange_vectors<false, true>(vectors.data(), used, 1, lanes);
    }
    for (int64_t i = 0; i < whole; ++i) hn::StoreU(vectors[i], d, to + i * kLanes);
    if (rest > 0) {
#if HWY_MEM_OPS_MIGHT_FAULT
      std::copy_n(reinterpret_cast<const Key*>(&vectors[whole]), rest, to + whole * kLanes);
#else
      hn::BlendedStore(vectors[whole], hn::FirstN(d, rest), d, to + whole * kLanes);
#endif
    }
  }

  static void sort_few(Key* to, const Key* keys, int64_t rows, int64_t length) {
    const Vector lanes = hn::Iota(d, 0);
    for (int64_t at = 0; at < rows * length; at += length) {
      sort_row(to + at, keys + at, length, lanes);
    }
  }

  static constexpr KeyLoops<Key> kLoops{make,     unmake,      extent,     least_of_columns,
                                        ranks,    pack<false>, pack<true>, order_short,
                                        sort_few, kFew};
};

const KeyLoops<int32_t>* narrow_loops() { return &Keys<int32_t>::kLoops; }
const KeyLoops<int64_t>* wide_loops() { return &Keys<int64_t>::kLoops; }

}  // namespace naught::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace naught::cpu {

HWY_EXPORT(narrow_loops);
HWY_EXPORT(wide_loops);

template <>
const KeyLoops<int32_t>& key_loops() {
  return *HWY_DYNAMIC_DISPATCH(narrow_loops)();
}
template <>
const KeyLoops<int64_t>& key_loops() {
  return *HWY_DYNAMIC_DISPATCH(wide_loops)();
}

}  // namespace naught::cpu
#endif
