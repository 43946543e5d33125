// Included once for each SIMD target, by Highway's toggling guard.
#if defined(NAUGHT_ROUTINES_BUNDLES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NAUGHT_ROUTINES_BUNDLES_INL_H
#undef NAUGHT_ROUTINES_BUNDLES_INL_H
#else
#define NAUGHT_ROUTINES_BUNDLES_INL_H
#endif

// All that kissfft.hh includes, so that none of it is first read inside a namespace.
#include <complex>
#include <utility>
#include <vector>

#include "backends/cpu/simd/pack-inl.h"

// KISS FFT, made to transform as many signals at once as a vector has lanes.

HWY_BEFORE_NAMESPACE();
namespace naught::cpu::HWY_NAMESPACE {

/// One complex number from each of several signals.
template <class T, int kLanes = kWidest<T>>
struct alignas(kLanes * sizeof(T)) Bundle {
  using Real = T;
  using Part = Pack<T, kLanes>;

  Bundle() = default;
  Bundle(Part re, Part im) : re(re), im(im) {}
  /// The same number in every lane.
  Bundle(T re, T im) : re(re - Part{}), im(im - Part{}) {}

  Part real() const { return re; }
  Part imag() const { return im; }
  Bundle conj() const { return {re, -im}; }
  Bundle times_i() const { return {-im, re}; }

  Bundle operator+(const Bundle& z) const { return {re + z.re, im + z.im}; }
  Bundle operator-(const Bundle& z) const { return {re - z.re, im - z.im}; }
  Bundle operator*(const Bundle& z) const { return {re * z.re - im * z.im, re * z.im + im * z.re}; }
  Bundle operator*(std::complex<T> z) const { return *this * Bundle(z.real(), z.imag()); }
  Bundle operator*(T factor) const { return {re * factor, im * factor}; }
  void operator+=(const Bundle& z) { *this = *this + z; }
  void operator-=(const Bundle& z) { *this = *this - z; }
  void operator*=(Part factor) { *this = {re * factor, im * factor}; }

  Part re;
  Part im;
};

// The library computes with `std::complex`, so it is read where that name means a Bundle.
namespace kiss {
namespace std {  // NOLINT(cert-dcl58-cpp): not the standard's.

using ::std::acos, ::std::conj, ::std::size_t, ::std::swap, ::std::vector;

template <class T>
using complex = Bundle<T>;  // NOLINT(readability-identifier-naming)

/// It asks only for roots of unity.
template <class T>
Bundle<T> exp(const Bundle<T>& z) {
  return {::std::cos(z.im[0]), ::std::sin(z.im[0])};
}

}  // namespace std

#undef KISSFFT_CLASS_HH
#include <kissfft/kissfft.hh>

}  // namespace kiss

/// The lines of a contiguous [outer, length, inner] array whose elements have one or two parts.
/// In packs, the parts of a line follow one another, so that two packs make a Bundle.
template <class T>
struct Lines {
  T* data;
  int64_t length;
  int64_t inner;
  int64_t parts = 2;

  /// Lines from `first` on, at most one for each lane.
  template <class P>
  void read(P* packs, int64_t first, int64_t count) const {
    if (inner == 1) return pack_rows(packs, Rows<T>{start(first), count, length * parts});
    if constexpr (kLanesOf < P >> 1) {
      if (side_by_side<P>(first)) return read_columns(packs, start(first));
    }
    std::fill_n(packs, length * parts, P{});
    each_part(first, count, [&](int64_t at, int64_t lane, T part) { packs[at][lane] = part; });
  }

  template <class P>
  void write(const P* packs, int64_t first, int64_t count) const {
    if (inner == 1) return unpack_rows(Rows<T>{start(first), count, length * parts}, packs);
    if constexpr (kLanesOf < P >> 1) {
      if (side_by_side<P>(first)) return write_columns(packs, start(first));
    }
    each_part(first, count, [&](int64_t at, int64_t lane, T& part) { part = packs[at][lane]; });
  }

 private:
  T* start(int64_t line) const {
    return data + (line / inner * length * inner + line % inner) * parts;
  }

  template <class P>
  bool side_by_side(int64_t first) const {
    return first % inner + kLanesOf<P> <= inner;
  }

  template <class P>
  void read_columns(P* packs, const T* row) const {
    for (int64_t j = 0, count = length; j < count; ++j, row += inner * parts) {
      const auto front = load_pack<P>(row);
      if (parts == 1) {
        packs[j] = front;
        continue;
      }
      const auto back = load_pack<P>(row + kLanesOf<P>);
      packs[2 * j] = unzip<0>(front, back, kEachLane<P>);
      packs[2 * j + 1] = unzip<1>(front, back, kEachLane<P>);
    }
  }

  template <class P>
  void write_columns(const P* packs, T* row) const {
    for (int64_t j = 0, count = length; j < count; ++j, row += inner * parts) {
      if (parts == 1) {
        store_pack(row, packs[j]);
        continue;
      }
      store_pack(row, zip<0>(packs[2 * j], packs[2 * j + 1], kEachLane<P>));
      store_pack(row + kLanesOf<P>, zip<1>(packs[2 * j], packs[2 * j + 1], kEachLane<P>));
    }
  }

  template <class Move>
  void each_part(int64_t first, int64_t count, const Move& move) const {
    const Lines lines = *this;  // A copy that the moves cannot overwrite stays in registers.
    for (int64_t lane = 0; lane < count; ++lane) {
      T* element = start(first + lane);
      for (int64_t j = 0; j < lines.length; ++j, element += lines.inner * lines.parts) {
        move(j * lines.parts, lane, element[0]);
        if (lines.parts == 2) move(j * 2 + 1, lane, element[1]);
      }
    }
  }
};

}  // namespace naught::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
