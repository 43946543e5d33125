#include "backends/cpu/routines/column_sums.h"
#include "backends/cpu/routines/norm_arrays.h"
#include "device/routines/gradient.h"
#include "device/routines/normalization.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/routines/channel_norm.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace naught::cpu::HWY_NAMESPACE {
namespace {

using namespace floats;
using routine::ChannelNorm;

constexpr int64_t kPasses = 3;

bool has_given_statistics(const RoutinePlan& plan) { return plan.inputs[3] != nullptr; }

void copy_given_statistics(const RoutinePlan& plan, const Statistics& to, int64_t channels) {
  std::copy_n(floats_in(plan.inputs[3]), channels, to.means);
  std::copy_n(floats_in(plan.inputs[4]), channels, to.variances);
}

std::vector<float> scales_for(const Statistics& found, const Affine& affine, int64_t channels) {
  std::vector<float> scales(channels);
  for (int64_t i = 0; i < channels; ++i) scales[i] = found.factor(i) * affine.weight[i];
  return scales;
}

/// The channels come first. One task takes a group through every step, while it is in a cache.
class Planes {
 public:
  Planes(const RoutinePlan& plan, const ChannelNorm& layout)
      : plan_(plan),
        layout_(layout),
        channels_(layout.groups * layout.members),
        sets_(layout.pools_samples ? 1 : layout.samples),
        repeats_(layout.samples / sets_),
        share_(1.0 / (repeats_ * layout.members * layout.after)),
        x_(floats_in(plan.inputs[0])),
        affine_(plan, channels_) {}

  void forward() const {
    const Statistics found = Statistics::to_write(plan_, layout_.epsilon);
    if (has_given_statistics(plan_)) return normalize_in_order(found);
    over_groups([&](int64_t group) HWY_ATTR { normalize(group, found); });
  }

  void backward() const {
    const Statistics found = Statistics::saved(plan_, layout_.epsilon);
    std::vector<double> of_weights(sets_ * channels_);
    std::vector<double> of_biases(sets_ * channels_);
    over_groups([&](int64_t group)
                    HWY_ATTR { propagate(group, found, of_weights.data(), of_biases.data()); });
    for (int64_t i = sets_ * channels_ - 1; i >= channels_; --i) {
      of_weights[i - channels_] += of_weights[i];
      of_biases[i - channels_] += of_biases[i];
    }
    std::vector<float> sums(of_weights.begin(), of_weights.begin() + channels_);
    sums.insert(sums.end(), of_biases.begin(), of_biases.begin() + channels_);
    give_parameter_gradients(plan_, sums);
  }

 private:
  template <class Body>
  void over_groups(const Body& body) const {
    const int64_t work = layout_.samples * channels_ * (layout_.after + kLanes) * kPasses;
    parallel_for(sets_ * layout_.groups, work, [&](int64_t begin, int64_t end) {
      for (int64_t group = begin; group < end; ++group) body(group);
    });
  }

  /// Calls `body(start)` for a plane of the first sample, and its like in those pooled with it.
  template <class Body>
  HWY_INLINE void over_repeats(int64_t plane, const Body& body) const {
    for (int64_t i = 0; i < repeats_; ++i) body((i * channels_ + plane) * layout_.after);
  }

  /// The mean of `term(x)` over a group, whose planes in one sample are adjacent.
  template <class Term>
  HWY_INLINE float mean_of(int64_t group, const Term& term) const {
    Sums<1> sums;
    over_repeats(group * layout_.members, [&](int64_t start) HWY_ATTR {
      sums.add(layout_.members * layout_.after,
               [&](auto at) HWY_ATTR { return std::array{term(at.load(x_ + start))}; });
    });
    return sums.total(0) * share_;
  }

  void normalize(int64_t group, const Statistics& found) const {
    found.means[group] = mean_of(group, [](Vector x) HWY_ATTR { return x; });
    const Vector mean = splat(found.means[group]);
    found.variances[group] =
        mean_of(group, [&](Vector x) HWY_ATTR { return (x - mean) * (x - mean); });
    const float factor = found.factor(group);
    const int64_t next_group = layout_.members * layout_.after;
    float* result = floats_in(plan_.results[0]);
    for (int64_t plane = group * layout_.members; plane < (group + 1) * layout_.members; ++plane) {
      const Vector scale = splat(factor * affine_.weight[plane % channels_]);
      const Vector bias = splat(affine_.bias[plane % channels_]);
      over_repeats(plane, [&](int64_t start) HWY_ATTR {
        const float* x = x_ + start;
        over(layout_.after, [&](auto at) HWY_ATTR {
          at.prefetch(x + next_group);
          at.store(hn::MulAdd(at.load(x) - mean, scale, bias), result + start);
        });
      });
    }
  }

  /// With no statistics to find, the planes are taken as they lie in memory.
  void normalize_in_order(const Statistics& found) const {
    copy_given_statistics(plan_, found, channels_);
    const std::vector<float> scales = scales_for(found, affine_, channels_);
    const int64_t planes = layout_.samples * channels_;
    over_bands_in_parallel(planes, layout_.after, 2, [&](const Band band) HWY_ATTR {
      const BandWriter y(*plan_.results[0], band);
      const float* x = x_ + band.start();
      int64_t channel = band.first_row % channels_;
      for (int64_t i = 0; i < band.rows; ++i, x += band.width) {
        const Vector mean = splat(found.means[channel]);
        const Vector scale = splat(scales[channel]);
        const Vector bias = splat(affine_.bias[channel]);
        float* row = y.row(i);
        over(band.width,
             [&](auto at) HWY_ATTR { at.store(hn::MulAdd(at.load(x) - mean, scale, bias), row); });
        channel = channel + 1 < channels_ ? channel + 1 : 0;
      }
    });
  }

  void propagate(int64_t group, const Statistics& found, double* of_weights,
                 double* of_biases) const {
    const float* pulls = floats_in(plan_.inputs.back());
    const Vector mean = splat(found.means[group]);
    const float factor = found.factor(group);
    const int64_t first = group * layout_.members;
    double total = 0;
    double moment = 0;
    for (int64_t plane = first; plane < first + layout_.members; ++plane) {
      Sums<2> sums;
      over_repeats(plane, [&](int64_t start) HWY_ATTR {
        sums.add(layout_.after, [&](auto at) HWY_ATTR {
          const Vector g = at.load(pulls + start);
          return std::array{g, g * (at.load(x_ + start) - mean)};
        });
      });
      of_biases[plane] = sums.total(0);
      of_weights[plane] = sums.total(1) * factor;
      total += of_biases[plane] * affine_.weight[plane % channels_];
      moment += of_weights[plane] * affine_.weight[plane % channels_];
    }
    if (has_given_statistics(plan_)) total = moment = 0;
    const Vector level = splat(-total * share_);
    const Vector slope = splat(moment * share_ * factor);
    float* result = floats_in(plan_.results[0]);
    for (int64_t plane = first; plane < first + layout_.members; ++plane) {
      const Vector weight = splat(affine_.weight[plane % channels_]);
      over_repeats(plane, [&](int64_t start) HWY_ATTR {
        const float* x = x_ + start;
        over(layout_.after, [&](auto at) HWY_ATTR {
          const Vector centred = at.load(pulls + start) * weight + level;
          at.store(hn::NegMulAdd(at.load(x) - mean, slope, centred) * splat(factor),
                   result + start);
        });
      });
    }
  }

  const RoutinePlan& plan_;
  ChannelNorm layout_;
  int64_t channels_;
  /// The sets of samples that have statistics of their own, and the samples in each.
  int64_t sets_;
  int64_t repeats_;
  double share_;
  const float* x_;
  Affine affine_;
};

/// Batch norm with the channels last, so that each is a column.
class Columns {
 public:
  Columns(const RoutinePlan& plan, const ChannelNorm& layout)
      : plan_(plan),
        epsilon_(layout.epsilon),
        rows_(layout.samples * layout.before),
        width_(layout.groups),
        x_(floats_in(plan.inputs[0])),
        affine_(plan, width_) {}

  void forward() const {
    const Statistics found = Statistics::to_write(plan_, epsilon_);
    const float* means = found.means;
    has_given_statistics(plan_) ? copy_given_statistics(plan_, found, width_) : measure(found);
    const std::vector<float> scales = scales_for(found, affine_, width_);
    write([x = x_, means, scale = scales.data(), bias = affine_.bias](auto at,
                                                                      int64_t start) HWY_ATTR {
      return hn::MulAdd(at.load(x + start) - at.load(means), at.load(scale), at.load(bias));
    });
  }

  void backward() const {
    const Statistics found = Statistics::saved(plan_, epsilon_);
    const float* means = found.means;
    const float* pulls = floats_in(plan_.inputs.back());
    std::vector<float> sums = sums_of<2>([x = x_, means, pulls](auto at, int64_t start) HWY_ATTR {
      const Vector g = at.load(pulls + start);
      return std::array{g * (at.load(x + start) - at.load(means)), g};
    });
    std::vector<float> slopes(width_);
    std::vector<float> levels(width_);
    for (int64_t i = 0; i < width_; ++i) {
      sums[i] *= found.factor(i);
      if (has_given_statistics(plan_)) continue;
      slopes[i] = sums[i] * found.factor(i) / rows_;
      levels[i] = sums[width_ + i] / rows_;
    }
    give_parameter_gradients(plan_, sums);
    const std::vector<float> scales = scales_for(found, affine_, width_);
    write([x = x_, means, pulls, scale = scales.data(), slope = slopes.data(),
           level = levels.data()](auto at, int64_t start) HWY_ATTR {
      return at.load(scale) * hn::NegMulAdd(at.load(x + start) - at.load(means), at.load(slope),
                                            at.load(pulls + start) - at.load(level));
    });
  }

 private:
  void measure(const Statistics& found) const {
    const auto store_means = [&](float* to, const auto& term) {
      const std::vector<float> sums = sums_of<1>(term);
      for (int64_t i = 0; i < width_; ++i) to[i] = sums[i] / rows_;
    };
    store_means(found.means, [x = x_](auto at, int64_t start)
                                 HWY_ATTR { return std::array{at.load(x + start)}; });
    store_means(found.variances, [x = x_, means = found.means](auto at, int64_t start) HWY_ATTR {
      const Vector gap = at.load(x + start) - at.load(means);
      return std::array{gap * gap};
    });
  }

  /// `terms(place, start)` gives kCount vectors for a place in the row that begins at `start`.
  template <size_t kCount, class Terms>
  std::vector<float> sums_of(const Terms& terms) const {
    constexpr int64_t kRowsAtOnce = 8;
    const auto add = [terms, width = width_](int64_t begin, int64_t end, float* sums) HWY_ATTR {
      for (int64_t first = begin; first < end; first += kRowsAtOnce) {
        over(width, [&](auto at) HWY_ATTR {
          std::array<Vector, kCount> own = terms(at, first * width);
          for (int64_t row = first + 1; row < std::min(first + kRowsAtOnce, end); ++row) {
            const auto more = terms(at, row * width);
            for (size_t k = 0; k < kCount; ++k) own[k] += more[k];
          }
          for (size_t k = 0; k < kCount; ++k) {
            at.store(at.load(sums + k * width) + own[k], sums + k * width);
          }
        });
      }
    };
    return column_sums(rows_, width_, kCount * width_, add);
  }

  template <class Value>
  void write(const Value& value) const {
    over_bands_in_parallel(rows_, width_, 2, [&, value](const Band band) HWY_ATTR {
      const BandWriter out(*plan_.results[0], band);
      for (int64_t i = 0; i < band.rows; ++i) {
        const int64_t start = band.start() + i * band.width;
        float* row = out.row(i);
        over(band.width, [&](auto at) HWY_ATTR { at.store(value(at, start), row); });
      }
    });
  }

  const RoutinePlan& plan_;
  double epsilon_;
  int64_t rows_;
  int64_t width_;
  const float* x_;
  Affine affine_;
};

/// Calls `run` with the kernel that suits the layout, if one does.
template <class Run>
bool with_kernel(const RoutinePlan& plan, const ChannelNorm& layout, const Run& run) {
  if (plan.inputs[0]->dtype != DType::float32) return false;
  if (layout.pools_samples && layout.members == 1 && layout.after == 1) {
    run(Columns(plan, layout));
    return true;
  }
  if (layout.before == 1) run(Planes(plan, layout));
  return layout.before == 1;
}

bool channel_norm_forward(const RoutinePlan& plan) {
  return with_kernel(plan, plan.settings<ChannelNorm>(), [](const auto& own) { own.forward(); });
}

bool channel_norm_backward(const RoutinePlan& plan) {
  return with_kernel(plan, plan.settings<routine::Gradient<ChannelNorm>>().forward,
                     [](const auto& own) { own.backward(); });
}

}  // namespace
}  // namespace naught::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace naught::cpu {

NAUGHT_OFFER_ON_VECTORS(routine::ChannelNorm, channel_norm_forward);
NAUGHT_OFFER_ON_VECTORS(routine::Gradient<routine::ChannelNorm>, channel_norm_backward);

}  // namespace naught::cpu
#endif
