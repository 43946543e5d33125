#include <atomic>

#include "backends/cpu/routines/convolution/call.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/routines/convolution/winograd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// 3x3 kernels by Winograd's minimal filtering, with a quarter of the multiplications. Each 6x6 tile
// of the input and each kernel is mapped to 36 numbers; for each of those, the sum over channels is
// a matrix product; and the 36 sums map back to a 4x4 tile of the output. The weight's gradient is
// the same steps transposed.

#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
#include "backends/cpu/routines/convolution/winograd_transforms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace naught::cpu::HWY_NAMESPACE {
namespace {

using namespace channel_vectors;
using enum routine::Convolution::Side;
using Range = Division::Range;

constexpr int64_t kPoints = 36;
/// The filters, tiles and channels that are in the cache together.
constexpr int64_t kFilters = 2 * kLanes;
constexpr int64_t kTiles = 60;
constexpr int64_t kChannels = 32;
/// The rows of a product that fit in the registers.
constexpr int kMostRows = HWY_TARGET == HWY_AVX3 ? 12 : 6;

/// Rows of kFilters sums, from rows of kFilters terms and a factor for each pair of rows.
struct Product {
  float* sums;
  const float* terms;
  const float* factors;
  /// The terms come in runs, whose factors are `run_step` apart.
  int64_t runs;
  int64_t run_length;
  int64_t run_step;
  bool adds;

  template <int kRows, int64_t kRowStep, int64_t kTermStep>
  HWY_NOINLINE void compute() const {
    std::array<Line<2>, kRows> totals;
#pragma GCC unroll 24
    for (int i = 0; i < 2 * kRows; ++i) {
      totals[i / 2][i % 2] = adds ? hn::Load(Tag(), sums + i * kLanes) : hn::Zero(Tag());
    }
    const float* term = terms;
    for (int64_t run = 0; run < runs; ++run) {
      const float* factor = factors + run * run_step;
      for (int64_t k = 0; k < run_length; ++k, term += kFilters, factor += kTermStep) {
        const Line<2> row{hn::Load(Tag(), term), hn::Load(Tag(), term + kLanes)};
#pragma GCC unroll 12
        for (int i = 0; i < kRows; ++i) {
          totals[i][0] = plus(totals[i][0], factor[i * kRowStep], row[0]);
          totals[i][1] = plus(totals[i][1], factor[i * kRowStep], row[1]);
        }
      }
    }
    float* to = sums;
#pragma GCC unroll 24
    for (int i = 0; i < 2 * kRows; ++i) hn::Store(totals[i / 2][i % 2], Tag(), to + i * kLanes);
  }

  template <int kRows = kMostRows>
  void compute_tiles(int64_t rows) const {
    if constexpr (kRows > 1) {
      if (rows < kRows) return compute_tiles<kRows - 1>(rows);
    }
    compute<kRows, kLanes, 1>();
  }
};

/// A matrix for each of the 36 points.
struct Spectra {
  explicit Spectra(int64_t size) : step(step_for(size)), memory(kPoints * step) {}

  /// An odd number of cache lines keeps a square's elements out of each other's cache sets.
  static constexpr int64_t step_for(int64_t size) { return (ceil_div(size, 16) | 1) * 16; }

  float* at(int64_t point) const { return memory.data() + point * step; }
  Square square(int64_t offset) const { return {at(0) + offset, 6 * step, step}; }

  int64_t step;
  Workspace memory;
};

/// One thread's part. The weight is transformed again for each block of tiles, which costs less
/// than to read four times its size from memory.
class Worker {
 public:
  Worker(const ConvolutionCall& call, const Division::Task& task, float* weight)
      : call_(call),
        task_(task),
        weight_(weight),
        input_(call, kInput),
        output_(call, kOutput),
        across_(ceil_div(output_.width, 4)),
        down_(ceil_div(output_.height, 4)),
        channels_(round_up(call.channels, kLanes)),
        blocks_(ceil_div(task.items.count, kTiles)),
        most_tiles_(ceil_div(task.items.count, blocks_)),
        inputs_(channels_ * most_tiles_),
        kernels_(kChannels * kFilters),
        outputs_(most_tiles_ * kFilters),
        staging_(std::max(6 * kPitch, (9 * kChannels + kLanes) * kLanes)),
        sums_(call.unknown == kWeight && blocks_ > 1
                  ? round_up(task.slice.count, kFilters) * call.channels * 9
                  : 0) {}

  /// False if a result is not finite: the transforms would have spread that to its neighbours.
  bool run() {
    for (int64_t block = 0; block < blocks_; ++block) {
      const int64_t first = task_.items.count * block / blocks_;
      tiles_ = {task_.items.first + first, task_.items.count * (block + 1) / blocks_ - first};
      for (int64_t channel = 0; channel < channels_; channel += kLanes) {
        read_tiles<6, from_input>(channel, inputs_, channel * tiles_.count, kLanes);
      }
      for (int64_t filter = task_.slice.first; filter < task_.slice.end(); filter += kFilters) {
        call_.unknown == kOutput ? solve_output(filter) : solve_weight(filter, block);
      }
    }
    return finite_;
  }

 private:
  /// Between the rows of pixels in the staging memory.
  static constexpr int64_t kPitch = (4 * kTiles + 3 + kLanes) * kLanes;

  /// Known at compile time, for the hottest transform.
  static constexpr int64_t kKernelStep = Spectra::step_for(kChannels * kFilters);

  /// Tiles of the block that lie side by side.
  struct Strip {
    int64_t image;
    int64_t row;
    int64_t column;
    int64_t tiles;
  };

  Strip strip_from(int64_t done) const {
    const int64_t tile = tiles_.first + done;
    const int64_t column = tile % across_;
    return {tile / across_ / down_, tile / across_ % down_ * 4, column * 4,
            std::min(across_ - column, tiles_.count - done)};
  }

  /// Transforms a vector of channels of each tile in the block: of the input, or of the output.
  template <size_t kSide, Line<6> (*kMap)(const Line<kSide>&)>
  void read_tiles(int64_t channel, const Spectra& spectra, int64_t offset,
                  int64_t tile_step) const {
    constexpr bool kPadded = kSide == 6;
    const Images& images = kPadded ? input_ : output_;
    for (int64_t done = 0; done < tiles_.count;) {
      const Strip strip = strip_from(done);
      const int64_t top = strip.row - (kPadded ? call_.sliding[0].before : 0);
      const int64_t left = strip.column - (kPadded ? call_.sliding[1].before : 0);
      const int64_t width = 4 * strip.tiles + kSide - 4;
      const int64_t low = std::clamp<int64_t>(-left, 0, width);
      const int64_t high = std::clamp(images.width - left, low, width);
      for (int64_t i = 0; i < int64_t{kSide}; ++i) {
        float* row = staging_.data() + i * kPitch;
        const int64_t end = top + i >= 0 && top + i < images.height ? high : low;
        images.pixels(strip.image, channel, (top + i) * images.width + left + low, end - low)
            .read(row + low * kLanes);
        clear(row, 0, low);
        clear(row, end, width);
      }
      for (int64_t i = 0; i < strip.tiles; ++i, ++done) {
        transform<kSide, 6, kMap>({staging_.data() + 4 * i * kLanes, kPitch, kLanes},
                                  spectra.square(offset + done * tile_step));
      }
    }
  }

  /// Adds `addend(i)` to each vector, and notes whether they are finite.
  template <class Addend>
  void finish(float* vectors, int64_t count, const Addend& addend) {
    Vector faults = hn::Zero(Tag());
    for (int64_t i = 0; i < count; ++i) {
      const Vector value = hn::Load(Tag(), vectors + i * kLanes) + addend(i);
      faults = hn::Or(faults, hn::Sub(value, value));
      hn::Store(value, Tag(), vectors + i * kLanes);
    }
    finite_ &= hn::AllTrue(Tag(), hn::Eq(faults, hn::Zero(Tag())));
  }

  void write_tiles(int64_t filter, int64_t offset) {
    const Vector bias = bias_from(call_, filter);
    for (int64_t done = 0; done < tiles_.count;) {
      const Strip strip = strip_from(done);
      for (int64_t i = 0; i < strip.tiles; ++i, ++done) {
        transform<6, 4, to_output>(outputs_.square(offset + done * kFilters),
                                   {staging_.data() + 4 * i * kLanes, kPitch, kLanes});
      }
      const int64_t width = std::min(4 * strip.tiles, output_.width - strip.column);
      for (int64_t i = 0; i < std::min<int64_t>(4, output_.height - strip.row); ++i) {
        float* row = staging_.data() + i * kPitch;
        finish(row, width, [&](int64_t) HWY_ATTR { return bias; });
        output_.pixels(strip.image, filter, (strip.row + i) * output_.width + strip.column, width)
            .write(row);
      }
    }
  }

  /// The taps of some channels, for a vector of filters.
  Scattered taps(int64_t filter, Range channels) const {
    const int64_t filter_step = call_.mirrored ? 9 : 9 * call_.channels;
    const int64_t channel_step = call_.mirrored ? 9 * call_.filters : 9;
    return {weight_ + filter * filter_step + channels.first * channel_step, 9 * channels.count, 1,
            std::max<int64_t>(call_.filters - filter, 0), filter_step};
  }

  void read_kernels(int64_t filter, Range channels, int64_t offset) const {
    float* staged = staging_.data();
    const int64_t present = std::min(channels.count, call_.channels - channels.first);
    const int64_t together = call_.mirrored ? 1 : present;
    for (int64_t i = 0; i < present; i += together) {
      taps(filter, {channels.first + i, together}).read(staged + 9 * i * kLanes);
    }
    clear(staged, 9 * present, 9 * channels.count);
    const int64_t step = call_.mirrored ? -kLanes : kLanes;
    float* kernels = kernels_.at(0) + offset;
    for (int64_t i = 0; i < channels.count; ++i) {
      transform<3, 6, from_weight>({staged + (9 * i + 4) * kLanes - 4 * step, 3 * step, step},
                                   {kernels + i * kFilters, 6 * kKernelStep, kKernelStep});
    }
  }

  void write_kernels(int64_t filter, Range channels, int64_t offset, int64_t block) {
    float* staged = staging_.data();
    const int64_t count = 9 * std::min(channels.count, call_.channels - channels.first);
    for (int64_t i = 0; i < count / 9; ++i) {
      transform<6, 3, to_weight>(kernels_.square(offset + i * kFilters),
                                 {staged + 9 * i * kLanes, 3 * kLanes, kLanes});
    }
    float* sums = sums_.data() +
                  9 * ((filter - task_.slice.first) * call_.channels + channels.first * kLanes);
    finish(staged, count, [&](int64_t i) HWY_ATTR {
      return block > 0 ? hn::Load(Tag(), sums + i * kLanes) : hn::Zero(Tag());
    });
    if (block + 1 == blocks_) return taps(filter, {channels.first, count / 9}).write(staged);
    std::copy_n(staged, count * kLanes, sums);
  }

  void solve_output(int64_t filter) {
    const int64_t groups = ceil_div(tiles_.count, kMostRows);
    for (int64_t first = 0; first < channels_; first += kChannels) {
      const Range channels{first, std::min(kChannels, channels_ - first)};
      for (const int64_t half : {int64_t{0}, kLanes}) read_kernels(filter + half, channels, half);
      for (int64_t point = 0; point < kPoints; ++point) {
        for (int64_t tile = 0, left = groups; left > 0; --left) {
          const int64_t rows = (tiles_.count - tile) / left;
          Product{outputs_.at(point) + tile * kFilters,
                  kernels_.at(point),
                  inputs_.at(point) + first * tiles_.count + tile * kLanes,
                  channels.count / kLanes,
                  kLanes,
                  tiles_.count * kLanes,
                  first > 0}
              .compute_tiles(rows);
          tile += rows;
        }
      }
    }
    for (int64_t half = 0; half < std::min(kFilters, call_.filters - filter); half += kLanes) {
      write_tiles(filter + half, half);
    }
  }

  void solve_weight(int64_t filter, int64_t block) {
    for (const int64_t half : {int64_t{0}, kLanes}) {
      read_tiles<4, from_output>(filter + half, outputs_, half, kFilters);
    }
    for (int64_t first = 0; first < channels_; first += kChannels) {
      const Range channels{first, std::min(kChannels, channels_ - first)};
      for (int64_t point = 0; point < kPoints; ++point) {
        for (int64_t i = 0; i < channels.count; i += kLanes / 2) {
          const int64_t lane = i % kLanes;
          Product{kernels_.at(point) + i * kFilters,
                  outputs_.at(point),
                  inputs_.at(point) + (first + i - lane) * tiles_.count + lane,
                  1,
                  tiles_.count,
                  0,
                  false}
              .compute<kLanes / 2, 1, kLanes>();
        }
      }
      for (const int64_t half : {int64_t{0}, kLanes}) {
        write_kernels(filter + half, channels, half, block);
      }
    }
  }

  const ConvolutionCall& call_;
  const Division::Task& task_;
  float* weight_;
  Images input_;
  Images output_;
  /// The tiles of an image.
  int64_t across_;
  int64_t down_;
  /// Rounded up to whole vectors.
  int64_t channels_;
  int64_t blocks_;
  int64_t most_tiles_;
  /// The current block.
  Range tiles_{};
  /// [vector of channels, tile, lane]
  Spectra inputs_;
  /// [channel, filter]
  Spectra kernels_;
  /// [tile, filter]
  Spectra outputs_;
  /// Pixels or taps, as vectors.
  Workspace staging_;
  /// The weight's gradient from earlier blocks, as [vector of filters, channel, tap, lane].
  Workspace sums_;
  bool finite_ = true;
};

}  // namespace

bool by_winograd(const ConvolutionCall& call) {
  int64_t tiles = call.batch;
  for (const SlidingAxis& axis : call.sliding) {
    if (axis.kernel != 3 || axis.stride != 1 || axis.dilation != 1) return false;
    tiles *= ceil_div(axis.output, 4);
  }
  // A kernel's transform costs about what four tiles do.
  const bool saves = kPoints * (tiles + 4) < 9 * call.batch * call.sliding.output().product();
  if (!saves || call.groups > 1 || call.channels < 16 || call.filters < 16) return false;

  const Division division(call, tiles, call.filters, kFilters, 2 * tiles < call.filters);
  std::atomic<bool> finite = true;
  division.run([&](int64_t index, float* weight) {
    if (!Worker(call, division.tasks()[index], weight).run()) finite = false;
  });
  return finite;
}

}  // namespace naught::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#else
namespace naught::cpu::HWY_NAMESPACE {
bool by_winograd(const ConvolutionCall& /*call*/) { return false; }
}  // namespace naught::cpu::HWY_NAMESPACE
#endif

#if HWY_ONCE
namespace naught::cpu {

HWY_EXPORT(by_winograd);

bool convolve_by_winograd(const ConvolutionCall& call) {
  return HWY_DYNAMIC_DISPATCH(by_winograd)(call);
}

}  // namespace naught::cpu
#endif
