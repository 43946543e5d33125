// Included once for each SIMD target, by Highway's toggling guard.
#if defined(NAUGHT_CHANNEL_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NAUGHT_CHANNEL_VECTORS_INL_H
#undef NAUGHT_CHANNEL_VECTORS_INL_H
#else
#define NAUGHT_CHANNEL_VECTORS_INL_H
#endif

#include "backends/cpu/routines/convolution/call.h"
#include "backends/cpu/simd/partial-inl.h"
#include "backends/cpu/simd/square.h"

// Vectors that hold one pixel or one tap of several channels, and the way into them and back.

HWY_BEFORE_NAMESPACE();
namespace naught::cpu::HWY_NAMESPACE::channel_vectors {

using Tag = hn::ScalableTag<float>;
using Vector = hn::Vec<Tag>;
inline constexpr int64_t kLanes = hn::MaxLanes(Tag());

template <size_t kSize>
using Line = std::array<Vector, kSize>;

HWY_INLINE void clear(float* vectors, int64_t first, int64_t end) {
  for (int64_t i = first; i < end; ++i) hn::Store(hn::Zero(Tag()), Tag(), vectors + i * kLanes);
}

HWY_INLINE void transpose(Line<kLanes>& rows) {
  Square<float, kLanes> square;
#pragma GCC unroll 16
  for (int64_t l = 0; l < kLanes; ++l) std::memcpy(&square.rows[l], &rows[l], sizeof(Vector));
  square.transpose();
#pragma GCC unroll 16
  for (int64_t l = 0; l < kLanes; ++l) std::memcpy(&rows[l].raw, &square.rows[l], sizeof(Vector));
}

/// Vectors as they lie in a tensor: lane l of vector i is at start[i * step + l * lane_step]. One
/// of the two steps is 1. Lanes from `lanes` on do not exist, and read as 0.
struct Scattered {
  float* start;
  int64_t count;
  int64_t step;
  int64_t lanes;
  int64_t lane_step;

  /// May write up to kLanes vectors past the end.
  void read(float* to) const {
    const Scattered own = *this;  // So that the stores cannot alias it.
    if (lane_step == 1) {
      for (int64_t i = 0; i < own.count; ++i) {
        hn::Store(load_leading(Tag(), own.start + i * own.step, own.lanes), Tag(), to + i * kLanes);
      }
      return;
    }
    for (int64_t i = 0; i < own.count; i += kLanes) {
      Line<kLanes> rows;
#pragma GCC unroll 16
      for (int64_t l = 0; l < kLanes; ++l) {
        rows[l] = l < own.lanes
                      ? load_leading(Tag(), own.start + l * own.lane_step + i, own.count - i)
                      : hn::Zero(Tag());
      }
      transpose(rows);
#pragma GCC unroll 16
      for (int64_t l = 0; l < kLanes; ++l) hn::Store(rows[l], Tag(), to + (i + l) * kLanes);
    }
  }

  /// May read up to kLanes vectors past the end.
  void write(const float* from) const {
    const Scattered own = *this;
    if (lane_step == 1) {
      for (int64_t i = 0; i < own.count; ++i) {
        store_leading(hn::Load(Tag(), from + i * kLanes), Tag(), own.start + i * own.step,
                      own.lanes);
      }
      return;
    }
    for (int64_t i = 0; i < own.count; i += kLanes) {
      Line<kLanes> rows;
#pragma GCC unroll 16
      for (int64_t l = 0; l < kLanes; ++l) rows[l] = hn::Load(Tag(), from + (i + l) * kLanes);
      transpose(rows);
#pragma GCC unroll 16
      for (int64_t l = 0; l < kLanes; ++l) {
        if (l < own.lanes) {
          store_leading(rows[l], Tag(), own.start + l * own.lane_step + i, own.count - i);
        }
      }
    }
  }
};

/// The input or the output of a call.
struct Images {
  Images(const ConvolutionCall& call, routine::Convolution::Side side) : data(call.data[side]) {
    const Shape shape = call.shape_of(side);
    channels = call.format.channels(shape);
    height = shape[call.format.first_axis()];
    width = shape[call.format.first_axis() + 1];
    step = call.format.channels_last ? channels : 1;
    lane_step = call.format.channels_last ? 1 : height * width;
  }

  /// Consecutive pixels, of a vector of channels from `channel` on.
  Scattered pixels(int64_t image, int64_t channel, int64_t first, int64_t count) const {
    return {data + image * channels * height * width + channel * lane_step + first * step, count,
            step, std::max<int64_t>(channels - channel, 0), lane_step};
  }

  float* data;
  int64_t channels;
  int64_t height;
  int64_t width;
  int64_t step;
  int64_t lane_step;
};

/// Zeros if there is none.
HWY_INLINE Vector bias_from(const ConvolutionCall& call, int64_t filter) {
  if (call.bias == nullptr) return hn::Zero(Tag());
  return load_leading(Tag(), call.bias + filter, call.groups * call.filters - filter);
}

}  // namespace naught::cpu::HWY_NAMESPACE::channel_vectors
HWY_AFTER_NAMESPACE();

#endif
