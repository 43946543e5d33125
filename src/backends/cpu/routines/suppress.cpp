#include "backends/cpu/routines/offer.h"
#include "backends/cpu/threads.h"
#include "device/routines/detection.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/routines/suppress.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/each-inl.h"

HWY_BEFORE_NAMESPACE();
namespace naught::cpu::HWY_NAMESPACE {
namespace {

/// The boxes kept so far, field by field, so that a candidate meets a vector of them at a time.
template <class T>
class Kept {
 public:
  explicit Kept(T margin) : margin_(margin) {}

  int64_t count() const { return count_; }

  void add(const T* box) {
    const int64_t lane = count_++ % kLanes;
    if (lane == 0) blocks_.emplace_back(kVacant);
    Block& block = blocks_.back();
    for (int k = 0; k < 4; ++k) block[k * kLanes + lane] = box[k];
    block[4 * kLanes + lane] = area_of(box);
  }

  bool overlaps(const T* box, T threshold) const {
    const hn::ScalableTag<T> d;
    const auto margin = hn::Set(d, margin_);
    const auto area = hn::Set(d, area_of(box));
    for (const Block& block : blocks_) {
      const auto field = [&](int k) HWY_ATTR { return hn::LoadU(d, &block[k * kLanes]); };
      const auto shared_side = [&](int k) HWY_ATTR {
        const auto side =
            hn::Min(field(k + 2), hn::Set(d, box[k + 2])) - hn::Max(field(k), hn::Set(d, box[k]));
        return hn::IfThenElseZero(side >= hn::Zero(d), side + margin);
      };
      const auto shared = shared_side(0) * shared_side(1);
      if (!hn::AllFalse(d, shared / (field(4) + area - shared) > hn::Set(d, threshold))) {
        return true;
      }
    }
    return false;
  }

 private:
  static constexpr int64_t kLanes = hn::MaxLanes(hn::ScalableTag<T>());
  /// Four edges and the area.
  using Block = std::array<T, 5 * kLanes>;
  /// NaN exceeds no threshold.
  static constexpr Block kVacant = [] {
    Block block;
    block.fill(std::numeric_limits<T>::quiet_NaN());
    return block;
  }();

  T area_of(const T* box) const {
    return (box[2] - box[0] + margin_) * (box[3] - box[1] + margin_);
  }

  T margin_;
  int64_t count_ = 0;
  std::vector<Block> blocks_;
};

template <class T>
void sweep(const RoutinePlan& plan, int64_t begin, int64_t end) {
  const auto& settings = plan.settings<routine::Suppress>();
  const T* boxes = plan.inputs[0]->address().as<T>();
  const Bool* eligible = plan.inputs[2] != nullptr ? plan.inputs[2]->address().as<Bool>() : nullptr;
  Bool* keeps = plan.results[0]->address().as<Bool>();
  Kept<T> kept(static_cast<T>(settings.margin));
  auto threshold = static_cast<T>(settings.threshold);
  for (int64_t i = begin; i < end; ++i) {
    const bool keep = kept.count() < settings.limit && (eligible == nullptr || eligible[i] != 0) &&
                      (threshold == kInfinity || !kept.overlaps(boxes + 4 * i, threshold));
    keeps[i] = Bool{keep};
    if (!keep) continue;
    kept.add(boxes + 4 * i);
    if (threshold > 0.5) threshold *= static_cast<T>(settings.decay);
  }
}

bool suppress(const RoutinePlan& plan) {
  const int64_t count = plan.inputs[0]->shape[0];
  std::vector<int64_t> starts{0};
  if (plan.inputs[1] != nullptr) {
    const auto* groups = plan.inputs[1]->address().as<int64_t>();
    for (int64_t i = 1; i < count; ++i) {
      if (groups[i] != groups[i - 1]) starts.push_back(i);
    }
  }
  const int64_t runs = std::ssize(starts);
  starts.push_back(count);
  const auto run = plan.inputs[0]->dtype == DType::float32 ? sweep<float> : sweep<double>;
  parallel_for(runs, count * (count / runs + 32), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) run(plan, starts[i], starts[i + 1]);
  });
  return true;
}

}  // namespace
}  // namespace naught::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace naught::cpu {

HWY_EXPORT(suppress);

const Offer kSuppress(typeid(routine::Suppress),
                      [](const RoutinePlan& plan) { return HWY_DYNAMIC_DISPATCH(suppress)(plan); });

}  // namespace naught::cpu
#endif
