// Included once for each SIMD target, by Highway's toggling guard.
#if defined(NAUGHT_WINOGRAD_TRANSFORMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NAUGHT_WINOGRAD_TRANSFORMS_INL_H
#undef NAUGHT_WINOGRAD_TRANSFORMS_INL_H
#else
#define NAUGHT_WINOGRAD_TRANSFORMS_INL_H
#endif

#include "backends/cpu/routines/convolution/channel_vectors-inl.h"

// The fixed linear maps of Winograd's F(4x4, 3x3), on vectors of channels.

HWY_BEFORE_NAMESPACE();
namespace naught::cpu::HWY_NAMESPACE::channel_vectors {

// Polynomials are multiplied at 0, a, -a, b, -b and infinity. These points lose a fraction of the
// digits that the usual 1 and 2 do, at the same cost.
inline constexpr float kA = 0.625F;
inline constexpr float kB = 1.5F;
inline constexpr float kA2 = kA * kA;
inline constexpr float kB2 = kB * kB;
// The scales of Lagrange's basis at 0, a and b.
inline constexpr float kAt0 = 1 / (kA2 * kB2);
inline constexpr float kAtA = 1 / (2 * kA2 * (kA2 - kB2));
inline constexpr float kAtB = 1 / (2 * kB2 * (kB2 - kA2));

HWY_INLINE Vector times(float factor, Vector x) { return hn::Mul(hn::Set(Tag(), factor), x); }
HWY_INLINE Vector plus(Vector base, float factor, Vector x) {
  return hn::MulAdd(hn::Set(Tag(), factor), x, base);
}

HWY_INLINE Line<6> from_input(const Line<6>& d) {
  const Vector even_a = plus(d[4], -kB2, d[2]);
  const Vector odd_a = plus(d[3], -kB2, d[1]);
  const Vector even_b = plus(d[4], -kA2, d[2]);
  const Vector odd_b = plus(d[3], -kA2, d[1]);
  return {plus(plus(d[4], -kA2 - kB2, d[2]), kA2 * kB2, d[0]),
          plus(even_a, kA, odd_a),
          plus(even_a, -kA, odd_a),
          plus(even_b, kB, odd_b),
          plus(even_b, -kB, odd_b),
          plus(plus(d[5], -kA2 - kB2, d[3]), kA2 * kB2, d[1])};
}

HWY_INLINE Line<6> from_weight(const Line<3>& g) {
  const Vector even_a = plus(g[0], kA2, g[2]);
  const Vector even_b = plus(g[0], kB2, g[2]);
  return {g[0],
          plus(even_a, kA, g[1]),
          plus(even_a, -kA, g[1]),
          plus(even_b, kB, g[1]),
          plus(even_b, -kB, g[1]),
          g[2]};
}

/// The transpose of `from_weight`.
HWY_INLINE Line<3> to_weight(const Line<6>& u) {
  const Vector even_a = u[1] + u[2];
  const Vector even_b = u[3] + u[4];
  return {u[0] + even_a + even_b, plus(times(kA, u[1] - u[2]), kB, u[3] - u[4]),
          plus(plus(u[5], kA2, even_a), kB2, even_b)};
}

HWY_INLINE Line<4> to_output(const Line<6>& m) {
  const Vector even_a = m[1] + m[2];
  const Vector odd_a = m[1] - m[2];
  const Vector even_b = m[3] + m[4];
  const Vector odd_b = m[3] - m[4];
  return {plus(plus(times(kAt0, m[0]), kAtA, even_a), kAtB, even_b),
          plus(times(kA * kAtA, odd_a), kB * kAtB, odd_b),
          plus(times(kA2 * kAtA, even_a), kB2 * kAtB, even_b),
          plus(plus(m[5], kA * kA2 * kAtA, odd_a), kB * kB2 * kAtB, odd_b)};
}

/// The transpose of `to_output`.
HWY_INLINE Line<6> from_output(const Line<4>& y) {
  const Vector even_a = times(kAtA, plus(y[0], kA2, y[2]));
  const Vector odd_a = plus(y[1], kA2, y[3]);
  const Vector even_b = times(kAtB, plus(y[0], kB2, y[2]));
  const Vector odd_b = plus(y[1], kB2, y[3]);
  return {times(kAt0, y[0]),
          plus(even_a, kA * kAtA, odd_a),
          plus(even_a, -kA * kAtA, odd_a),
          plus(even_b, kB * kAtB, odd_b),
          plus(even_b, -kB * kAtB, odd_b),
          y[3]};
}

/// A square of aligned vectors, with its strides in floats.
struct Square {
  float* start;
  int64_t row;
  int64_t column;
};

/// Maps the columns of a square, and then the rows.
template <size_t kFrom, size_t kTo, Line<kTo> (*kMap)(const Line<kFrom>&)>
HWY_INLINE void transform(Square from, Square to) {
  std::array<Line<kFrom>, kTo> rows;
#pragma GCC unroll 6
  for (size_t j = 0; j < kFrom; ++j) {
    Line<kFrom> column;
#pragma GCC unroll 6
    for (size_t i = 0; i < kFrom; ++i) {
      column[i] = hn::Load(Tag(), from.start + i * from.row + j * from.column);
    }
    const Line<kTo> mapped = kMap(column);
#pragma GCC unroll 6
    for (size_t i = 0; i < kTo; ++i) rows[i][j] = mapped[i];
  }
#pragma GCC unroll 6
  for (size_t i = 0; i < kTo; ++i) {
    const Line<kTo> mapped = kMap(rows[i]);
#pragma GCC unroll 6
    for (size_t j = 0; j < kTo; ++j) {
      hn::Store(mapped[j], Tag(), to.start + i * to.row + j * to.column);
    }
  }
}

}  // namespace naught::cpu::HWY_NAMESPACE::channel_vectors
HWY_AFTER_NAMESPACE();

#endif
