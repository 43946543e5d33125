// Included once for each SIMD target, by Highway's toggling guard.
#if defined(NAUGHT_ROUTINES_PANEL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NAUGHT_ROUTINES_PANEL_INL_H
#undef NAUGHT_ROUTINES_PANEL_INL_H
#else
#define NAUGHT_ROUTINES_PANEL_INL_H
#endif

#include "backends/cpu/simd/pack-inl.h"

// Kernels that read images at scattered points first put several channels of each pixel side by
// side. A point then costs one load for all of them, where it would cost a gather for each.

HWY_BEFORE_NAMESPACE();
namespace naught::cpu::HWY_NAMESPACE {

/// A contiguous [items, channels, ...] array, whose channels are taken `kLanes` at a time.
template <class T, int kLanes>
struct Blocks {
  explicit Blocks(const Array& array)
      : data(array.address().as<T>()),
        channels(array.shape[1]),
        length(array.shape.slice(2, array.shape.rank()).product()) {}

  int64_t count() const { return ceil_div(channels, kLanes); }

  Rows<T> rows(int64_t item, int64_t block) const { return rows(item, block, 0, length); }
  /// `size` elements of each channel, from `first`.
  Rows<T> rows(int64_t item, int64_t block, int64_t first, int64_t size) const {
    const int64_t channel = block * kLanes;
    return {data + (item * channels + channel) * length + first,
            std::min<int64_t>(kLanes, channels - channel), size, length};
  }

  T* data;
  int64_t channels;
  int64_t length;
};

/// One block of an image, with a pack for each pixel. The pixel -1 is the outside, and reads as 0.
template <class T, int kLanes>
class ChannelPanel {
 public:
  using P = Pack<T, kLanes>;

  explicit ChannelPanel(Rows<T> rows)
      : packs_(kLanes > 1 ? rows.length + 1 : 1), channel_(rows.data) {
    packs_[0] = P{};
    if constexpr (kLanes > 1) pack_rows(&packs_[1], rows);
  }

  P operator[](int64_t pixel) const {
    // One channel is read where it lies.
    if constexpr (kLanes == 1) {
      return *(pixel < 0 ? packs_.data() : reinterpret_cast<const P*>(channel_) + pixel);
    }
    return packs_[pixel + 1];
  }

 private:
  Buffer<P> packs_;
  const T* channel_;
};

/// Sets `rows` to the sums that `add(pixels)` makes in a panel of zeros, which has a pixel -1 too.
template <int kLanes, class T, class Add>
void sum_into(Rows<T> rows, const Add& add) {
  const Buffer<Pack<T, kLanes>> packs(rows.length + 1);
  std::memset(packs.data(), 0, (rows.length + 1) * kLanes * sizeof(T));
  add(&packs[1]);
  unpack_rows(rows, &packs[1]);
}

/// Runs `Kernel<T, kLanes>` on images x, of which it touches about `touched` pixels in each
/// channel. For few, or for one channel, packing would cost more than it saves.
template <template <class, int> class Kernel>
bool run_in_blocks(const RoutinePlan& plan, const Array& x, int64_t touched) {
  const int64_t channels = x.shape[1];
  const bool packs = channels > 1 && 4 * touched >= x.shape.product() / channels;
  const auto run = [&]<class T>() {
    if (!packs) return Kernel<T, 1>(plan).run();
    if (channels <= 4) return Kernel<T, std::min(4, kWidest<T>)>(plan).run();
    return Kernel<T, kWidest<T>>(plan).run();
  };
  x.dtype == DType::float32 ? run.template operator()<float>() : run.template operator()<double>();
  return true;
}

}  // namespace naught::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
