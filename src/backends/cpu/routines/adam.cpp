#include "device/routines/adam.h"

#include "backends/cpu/buffer.h"
#include "backends/cpu/sheet.h"
#include "backends/cpu/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/routines/adam.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/floats-inl.h"

// The rule's own launches cost more than the update of a small parameter, and for a SelectedRows
// they copy the rows of three tensors out and back.

HWY_BEFORE_NAMESPACE();
namespace naught::cpu::HWY_NAMESPACE {
namespace {

using namespace floats;

float* data_of(const Array* array) { return array->address().as<float>(); }

/// Steps any run of one parameter.
class Stepper {
 public:
  explicit Stepper(const RoutinePlan& plan)
      : weight_(data_of(plan.results[0])),
        mean_(data_of(plan.results[1])),
        square_(data_of(plan.results[2])) {
    const auto& settings = plan.settings<routine::Adam>();
    beta1_ = static_cast<float>(settings.beta1);
    beta2_ = static_cast<float>(settings.beta2);
    keep_ = static_cast<float>(settings.keep);
    const float root = std::sqrt(1 - *data_of(plan.results[4]));
    rate_ = static_cast<float>(settings.learning_rate) / (1 - *data_of(plan.results[3])) * root;
    floor_ = static_cast<float>(settings.epsilon) * root;
  }

  HWY_INLINE void step(int64_t first, const float* gradient, int64_t count) const {
    const Stepper own = *this;  // No store can then be taken to change the settings.
    float* weight = weight_ + first;
    float* mean = mean_ + first;
    float* square = square_ + first;
    over(count, [&](auto at) HWY_ATTR {
      const Vector g = at.load(gradient);
      const Vector m = hn::MulAdd(splat(1 - own.beta1_), g - at.load(mean), at.load(mean));
      const Vector v =
          hn::MulAdd(splat(own.beta2_), at.load(square), splat(1 - own.beta2_) * g * g);
      const Vector move = splat(own.rate_) * m / (hn::Sqrt(v) + splat(own.floor_));
      at.store(m, mean);
      at.store(v, square);
      at.store(hn::MulSub(splat(own.keep_), at.load(weight), move), weight);
    });
  }

  void fetch(int64_t first, int64_t count) const {
    for (const float* each : {weight_, mean_, square_}) {
      prefetch_start(each + first, count * sizeof(float));
    }
  }

 private:
  float* weight_;
  float* mean_;
  float* square_;
  float beta1_;
  float beta2_;
  float keep_;
  float rate_;
  float floor_;
};

/// A small parameter is in this core's cache, so threads are slow to pay.
constexpr int64_t kWorkPerElement = 2;

void step_all(const Stepper& stepper, const Array& gradient) {
  const int64_t count = gradient.shape.product();
  const auto run = [&](int64_t begin, int64_t end) HWY_ATTR {
    const int64_t first = begin * kLanes;
    stepper.step(first, data_of(&gradient) + first, std::min(end * kLanes, count) - first);
  };
  parallel_for(ceil_div(count, kLanes), count * kWorkPerElement, run);
}

/// The first mention of each row collects the gradients of the others, and takes the step.
void step_rows(const Stepper& stepper, const Array& value, const int64_t* rows, int64_t height) {
  const int64_t mentions = value.shape[0];
  const int64_t width = value.shape.product() / mentions;
  const Buffer<int64_t> first_of_row(height);  // Only the mentioned ones are ever touched.
  for (int64_t i = mentions - 1; i >= 0; --i) first_of_row[rows[i]] = i;

  const Buffer<float> totals(mentions * width);
  const Buffer<const float*> gradients(mentions);
  for (int64_t i = 0; i < mentions; ++i) {
    const float* own = gradients[i] = data_of(&value) + i * width;
    const int64_t first = first_of_row[rows[i]];
    if (first == i) continue;
    float* total = totals + first * width;
    const float* so_far = std::exchange(gradients[first], total);
    over(width, [&](auto at) HWY_ATTR { at.store(at.load(so_far) + at.load(own), total); });
    gradients[i] = nullptr;
  }

  const auto run = [&](int64_t begin, int64_t end) HWY_ATTR {
    for (int64_t i = begin; i < end; ++i) {
      if (i + kRowsAhead < end) stepper.fetch(rows[i + kRowsAhead] * width, width);
      if (gradients[i] != nullptr) stepper.step(rows[i] * width, gradients[i], width);
    }
  };
  parallel_for(mentions, mentions * width * kWorkPerElement, run);
}

bool adam(const RoutinePlan& plan) {
  const Stepper stepper(plan);
  if (const Array* rows = plan.inputs[1]) {
    step_rows(stepper, *plan.inputs[0], rows->address().as<int64_t>(), plan.results[0]->shape[0]);
  } else {
    step_all(stepper, *plan.inputs[0]);
  }
  *data_of(plan.results[3]) *= static_cast<float>(plan.settings<routine::Adam>().beta1);
  *data_of(plan.results[4]) *= static_cast<float>(plan.settings<routine::Adam>().beta2);
  return true;
}

}  // namespace
}  // namespace naught::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace naught::cpu {

NAUGHT_OFFER_ON_VECTORS(routine::Adam, adam);

}  // namespace naught::cpu
#endif
