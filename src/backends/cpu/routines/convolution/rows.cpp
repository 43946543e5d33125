#include "backends/cpu/routines/convolution/call.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/routines/convolution/rows.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/partial-inl.h"

// With few channels or filters in a group, as in a first layer, oneDNN's changes of
// layout cost more than its arithmetic. Here a vector is a stretch of one row, as it lies in
// memory.

#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
HWY_BEFORE_NAMESPACE();
namespace naught::cpu::HWY_NAMESPACE {
namespace {

using enum routine::Convolution::Side;
using Tag = hn::ScalableTag<float>;
using Vector = hn::Vec<Tag>;

constexpr int64_t kLanes = hn::MaxLanes(Tag());
/// The registers hold so many filters by so many stretches, or by so many terms of the weight.
constexpr int kFilters = 4;
constexpr int kStretches = HWY_TARGET == HWY_AVX3 ? 6 : 3;
constexpr int kTerms = HWY_TARGET == HWY_AVX3 ? 5 : 2;

/// The output is cut into tiles. The input of each is copied with its padding, and with a plane for
/// each remainder of the strides, so that every term of a stretch is one load at a fixed offset.
struct Tiling {
  explicit Tiling(const ConvolutionCall& call) : down(call.sliding[0]), across(call.sliding[1]) {
    constexpr int64_t kCached = 1 << 13;
    constexpr int64_t kFewestStretches = 4 * kStretches;
    const int64_t planes = call.channels * phases(down) * phases(across);
    const int64_t widest = std::max(kCached / planes / kLanes, kFewestStretches);
    const int64_t vectors = evenly(ceil_div(across.output, kLanes), widest);
    width = std::min(vectors * kLanes, across.output);
    pitch = round_up(width + halo(across), kLanes);
    height = evenly(down.output, std::max({kCached / planes / pitch - halo(down), halo(down),
                                           ceil_div(kFewestStretches, vectors)}));
    plane = (height + halo(down)) * pitch;
    size = planes * plane + kLanes;
    columns = ceil_div(across.output, width);
    count = ceil_div(down.output, height) * columns;

    for (int64_t channel = 0; channel < call.channels; ++channel) {
      for (int64_t i = 0; i < down.extent(); i += down.dilation) {
        for (int64_t j = 0; j < across.extent(); j += across.dilation) {
          const int64_t index =
              (channel * phases(down) + i % down.stride) * phases(across) + j % across.stride;
          offsets.push_back(index * plane + i / down.stride * pitch + j / across.stride);
        }
      }
    }
    terms = std::ssize(offsets);
    offsets.resize(round_up(terms, kTerms));
  }

  static int64_t phases(const SlidingAxis& axis) { return std::min(axis.stride, axis.extent()); }
  static int64_t halo(const SlidingAxis& axis) { return (axis.extent() - 1) / axis.stride; }
  /// The size of the fewest nearly equal parts.
  static int64_t evenly(int64_t whole, int64_t most) {
    return ceil_div(whole, ceil_div(whole, most));
  }

  SlidingAxis down;
  SlidingAxis across;
  /// Of a tile of the output.
  int64_t height;
  int64_t width;
  /// Of the copy: a row, a plane and all of it.
  int64_t pitch;
  int64_t plane;
  int64_t size;
  /// The tiles in a row, and in all.
  int64_t columns;
  int64_t count;
  /// The channels times the taps.
  int64_t terms;
  std::vector<int64_t> offsets;
};

class Worker {
 public:
  /// `weight` is the gradient to add to; or else packed as by `packed_weight`.
  Worker(const ConvolutionCall& call, const Tiling& tiling, float* weight)
      : call_(call),
        tiling_(tiling),
        weight_(weight),
        copy_(tiling.size),
        input_plane_(tiling.down.input * tiling.across.input),
        output_plane_(tiling.down.output * tiling.across.output) {}

  /// An item is a tile of one group of one image.
  void run(Division::Range items) {
    int64_t tile = items.first % tiling_.count;
    int64_t images = items.first / tiling_.count;
    int64_t group = images % call_.groups;
    for (int64_t done = 0; done < items.count; ++done) {
      if (done == 0 || tiling_.count > 1) choose(tile);
      copy_input(call_.data[kInput] + images * call_.channels * input_plane_);
      for (int64_t filter = 0; filter < call_.filters; filter += kFilters) {
        solve(call_.filters - filter, group * call_.filters + filter,
              call_.data[kOutput] + (images * call_.filters + filter) * output_plane_);
      }
      if (++tile < tiling_.count) continue;
      tile = 0;
      ++images;
      if (++group == call_.groups) group = 0;
    }
  }

 private:
  struct Stretch {
    const float* input;
    int64_t output;
    int64_t count;
  };

  void choose(int64_t tile) {
    const int64_t row = tile / tiling_.columns * tiling_.height;
    const int64_t column = tile % tiling_.columns * tiling_.width;
    top_ = tiling_.down.start(row);
    left_ = tiling_.across.start(column);
    const int64_t width = std::min(tiling_.width, tiling_.across.output - column);
    stretches_.clear();
    for (int64_t i = 0; i < std::min(tiling_.height, tiling_.down.output - row); ++i) {
      for (int64_t j = 0; j < width; j += kLanes) {
        stretches_.push_back({copy_.data() + i * tiling_.pitch + j,
                              (row + i) * tiling_.across.output + column + j, width - j});
      }
    }
  }

  /// The lanes of a load from `column` that are not padding.
  HWY_INLINE hn::Mask<Tag> inside(int64_t column) const {
    return hn::AndNot(
        hn::FirstN(Tag(), std::clamp<int64_t>(-column, 0, kLanes)),
        hn::FirstN(Tag(), std::clamp<int64_t>(tiling_.across.input - column, 0, kLanes)));
  }

  template <int kStride>
  void copy_plane(const float* from, int64_t top, int64_t left, float* to) const {
    const SlidingAxis down = tiling_.down;
    const int64_t width = tiling_.across.input;
    const int64_t pitch = tiling_.pitch;
    const float* end = to + tiling_.plane;
    for (int64_t j = 0; j < pitch; j += kLanes) {
      const int64_t column = left + j * kStride;
      const auto near = inside(column);
      const auto far = inside(column + kLanes);
      int64_t row = top;
      for (float* at = to + j; at < end; at += pitch, row += down.stride) {
        Vector values = hn::Zero(Tag());
        if (row >= 0 && row < down.input) {
          const float* source = from + row * width + column;
          values = hn::MaskedLoad(near, Tag(), source);
          if (kStride == 2) {
            values = hn::ConcatEven(Tag(), hn::MaskedLoad(far, Tag(), source + kLanes), values);
          }
        }
        hn::Store(values, Tag(), at);
      }
    }
  }

  void copy_input(const float* from) const {
    float* to = copy_.data();
    for (int64_t channel = 0; channel < call_.channels; ++channel, from += input_plane_) {
      for (int64_t i = 0; i < Tiling::phases(tiling_.down); ++i) {
        for (int64_t j = 0; j < Tiling::phases(tiling_.across); ++j, to += tiling_.plane) {
          tiling_.across.stride == 1 ? copy_plane<1>(from, top_ + i, left_ + j, to)
                                     : copy_plane<2>(from, top_ + i, left_ + j, to);
        }
      }
    }
  }

  template <int kCount = kFilters>
  void solve(int64_t remaining, int64_t filter, float* output) const {
    if constexpr (kCount > 1) {
      if (remaining < kCount) return solve<kCount - 1>(remaining, filter, output);
    }
    call_.unknown == kOutput ? solve_output<kCount>(filter, output)
                             : solve_weight<kCount>(filter, output);
  }

  template <int kCount>
  HWY_NOINLINE void solve_output(int64_t filter, float* output) const {
    const Stretch* next = stretches_.data();
    const Stretch* end = next + stretches_.size();
    for (; end - next >= kStretches; next += kStretches) {
      solve_stretches<kCount, kStretches>(next, filter, output);
    }
    for (; end - next >= 2; next += 2) solve_stretches<kCount, 2>(next, filter, output);
    if (next < end) solve_stretches<kCount, 1>(next, filter, output);
  }

  template <int kCount, int kWidth>
  HWY_INLINE void solve_stretches(const Stretch* stretches, int64_t filter, float* output) const {
    std::array<std::array<Vector, kWidth>, kCount> sums;
    for (int f = 0; f < kCount; ++f) {
      sums[f].fill(hn::Set(Tag(), call_.bias != nullptr ? call_.bias[filter + f] : 0));
    }
    const float* weight = weight_ + filter * tiling_.terms;
    for (const int64_t offset : std::span(tiling_.offsets).first(tiling_.terms)) {
#pragma GCC unroll 6
      for (int s = 0; s < kWidth; ++s) {
        const Vector x = hn::LoadU(Tag(), stretches[s].input + offset);
#pragma GCC unroll 4
        for (int f = 0; f < kCount; ++f) {
          sums[f][s] = hn::MulAdd(hn::Set(Tag(), weight[f]), x, sums[f][s]);
        }
      }
      weight += kCount;
    }
    const int64_t plane = output_plane_;
#pragma GCC unroll 6
    for (int s = 0; s < kWidth; ++s) {
      const Stretch stretch = stretches[s];
#pragma GCC unroll 4
      for (int f = 0; f < kCount; ++f) {
        store_leading(sums[f][s], Tag(), output + f * plane + stretch.output, stretch.count);
      }
    }
  }

  template <int kCount>
  HWY_NOINLINE void solve_weight(int64_t filter, const float* output) const {
    const int64_t terms = tiling_.terms;
    for (int64_t first = 0; first < terms; first += kTerms) {
      const int64_t* offsets = &tiling_.offsets[first];
      std::array<std::array<Vector, kTerms>, kCount> sums;
#pragma GCC unroll 20
      for (int i = 0; i < kCount * kTerms; ++i) sums[i % kCount][i / kCount] = hn::Zero(Tag());
      for (const Stretch& stretch : stretches_) {
        std::array<Vector, kCount> y;
#pragma GCC unroll 4
        for (int f = 0; f < kCount; ++f) {
          y[f] = load_leading(Tag(), output + f * output_plane_ + stretch.output, stretch.count);
        }
#pragma GCC unroll 5
        for (int k = 0; k < kTerms; ++k) {
          const Vector x = load_leading(Tag(), stretch.input + offsets[k], stretch.count);
#pragma GCC unroll 4
          for (int f = 0; f < kCount; ++f) sums[f][k] = hn::MulAdd(y[f], x, sums[f][k]);
        }
      }
#pragma GCC unroll 20
      for (int i = 0; i < kCount * kTerms; ++i) {
        const int f = i % kCount;
        const int k = i / kCount;
        if (first + k >= terms) break;
        weight_[(filter + f) * terms + first + k] += hn::GetLane(hn::SumOfLanes(Tag(), sums[f][k]));
      }
    }
  }

  const ConvolutionCall& call_;
  const Tiling& tiling_;
  float* weight_;
  Workspace copy_;
  int64_t input_plane_;
  int64_t output_plane_;
  /// Where the current tile's input starts, and its stretches.
  int64_t top_ = 0;
  int64_t left_ = 0;
  std::vector<Stretch> stretches_;
};

/// Each run of up to kFilters filters as [channel, tap, filter].
std::vector<float> packed_weight(const ConvolutionCall& call) {
  const int64_t taps = call.taps();
  const int64_t filter_step = call.mirrored ? taps : call.channels * taps;
  const int64_t channel_step = call.mirrored ? call.filters * taps : taps;
  std::vector<float> packed(call.weight_size());
  float* to = packed.data();
  for (int64_t group = 0; group < call.groups; ++group) {
    const float* from = call.data[kWeight] + group * call.filters * call.channels * taps;
    for (int64_t first = 0; first < call.filters; first += kFilters) {
      for (int64_t channel = 0; channel < call.channels; ++channel) {
        for (int64_t tap = 0; tap < taps; ++tap) {
          const float* term =
              from + channel * channel_step + (call.mirrored ? taps - 1 - tap : tap);
          for (int64_t filter = first; filter < std::min(first + kFilters, call.filters);
               ++filter) {
            *to++ = term[filter * filter_step];
          }
        }
      }
    }
  }
  return packed;
}

/// Whether this is quicker than oneDNN, whose vectors hold channels.
bool suits(const ConvolutionCall& call) {
  constexpr int64_t kWidestWindow = 32;
  constexpr int64_t kTiny = 1 << 12;
  const auto& [down, across, unused] = call.sliding.axes;
  if (call.format.channels_last || across.stride > 2 ||
      std::max(down.extent(), across.extent()) > kWidestWindow) {
    return false;
  }
  if (call.work() < kTiny) return true;
  const int64_t narrowest = std::min(call.channels, call.filters);
  const bool fills_lanes = 3 * across.output >= 2 * round_up(across.output, kLanes);
  if (!fills_lanes) return narrowest < std::min(across.output, kLanes) / 2;
  const bool shallow = call.unknown == kOutput && call.channels * call.taps() <= 128 &&
                       call.channels <= call.filters;
  return narrowest < kLanes || shallow;
}

}  // namespace

bool by_rows(const ConvolutionCall& given) {
  ConvolutionCall call = given;
  if (call.is_pointwise()) {
    const int64_t pixels = call.sliding.input().product();
    call.sliding = {2, {SlidingAxis(), {.input = pixels, .output = pixels}}};
  }
  if (!suits(call)) return false;

  const Tiling tiling(call);
  std::vector<float> packed = call.unknown == kOutput ? packed_weight(call) : std::vector<float>();
  const Division division(call, call.batch * call.groups * tiling.count, 1, 1, false);
  division.run([&](int64_t index, float* gradient) {
    if (packed.empty()) std::fill_n(gradient, call.weight_size(), 0);
    Worker(call, tiling, packed.empty() ? gradient : packed.data())
        .run(division.tasks()[index].items);
  });
  return true;
}

}  // namespace naught::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#else
namespace naught::cpu::HWY_NAMESPACE {
bool by_rows(const ConvolutionCall& /*call*/) { return false; }
}  // namespace naught::cpu::HWY_NAMESPACE
#endif

#if HWY_ONCE
namespace naught::cpu {

HWY_EXPORT(by_rows);

bool convolve_by_rows(const ConvolutionCall& call) { return HWY_DYNAMIC_DISPATCH(by_rows)(call); }

}  // namespace naught::cpu
#endif
