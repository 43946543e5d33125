#include "backends/cpu/routines/convolution/call.h"

#include "backends/cpu/routines/offer.h"
#include "backends/cpu/threads.h"
#include "naught/cpu.h"

namespace naught::cpu {
namespace {

using enum routine::Convolution::Side;

/// A sequence is an image of one row. With no stride, the input's gradient is a convolution of the
/// output's.
std::optional<ConvolutionCall> as_two_dimensional(ConvolutionCall call) {
  if (call.format.rank > 2) return std::nullopt;
  if (call.format.rank == 1) call.sliding = {2, {SlidingAxis(), call.sliding[0]}};
  call.format.rank = 2;
  if (call.unknown != kInput) return call;
  for (SlidingAxis& axis : std::span(call.sliding.axes).first(2)) {
    if (axis.stride != 1) return std::nullopt;
    std::swap(axis.input, axis.output);
    axis.before = axis.extent() - 1 - axis.before;
  }
  std::swap(call.data[kInput], call.data[kOutput]);
  std::swap(call.channels, call.filters);
  call.unknown = kOutput;
  call.mirrored = true;
  return call;
}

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
  const std::optional<ConvolutionCall> flat = as_two_dimensional(call);
  return (flat &&
          (convolve_by_winograd(*flat) || convolve_by_planes(*flat) || convolve_by_rows(*flat))) ||
         convolve_by_onednn(call);
}

const Offer kConvolution(typeid(routine::Convolution), convolve);

}  // namespace

Division::Division(const ConvolutionCall& call, int64_t items, int64_t channels, int64_t unit,
                   bool slices_first)
    : call_(call) {
  const int64_t threads = std::clamp<int64_t>(call.work() / kWorkPerThread, 1, get_num_threads());
  const int64_t slices = slices_first ? threads : ceil_div(threads, items);
  const int64_t width = round_up(ceil_div(channels, slices), unit);
  const int64_t shares = std::clamp<int64_t>(threads / ceil_div(channels, width), 1, items);
  for (int64_t share = 0; share < shares; ++share) {
    const int64_t first = items * share / shares;
    const Range own{first, items * (share + 1) / shares - first};
    for (int64_t start = 0; start < channels; start += width) {
      tasks_.push_back({share, own, {start, std::min(width, channels - start)}});
    }
  }
  if (call.unknown == kWeight && shares > 1) {
    partials_.emplace(backend(), (shares - 1) * call.weight_size() * sizeof(float));
  }
}

void Division::run(const std::function<void(int64_t, float*)>& body) const {
  const int64_t size = call_.weight_size();
  const auto weight = [&](int64_t share) {
    const bool own = partials_ && share > 0;
    return own ? static_cast<float*>(partials_->buffer()) + (share - 1) * size
               : call_.data[kWeight];
  };
  parallel_for(std::ssize(tasks_), call_.work(), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) body(i, weight(tasks_[i].share));
  });
  if (!partials_) return;
  const int64_t last = tasks_.back().share;
  parallel_for(size, size * last, [&](int64_t begin, int64_t end) {
    float* total = weight(0) + begin;
    for (int64_t share = 1; share <= last; ++share) {
      std::transform(total, total + end - begin, weight(share) + begin, total, std::plus());
    }
  });
}

}  // namespace naught::cpu
