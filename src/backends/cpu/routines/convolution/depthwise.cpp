#include "backends/cpu/routines/convolution/call.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/routines/convolution/depthwise.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// One filter for each channel, over planes so small that their rows would not fill vectors. A
// vector of channels at a time goes through the cache.

#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
#include "backends/cpu/routines/convolution/channel_vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace naught::cpu::HWY_NAMESPACE {
namespace {

using namespace channel_vectors;
using enum routine::Convolution::Side;

/// The windows in flight.
constexpr int kTogether = 8;

int64_t padded_size(const SlidingAxis& axis) { return axis.before + axis.input + axis.overhang(); }

class Worker {
 public:
  explicit Worker(const ConvolutionCall& call)
      : call_(call),
        input_(call, kInput),
        output_(call, kOutput),
        pitch_(padded_size(call.sliding[1])),
        padded_(padded_size(call.sliding[0]) * pitch_ * kLanes),
        pixels_((std::max(input_.height * input_.width, output_.height * output_.width) + kLanes) *
                kLanes),
        taps_((call.taps() + kLanes) * kLanes) {
    const SlidingAxis& down = call.sliding[0];
    const SlidingAxis& across = call.sliding[1];
    clear(padded_.data(), 0, padded_size(down) * pitch_);
    for (int64_t i = 0; i < down.output; ++i) {
      for (int64_t j = 0; j < across.output; ++j) {
        windows_.push_back(padded_.data() +
                           (i * down.stride * pitch_ + j * across.stride) * kLanes);
      }
    }
    for (int64_t i = 0; i < down.extent(); i += down.dilation) {
      for (int64_t j = 0; j < across.extent(); j += across.dilation) {
        offsets_.push_back((i * pitch_ + j) * kLanes);
      }
    }
    if (call.mirrored) std::ranges::reverse(offsets_);
  }

  void run(const Division::Task& task, float* weight) const {
    const int64_t taps = std::ssize(offsets_);
    for (int64_t channel = task.slice.first; channel < task.slice.end(); channel += kLanes) {
      const Scattered kernels{weight + channel * taps, taps, 1, call_.groups - channel, taps};
      call_.unknown == kOutput ? kernels.read(taps_.data()) : clear(taps_.data(), 0, taps);
      for (int64_t image = task.items.first; image < task.items.end(); ++image) {
        read_input(image, channel);
        const Scattered output = output_.pixels(image, channel, 0, std::ssize(windows_));
        if (call_.unknown == kWeight) output.read(pixels_.data());
        solve(bias_from(call_, channel));
        if (call_.unknown == kOutput) output.write(pixels_.data());
      }
      if (call_.unknown == kWeight) kernels.write(taps_.data());
    }
  }

 private:
  void read_input(int64_t image, int64_t channel) const {
    const int64_t width = input_.width;
    const float* from = pixels_.data();
    input_.pixels(image, channel, 0, input_.height * width).read(pixels_.data());
    float* row =
        padded_.data() + (call_.sliding[0].before * pitch_ + call_.sliding[1].before) * kLanes;
    for (int64_t i = 0; i < input_.height; ++i, row += pitch_ * kLanes) {
      for (int64_t j = 0; j < width; ++j, from += kLanes) {
        hn::Store(hn::Load(Tag(), from), Tag(), row + j * kLanes);
      }
    }
  }

  void solve(Vector bias) const {
    const int64_t count = std::ssize(windows_);
    int64_t first = 0;
    for (; first + kTogether <= count; first += kTogether) solve_windows<kTogether>(first, bias);
    for (; first < count; ++first) solve_windows<1>(first, bias);
  }

  template <int kCount>
  HWY_INLINE void solve_windows(int64_t first, Vector bias) const {
    std::array<const float*, kCount> windows;
    std::copy_n(&windows_[first], kCount, windows.begin());
    float* pixels = pixels_.data() + first * kLanes;
    float* tap = taps_.data();
    Line<kCount> y;
    if (call_.unknown == kOutput) {
      y.fill(bias);
      for (const int64_t offset : offsets_) {
        const Vector weight = hn::Load(Tag(), std::exchange(tap, tap + kLanes));
        for (int i = 0; i < kCount; ++i) {
          y[i] = hn::MulAdd(hn::Load(Tag(), windows[i] + offset), weight, y[i]);
        }
      }
      for (int i = 0; i < kCount; ++i) hn::Store(y[i], Tag(), pixels + i * kLanes);
      return;
    }
    for (int i = 0; i < kCount; ++i) y[i] = hn::Load(Tag(), pixels + i * kLanes);
    for (const int64_t offset : offsets_) {
      Vector sum = hn::Zero(Tag());
      for (int i = 0; i < kCount; ++i) {
        sum = hn::MulAdd(hn::Load(Tag(), windows[i] + offset), y[i], sum);
      }
      hn::Store(hn::Load(Tag(), tap) + sum, Tag(), tap);
      tap += kLanes;
    }
  }

  const ConvolutionCall& call_;
  Images input_;
  Images output_;
  int64_t pitch_;
  Workspace padded_;
  /// The input on its way into `padded_`, and then the output.
  Workspace pixels_;
  Workspace taps_;
  std::vector<const float*> windows_;
  /// Of each tap within its window.
  std::vector<int64_t> offsets_;
};

}  // namespace

bool by_planes(const ConvolutionCall& call) {
  constexpr int64_t kLargestPlane = 36 * 36;
  const auto fits = [](const SlidingAxis& axis) {
    return axis.before >= 0 && padded_size(axis) <= kLargestPlane;
  };
  const bool depthwise = call.channels == 1 && call.filters == 1 && call.groups >= kLanes / 2;
  if (!depthwise || !std::ranges::all_of(call.sliding, fits) ||
      padded_size(call.sliding[0]) * padded_size(call.sliding[1]) > kLargestPlane) {
    return false;
  }
  const Division division(call, call.batch, call.groups, kLanes, false);
  division.run(
      [&](int64_t index, float* weight) { Worker(call).run(division.tasks()[index], weight); });
  return true;
}

}  // namespace naught::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#else
namespace naught::cpu::HWY_NAMESPACE {
bool by_planes(const ConvolutionCall& /*call*/) { return false; }
}  // namespace naught::cpu::HWY_NAMESPACE
#endif

#if HWY_ONCE
namespace naught::cpu {

HWY_EXPORT(by_planes);

bool convolve_by_planes(const ConvolutionCall& call) {
  return HWY_DYNAMIC_DISPATCH(by_planes)(call);
}

}  // namespace naught::cpu
#endif
