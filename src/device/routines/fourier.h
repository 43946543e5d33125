#pragma once

#include <cstdint>

namespace naught::routine {

/// x -> its discrete Fourier transform along one axis, in single or double precision.
/// A real signal's spectrum is given by its first `length / 2 + 1` bins.
struct Fourier {
  enum Kind : uint8_t { kComplex, kRealToHalf, kHalfToReal };

  Kind kind;
  int axis;
  /// Of the signal.
  int64_t length;
  /// The exponent is positive.
  bool inverse;
  double scale = 1;
  /// A further factor on the bins whose mirror images are left out. With 2, kHalfToReal counts
  /// those too. With equal factors, the two real kinds are each other's adjoints.
  double mirrored_weight = 1;
};

}  // namespace naught::routine
