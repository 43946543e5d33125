#include "backends/cpu/routines/offer.h"
#include "backends/cpu/threads.h"
#include "device/routines/detection.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/routines/regions.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/routines/panel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace naught::cpu::HWY_NAMESPACE {
namespace {

/// A bin's average is a weighted sum of rows times one of columns. These are the weights along one
/// axis, for every bin of every box.
template <class T>
class BinWeights {
 public:
  struct Tap {
    int64_t offset;
    T weight;
  };

  /// `k` is 0 for x and 1 for y.
  BinWeights(const RoutinePlan& plan, const Array& x, const Array& bins, int k)
      : size_(x.shape[3 - k]), stride_(k == 0 ? 1 : x.shape[3]), bins_(bins.shape[3 - k]) {
    const T* starts = plan.inputs[2]->address().as<T>() + k;
    const T* bin_sizes = plan.inputs[3]->address().as<T>() + k;
    const int64_t* counts = plan.inputs[4]->address().as<int64_t>() + k;
    firsts_.reserve(bins.shape[0] * bins_ + 1);
    taps_.reserve(bins.shape[0] * bins_ * 4);
    firsts_.push_back(0);
    for (int64_t pair = 0; pair < 2 * bins.shape[0]; pair += 2) {
      const auto count = static_cast<T>(counts[pair]);
      for (int64_t bin = 0; bin < bins_; ++bin) {
        for (int64_t rank = 0; rank < counts[pair]; ++rank) {
          const T within = (static_cast<T>(rank) + T{0.5}) / count;
          add_sample(starts[pair] + bin_sizes[pair] * (static_cast<T>(bin) + within), 1 / count);
        }
        firsts_.push_back(std::ssize(taps_));
      }
    }
  }

  int64_t bins() const { return bins_; }
  std::span<const Tap> of(int64_t box, int64_t bin) const {
    const int64_t* first = &firsts_[box * bins_ + bin];
    return {taps_.data() + first[0], taps_.data() + first[1]};
  }

 private:
  void add_sample(T at, T weight) {
    if (!(at >= -1 && at <= static_cast<T>(size_))) return;
    const auto low = std::clamp<int64_t>(static_cast<int64_t>(at), 0, size_ - 1);
    const T share = at > 0 && low + 1 < size_ ? at - static_cast<T>(low) : 0;
    add_tap(low, weight * (1 - share));
    if (low + 1 < size_) add_tap(low + 1, weight * share);
  }

  /// Neighbouring samples share pixels.
  void add_tap(int64_t pixel, T weight) {
    const int64_t end = std::ssize(taps_);
    for (int64_t i = std::max(firsts_.back(), end - 2); i < end; ++i) {
      if (taps_[i].offset != pixel * stride_) continue;
      taps_[i].weight += weight;
      return;
    }
    taps_.push_back({pixel * stride_, weight});
  }

  int64_t size_;
  int64_t stride_;
  int64_t bins_;
  std::vector<int64_t> firsts_;
  std::vector<Tap> taps_;
};

/// The images x and the `bins` of their boxes, in blocks of channels.
template <class T, int kLanes>
struct Regions {
  Regions(const RoutinePlan& plan, const Array& images, const Array& pooled)
      : x(images),
        bins(pooled),
        owners(plan.inputs[1]->address().as<int64_t>(), pooled.shape[0]),
        panels(images.shape[0] * x.count()),
        work(4 * pooled.shape.product() + images.shape.product()) {}

  /// Calls `body(image, block, first box, end of the boxes)`.
  template <class Body>
  void each_panel(const Body& body) const {
    parallel_for(panels, work, [&](int64_t begin, int64_t end) {
      for (int64_t panel = begin; panel < end; ++panel) {
        const int64_t image = panel / x.count();
        const auto [first, last] = std::equal_range(owners.begin(), owners.end(), image);
        body(image, panel % x.count(), first - owners.begin(), last - owners.begin());
      }
    });
  }

  Blocks<T, kLanes> x;
  Blocks<T, kLanes> bins;
  std::span<const int64_t> owners;
  int64_t panels;
  int64_t work;
};

/// What the two directions of RoiAlign share.
template <class T, int kLanes>
struct Alignment : Regions<T, kLanes> {
  using P = Pack<T, kLanes>;

  Alignment(const RoutinePlan& plan, const Array& images, const Array& pooled)
      : Regions<T, kLanes>(plan, images, pooled),
        columns(plan, images, pooled, 0),
        rows(plan, images, pooled, 1) {}

  /// Calls `body(the bin's pack, its rows' taps, its columns' taps)`.
  template <class Body>
  HWY_INLINE void each_bin(int64_t box, P* packs, const Body& body) const {
    for (int64_t i = 0; i < rows.bins(); ++i) {
      const auto own_rows = rows.of(box, i);
      for (int64_t j = 0; j < columns.bins(); ++j) body(*packs++, own_rows, columns.of(box, j));
    }
  }

  BinWeights<T> columns;
  BinWeights<T> rows;
};

template <class T, int kLanes>
struct Align : Alignment<T, kLanes> {
  using P = Pack<T, kLanes>;

  explicit Align(const RoutinePlan& plan)
      : Alignment<T, kLanes>(plan, *plan.inputs[0], *plan.results[0]) {}

  void run() const {
    this->each_panel([&](int64_t image, int64_t block, int64_t first, int64_t end) {
      if (first == end) return;  // Not worth packing.
      const ChannelPanel<T, kLanes> panel(this->x.rows(image, block));
      const Buffer<P> packs(this->bins.length);
      for (int64_t box = first; box < end; ++box) {
        this->each_bin(box, packs.data(), [&](P& bin, auto rows, auto columns) {
          P total{};
          for (const auto& row : rows) {
            P sum{};
            for (const auto& column : columns) {
              sum += panel[row.offset + column.offset] * column.weight;
            }
            total += sum * row.weight;
          }
          bin = total;
        });
        unpack_rows(this->bins.rows(box, block), packs.data());
      }
    });
  }
};

template <class T, int kLanes>
struct AlignBackward : Alignment<T, kLanes> {
  using P = Pack<T, kLanes>;

  explicit AlignBackward(const RoutinePlan& plan)
      : Alignment<T, kLanes>(plan, *plan.results[0], *plan.inputs[0]) {}

  void run() const {
    this->each_panel([&](int64_t image, int64_t block, int64_t first, int64_t end) {
      const Buffer<P> packs(this->bins.length);
      sum_into<kLanes>(this->x.rows(image, block), [&](P* panel) {
        for (int64_t box = first; box < end; ++box) {
          pack_rows(packs.data(), this->bins.rows(box, block));
          this->each_bin(box, packs.data(), [&](const P& bin, auto rows, auto columns) {
            for (const auto [offset, weight] : rows) {
              const P share = bin * weight;
              for (const auto& column : columns) {
                panel[offset + column.offset] += share * column.weight;
              }
            }
          });
        }
      });
    });
  }
};

template <class T, int kLanes>
struct Pool : Regions<T, kLanes> {
  using P = Pack<T, kLanes>;
  using Pixel = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;
  using Pixels = Pack<Pixel, kLanes>;

  explicit Pool(const RoutinePlan& plan)
      : Regions<T, kLanes>(plan, *plan.inputs[0], *plan.results[0]), plan(plan) {}

  void run() const {
    this->each_panel([&](int64_t image, int64_t block, int64_t first, int64_t end) {
      if (first == end) return;  // Not worth packing.
      const ChannelPanel<T, kLanes> panel(this->x.rows(image, block));
      const Buffer<P> maxima(this->bins.length);
      const Buffer<Pixels> pixels(2 * this->bins.length);
      for (int64_t box = first; box < end; ++box) {
        find_maxima(panel, box, maxima.data(), pixels.data());
        unpack_rows(this->bins.rows(box, block), maxima.data());
        if (plan.results.size() > 1) write_positions(image, block, box, pixels.data());
      }
    });
  }

  void find_maxima(const ChannelPanel<T, kLanes>& panel, int64_t box, P* maxima,
                   Pixels* pixels) const {
    const int64_t rows = plan.results[0]->shape[2];
    const int64_t columns = plan.results[0]->shape[3];
    const int64_t stride = plan.inputs[0]->shape[3];
    const int64_t* down = plan.inputs[2]->address().template as<int64_t>() + 2 * box * rows;
    for (int64_t i = 0; i < rows; ++i, down += 2) {
      const int64_t* across = plan.inputs[3]->address().template as<int64_t>() + 2 * box * columns;
      for (int64_t j = 0; j < columns; ++j, across += 2) {
        const bool has_pixels = down[0] < down[1] && across[0] < across[1];
        const int64_t corner = has_pixels ? down[0] * stride + across[0] : -1;
        P largest = panel[corner];
        Pixels found = Pixels{} + static_cast<Pixel>(corner);
        for (int64_t row = down[0] * stride; row < down[1] * stride; row += stride) {
          for (int64_t pixel = row + across[0]; pixel < row + across[1]; ++pixel) {
            // NaN wins, and then stays.
            const P value = panel[pixel];
            const auto stays = (value <= largest) | (largest != largest);
            found = stays ? found : Pixels{} + static_cast<Pixel>(pixel);
            largest = stays ? largest : value;
          }
        }
        *maxima++ = largest;
        *pixels++ = found;
      }
    }
  }

  /// `pixels` has room for as many again.
  void write_positions(int64_t image, int64_t block, int64_t box, Pixels* pixels) const {
    const Rows<int64_t> rows = Blocks<int64_t, kLanes>(*plan.results[1]).rows(box, block);
    auto* found = reinterpret_cast<Pixel*>(pixels + rows.length);
    unpack_rows(Rows<Pixel>{found, rows.count, rows.length}, pixels);
    const int64_t none = plan.inputs[0]->shape.product();
    int64_t plane = this->x.rows(image, block).data - this->x.data;
    for (int64_t* at = rows.data; at < rows.data + rows.count * rows.length;
         plane += this->x.length) {
      for (int64_t bin = 0; bin < rows.length; ++bin, ++found) {
        *at++ = *found < 0 ? none : plane + *found;
      }
    }
  }

  const RoutinePlan& plan;
};

int64_t taps_of_bins(const Array& bins) {
  return 9 * bins.shape[0] * bins.shape[2] * bins.shape[3];
}

bool roi_pool(const RoutinePlan& plan) {
  const Array& x = *plan.inputs[0];
  return x.shape[2] * x.shape[3] < 1 << 30 &&
         run_in_blocks<Pool>(plan, x, taps_of_bins(*plan.results[0]));
}

bool roi_align(const RoutinePlan& plan) {
  return run_in_blocks<Align>(plan, *plan.inputs[0], taps_of_bins(*plan.results[0]));
}

bool roi_align_backward(const RoutinePlan& plan) {
  return run_in_blocks<AlignBackward>(plan, *plan.results[0], taps_of_bins(*plan.inputs[0]));
}

}  // namespace
}  // namespace naught::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace naught::cpu {

HWY_EXPORT(roi_pool);
HWY_EXPORT(roi_align);
HWY_EXPORT(roi_align_backward);

const Offer kRoiAlign(typeid(routine::RoiAlign), [](const RoutinePlan& plan) {
  return HWY_DYNAMIC_DISPATCH(roi_align)(plan);
});
const Offer kRoiAlignBackward(typeid(routine::RoiAlignBackward), [](const RoutinePlan& plan) {
  return HWY_DYNAMIC_DISPATCH(roi_align_backward)(plan);
});
const Offer kRoiPool(typeid(routine::RoiPool),
                     [](const RoutinePlan& plan) { return HWY_DYNAMIC_DISPATCH(roi_pool)(plan); });

}  // namespace naught::cpu
#endif
