#include "backends/cpu/routines/decoding.h"

#include "backends/cpu/routines/staging.h"
#include "backends/cpu/scratch.h"
#include "device/routines/attention.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/routines/decoding.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace naught::cpu::HWY_NAMESPACE {
namespace {

using namespace floats;

/// One query in several adjacent heads, so that the keys and values are read in long runs.
class Query {
 public:
  static constexpr int64_t kMaxHeads = 8;

  Query(const RoutinePlan& plan, int64_t sample, int64_t position, int64_t first_head,
        int64_t heads)
      : plan_(plan),
        settings_(plan.settings<routine::Attention>()),
        sample_(sample),
        position_(position),
        first_head_(first_head),
        heads_(heads),
        keys_(std::min(plan.inputs[1]->shape[1], settings_.is_causal ? position + 1 : INT64_MAX)),
        weights_(reinterpret_cast<float*>(thread_scratch<Query>(heads * keys_ * sizeof(float)))) {
    const int64_t sharing = plan.inputs[0]->shape[2] / plan.inputs[1]->shape[2];
    for (int64_t i = 0; i < heads; ++i) key_heads_[i] = (first_head + i) / sharing;
  }

  void attend() const {
    write_scores();
    for (int64_t i = 0; i < heads_; ++i) {
      if (plan_.inputs[3] != nullptr) add_bias(first_head_ + i, weights_ + i * keys_);
      normalize(first_head_ + i, weights_ + i * keys_);
    }
    mix_values();
  }

 private:
  /// In an array of [batch, length, heads, width].
  float* row_of(const Array* array, int64_t position, int64_t head) const {
    const Shape& shape = array->shape;
    return floats_in(array) + ((sample_ * shape[1] + position) * shape[2] + head) * shape[3];
  }

  /// Calls `step(head, weights, count, rows, stride)` for each short run of keys and each head.
  template <class Step>
  HWY_INLINE void over_runs(const Array* array, const Step& step) const {
    const int64_t stride = array->shape[2] * array->shape[3];
    const auto take = [&](int64_t first, auto count) HWY_ATTR {
      for (int64_t i = 0; i < heads_; ++i) {
        step(i, weights_ + i * keys_ + first, count, row_of(array, first, key_heads_[i]), stride);
      }
    };
    int64_t first = 0;
    for (; first + 4 <= keys_; first += 4) take(first, std::integral_constant<int, 4>());
    for (; first < keys_; ++first) take(first, std::integral_constant<int, 1>());
  }

  void write_scores() const {
    const int64_t width = plan_.inputs[0]->shape[3];
    const float* queries = row_of(plan_.inputs[0], position_, first_head_);
    const auto scale = static_cast<float>(settings_.scale);
    over_runs(plan_.inputs[1], [=](int64_t i, float* scores, auto count, const float* keys,
                                   int64_t stride) HWY_ATTR {
      std::array<Vector, count> sums;
      for (Vector& each : sums) each = splat(0);
      over(width, [&](auto at) HWY_ATTR {
        const Vector query = at.load(queries + i * width);
        for (int k = 0; k < count; ++k) {
          at.prefetch(keys + (k + count) * stride);
          sums[k] = hn::MulAdd(query, at.load(keys + k * stride), sums[k]);
        }
      });
      for (int k = 0; k < count; ++k) {
        scores[k] = scale * hn::GetLane(hn::SumOfLanes(Tag(), sums[k]));
      }
    });
  }

  void add_bias(int64_t head, float* scores) const {
    const Shape& shape = plan_.inputs[3]->shape;
    const int64_t matrix = sample_ % shape[0] * shape[1] + head % shape[1];
    const float* bias =
        floats_in(plan_.inputs[3]) + matrix * shape[2] * shape[3] + position_ % shape[3];
    const int64_t stride = shape[2] > 1 ? shape[3] : 0;
    for (int64_t key = 0; key < keys_; ++key) scores[key] += bias[key * stride];
  }

  void normalize(int64_t head, float* scores) const {
    const float shift = shift_for(scores, keys_);
    const float total = sum(keys_, [&](auto at) HWY_ATTR {
      const Vector power = exponential(at.load(scores) - splat(shift));
      at.store(power, scores);
      return power;
    });
    const float factor = total == 0 ? 0 : 1 / total;
    over(keys_, [&](auto at) HWY_ATTR { at.store(at.load(scores) * splat(factor), scores); });
    const Shape& shape = plan_.results[1]->shape;
    const int64_t place = (sample_ * shape[1] + head) * shape[2] + position_;
    floats_in(plan_.results[1])[place] = shift;
    floats_in(plan_.results[2])[place] = factor;
  }

  void mix_values() const {
    const int64_t width = plan_.inputs[2]->shape[3];
    float* results = row_of(plan_.results[0], position_, first_head_);
    std::fill_n(results, heads_ * width, 0);
    over_runs(plan_.inputs[2], [=](int64_t i, const float* weights, auto count, const float* values,
                                   int64_t stride) HWY_ATTR {
      std::array<Vector, count> factors;
      for (int k = 0; k < count; ++k) factors[k] = splat(weights[k]);
      over(width, [&](auto at) HWY_ATTR {
        Vector mixed = splat(0);
        for (int k = 0; k < count; ++k) {
          at.prefetch(values + (k + count) * stride);
          mixed = hn::MulAdd(factors[k], at.load(values + k * stride), mixed);
        }
        at.store(at.load(results + i * width) + mixed, results + i * width);
      });
    });
  }

  const RoutinePlan& plan_;
  routine::Attention settings_;
  int64_t sample_;
  int64_t position_;
  int64_t first_head_;
  int64_t heads_;
  int64_t keys_;
  /// A row of scores, and then of weights, for each head.
  float* weights_;
  std::array<int64_t, kMaxHeads> key_heads_{};
};

void attend_each_query(const RoutinePlan& plan) {
  const Shape& shape = plan.inputs[0]->shape;
  const int64_t heads = shape[2];
  const int64_t work = shape.product() * plan.inputs[1]->shape[1] * 2;
  parallel_for(shape[0] * shape[1] * heads, work, [&](int64_t begin, int64_t end) {
    for (int64_t count = 0; begin < end; begin += count) {
      count = std::min({end - begin, heads - begin % heads, Query::kMaxHeads});
      Query(plan, begin / heads / shape[1], begin / heads % shape[1], begin % heads, count)
          .attend();
    }
  });
}

}  // namespace
}  // namespace naught::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace naught::cpu {

HWY_EXPORT(attend_each_query);

void attend_singly(const RoutinePlan& plan) { HWY_DYNAMIC_DISPATCH(attend_each_query)(plan); }

}  // namespace naught::cpu
#endif
