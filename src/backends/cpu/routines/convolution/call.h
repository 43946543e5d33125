#pragma once

#include <functional>
#include <vector>

#include "backends/cpu/backend.h"
#include "device/routines/convolution.h"

// What the CPU's methods of convolution share.

namespace naught::cpu {

/// A float32 convolution with its memory.
struct ConvolutionCall : routine::Convolution {
  /// By side.
  std::array<float*, 3> data;
  /// May be null.
  float* bias;
  /// Each group of the weight is stored as [channels, filters, taps], with the taps reversed.
  bool mirrored = false;

  int64_t taps() const { return sliding.kernel().product(); }
  int64_t weight_size() const { return groups * filters * channels * taps(); }
  /// In the units of `parallel_for`.
  int64_t work() const {
    return batch * groups * sliding.output().product() * (taps() + 4) *
           ceil_div(channels * filters, 16);
  }
};

// Each method returns false to leave a case to the next. All but the last take two spatial axes,
// and no unknown input.
bool convolve_by_winograd(const ConvolutionCall& call);
bool convolve_by_planes(const ConvolutionCall& call);
bool convolve_by_rows(const ConvolutionCall& call);
bool convolve_by_onednn(const ConvolutionCall& call);

/// A task for each thread: some items, such as images, cut into shares, and some channels into
/// slices. For the weight's gradient, each share has a sum of its own.
class Division {
 public:
  struct Range {
    int64_t first;
    int64_t count;

    int64_t end() const { return first + count; }
  };
  struct Task {
    int64_t share;
    Range items;
    Range slice;
  };

  /// Slices are multiples of `unit`. They are cut first, or else only if the items are too few.
  Division(const ConvolutionCall& call, int64_t items, int64_t channels, int64_t unit,
           bool slices_first);

  const std::vector<Task>& tasks() const { return tasks_; }

  /// Calls `body(index, weight)` for each task, with the weight or its share's gradient.
  void run(const std::function<void(int64_t, float*)>& body) const;

 private:
  const ConvolutionCall& call_;
  std::vector<Task> tasks_;
  /// The gradients of the shares after the first.
  std::optional<Storage> partials_;
};

/// Unset floats, aligned for any vector.
class Workspace {
 public:
  explicit Workspace(int64_t floats) : storage_(backend(), floats * sizeof(float) + kAlignment) {
    auto* start = static_cast<std::byte*>(storage_.buffer());
    data_ = reinterpret_cast<float*>(start + -reinterpret_cast<uintptr_t>(start) % kAlignment);
  }

  float* data() const { return data_; }

 private:
  static constexpr size_t kAlignment = 64;

  Storage storage_;
  float* data_;
};

}  // namespace naught::cpu
