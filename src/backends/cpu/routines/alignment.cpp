#include "device/routines/alignment.h"

#include <vector>

#include "backends/cpu/routines/offer.h"
#include "backends/cpu/routines/staging.h"
#include "device/routines/gradient.h"

// The log-probabilities of the states are doubles, but their differences, which alone go through
// exp and log, need only float32. A last step that emits nothing joins the two final states.

namespace naught::cpu {
namespace {

constexpr int64_t kWays = 3;
/// So many unreachable states come before the first.
constexpr int64_t kMargin = kWays - 1;

class Sequence {
 public:
  Sequence(const RoutinePlan& plan, const Array& weights, int64_t index)
      : shape_(plan.inputs[0]->shape),
        index_(index),
        classes_(plan.inputs[1]->address().as<int64_t>() + index * weights.shape[3]),
        frames_(plan.inputs[2]->address().as<int64_t>()[index]),
        states_(2 * plan.inputs[3]->address().as<int64_t>()[index] + 1),
        weights_(floats_in(&weights) + index * weights.strides[0]) {}

  double log_likelihood(const float* log_probs) const {
    const Loop exponentials = find_math_loop(expr::Op::exp, DType::float32);
    const Loop logarithms = find_math_loop(expr::Op::log, DType::float32);
    std::vector<double> reached(kMargin + states_, -kInfinity);
    std::vector<double> barriers(states_, -kInfinity);
    std::vector<double> tops(states_);
    std::vector<float> ways(round_up(kWays * states_, kGroup));
    std::vector<float> totals(round_up(states_, kGroup));
    reached[kMargin] = 0;
    for (int64_t s = kMargin; s < states_; ++s) {
      if (classes_[s] != classes_[s - kMargin]) barriers[s] = 0;
    }
    for (int64_t time = 0; time <= frames_; ++time) {
      for (int64_t s = 0; s < states_; ++s) {
        const std::array from{reached[s + 2], reached[s + 1], reached[s] + barriers[s]};
        const double top = std::max(std::max(from[0], from[1]), from[2]);
        tops[s] = top == -kInfinity ? 0 : top;
        for (int64_t way = 0; way < kWays; ++way) ways[way * states_ + s] = from[way] - tops[s];
      }
      exponentials(ways.data(), ways.data(), nullptr, nullptr, kWays * states_, 1);
      std::copy_n(ways.data(), kWays * states_, weights_at(time));
      for (int64_t s = 0; s < states_; ++s) {
        totals[s] = ways[s] + ways[states_ + s] + ways[2 * states_ + s];
      }
      logarithms(totals.data(), totals.data(), nullptr, nullptr, states_, 1);
      for (int64_t s = 0; s < states_; ++s) {
        const double emitted = time < frames_ ? log_probs[frame_at(time) + classes_[s]] : 0;
        reached[kMargin + s] = tops[s] + totals[s] + emitted;
      }
    }
    return reached.back();
  }

  void propagate(double gradient, float* of_log_probs) const {
    for (int64_t time = 0; time < shape_[0]; ++time) {
      std::fill_n(of_log_probs + frame_at(time), shape_[2], 0);
    }
    std::vector<double> pulls(states_);
    std::vector<double> passed(kMargin + states_);
    pulls.back() = gradient;
    for (int64_t time = frames_; time > 0; --time) {
      const float* ways = weights_at(time);
      std::ranges::fill(passed, 0);
      for (int64_t s = 0; s < states_; ++s) {
        const double total = double{ways[s]} + ways[states_ + s] + ways[2 * states_ + s];
        pulls[s] = total == 0 ? 0 : pulls[s] / total;
      }
      for (int64_t way = 0; way < kWays; ++way, ways += states_) {
        for (int64_t s = 0; s < states_; ++s) passed[kMargin + s - way] += pulls[s] * ways[s];
      }
      std::copy_n(passed.begin() + kMargin, states_, pulls.begin());
      float* frame = of_log_probs + frame_at(time - 1);
      for (int64_t s = 0; s < states_; ++s) frame[classes_[s]] += pulls[s];
    }
  }

 private:
  int64_t frame_at(int64_t time) const { return (time * shape_[1] + index_) * shape_[2]; }
  float* weights_at(int64_t time) const { return weights_ + time * kWays * states_; }

  const Shape& shape_;
  int64_t index_;
  const int64_t* classes_;
  int64_t frames_;
  int64_t states_;
  float* weights_;
};

template <class Body>
bool over_sequences(const RoutinePlan& plan, const Array& weights, const Body& body) {
  if (plan.inputs[0]->dtype != DType::float32) return false;
  parallel_for(weights.shape[0], 16 * weights.shape.product(), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) body(i, Sequence(plan, weights, i));
  });
  return true;
}

bool align(const RoutinePlan& plan) {
  return over_sequences(plan, *plan.results[1], [&](int64_t i, const Sequence& sequence) {
    plan.results[0]->address().as<double>()[i] = sequence.log_likelihood(floats_in(plan.inputs[0]));
  });
}

bool align_backward(const RoutinePlan& plan) {
  return over_sequences(plan, *plan.inputs[5], [&](int64_t i, const Sequence& sequence) {
    sequence.propagate(plan.inputs[6]->address().as<double>()[i], floats_in(plan.results[0]));
  });
}

const Offer kAlignment(typeid(routine::Alignment), align);
const Offer kAlignmentBackward(typeid(routine::Gradient<routine::Alignment>), align_backward);

}  // namespace
}  // namespace naught::cpu
