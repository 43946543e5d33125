#pragma once

#include <cmath>
#include <vector>

#include "backends/cpu/routines/staging.h"

// The float32 arguments that the routines of device/routines/normalization.h have in common.

namespace naught::cpu {

/// The weight and the bias, with ones and zeros for those that were left out.
class Affine {
 public:
  Affine(const RoutinePlan& plan, int64_t count)
      : weight(floats_in(plan.inputs[1])), bias(floats_in(plan.inputs[2])) {
    if (weight == nullptr) weight = (ones_ = std::vector<float>(count, 1)).data();
    if (bias == nullptr) bias = (zeros_ = std::vector<float>(count, 0)).data();
  }

  const float* weight;
  const float* bias;

 private:
  std::vector<float> ones_;
  std::vector<float> zeros_;
};

struct Statistics {
  static Statistics to_write(const RoutinePlan& plan, double epsilon) {
    return {floats_in(plan.results[1]), floats_in(plan.results[2]), epsilon};
  }
  static Statistics saved(const RoutinePlan& plan, double epsilon) {
    const auto kept = plan.inputs.last(3);
    return {floats_in(kept[0]), floats_in(kept[1]), epsilon};
  }

  /// The reciprocal of the deviation.
  float factor(int64_t i) const {
    return 1 / std::sqrt(variances[i] + static_cast<float>(epsilon));
  }

  float* means;
  float* variances;
  double epsilon;
};

/// `sums` holds the gradient of the weight, and then that of the bias.
inline void give_parameter_gradients(const RoutinePlan& plan, const std::vector<float>& sums) {
  const size_t count = sums.size() / 2;
  for (size_t k = 0, result = 1; k < 2; ++k) {
    if (plan.inputs[k + 1] == nullptr) continue;
    std::copy_n(sums.data() + k * count, count, floats_in(plan.results[result++]));
  }
}

}  // namespace naught::cpu
