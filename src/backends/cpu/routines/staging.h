#pragma once

#include "backends/cpu/simd/loops.h"
#include "backends/cpu/threads.h"
#include "base/element.h"
#include "device/array.h"

// Kernels on rows compute in float32. These stand between them and arrays that are narrower, or
// too large for the caches, a band of rows at a time.

namespace naught::cpu {

inline bool computes_in_float32(const Array& array) {
  return computed_as(array.dtype) == DType::float32;
}

/// The elements of a float32 array, or null for one that was left out.
inline float* floats_in(const Array* array) {
  return array != nullptr ? array->address().as<float>() : nullptr;
}

/// A few whole rows, which fit the L1 cache if one does.
struct Band {
  static constexpr int64_t kMaxRows = 32;
  /// How many elements ahead of a loop to prefetch.
  static constexpr int64_t kLookAhead = 512;

  static int64_t height_for(int64_t width) {
    return std::clamp<int64_t>(2048 / width, 1, kMaxRows);
  }
  int64_t start() const { return first_row * width; }
  int64_t size() const { return rows * width; }

  int64_t first_row;
  int64_t rows;
  int64_t width;
};

/// Calls `body(band)` on bands that cover the rows in [begin, end).
template <class Body>
void over_bands(int64_t begin, int64_t end, int64_t width, const Body& body) {
  const int64_t height = Band::height_for(width);
  for (int64_t row = begin; row < end; row += height) {
    body(Band{row, std::min(height, end - row), width});
  }
}

/// The same for all the rows, on the team. `passes` is the cost of an element.
template <class Body>
void over_bands_in_parallel(int64_t rows, int64_t width, int64_t passes, const Body& body) {
  constexpr int64_t kRowCost = 32;
  parallel_for(rows, rows * (width + kRowCost) * passes, [&](int64_t begin, int64_t end) {
    over_bands(begin, end, width, body);
    finish_streaming();
  });
}

/// A band's elements, valid until this thread reads another into the same `slot`, 0 or 1.
const float* read_band(const Array& array, const Band& band, int slot = 0);

/// Room for a band's results, which are in the array once this is gone and `finish_streaming` has
/// been called.
class BandWriter {
 public:
  BandWriter(const Array& array, const Band& band);
  BandWriter(const BandWriter&) = delete;
  BandWriter& operator=(const BandWriter&) = delete;
  ~BandWriter();

  float* row(int64_t index) const { return room_ + index * band_.width; }

 private:
  const Array& array_;
  Band band_;
  float* room_;
};

}  // namespace naught::cpu
