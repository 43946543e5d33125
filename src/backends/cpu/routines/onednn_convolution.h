#pragma once

#include "device/plan.h"
#include "device/routines/convolution.h"

namespace naught::cpu {

/// A float32 convolution with its memory.
struct ConvolutionCall : routine::Convolution {
  /// By side.
  std::array<float*, 3> data;
  /// May be null.
  float* bias;

  /// In the units of `parallel_for`.
  int64_t work() const {
    return batch * groups * (channels + 8) * (filters + 8) / 16 * sliding.output().product() *
           sliding.kernel().product();
  }
};

/// False if oneDNN has only its reference code for the case.
bool convolve_by_onednn(const ConvolutionCall& call);

}  // namespace naught::cpu
