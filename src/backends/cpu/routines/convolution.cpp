#include "backends/cpu/routines/offer.h"
#include "backends/cpu/routines/onednn_convolution.h"

namespace naught::cpu {
namespace {

bool convolve(const RoutinePlan& plan) {
  if (plan.results[0]->dtype != DType::float32) return false;
  const Array* bias = plan.inputs[2];
  ConvolutionCall call{plan.settings<routine::Convolution>(),
                       {},
                       bias != nullptr ? bias->address().as<float>() : nullptr};
  for (int side = 0, known = 0; side < 3; ++side) {
    const Array* array = side == call.unknown ? plan.results[0] : plan.inputs[known++];
    call.data[side] = array->address().as<float>();
  }
  return convolve_by_onednn(call);
}

const Offer kConvolution(typeid(routine::Convolution), convolve);

}  // namespace
}  // namespace naught::cpu
