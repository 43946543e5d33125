#include "device/routines/sampling.h"

#include "backends/cpu/routines/offer.h"
#include "backends/cpu/threads.h"
#include "naught/cpu.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/routines/sampling.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/routines/panel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace naught::cpu::HWY_NAMESPACE {
namespace {

/// The pixels around each of a run of points, and their weights.
template <class T>
class Taps {
 public:
  static constexpr int64_t kRun = 128;
  static constexpr int kNoSlope = -1;

  Taps(const RoutinePlan& plan, const Array& x, bool floors)
      : sizes_(x.shape.slice(2, x.shape.rank())),
        coordinates_(plan.inputs.subspan(1)),
        floors_(floors) {}

  /// With `slope`, the weights give the derivative along that axis.
  void locate(int64_t image, int64_t first, int64_t count, int slope = kNoSlope) {
    count_ = count;
    corners_ = floors_ ? 1 : 1 << sizes_.rank();
    const int64_t point = image * coordinates_[0]->shape[1] + first;
    sizes_.rank() == 2 ? locate_in<2>(point, slope) : locate_in<3>(point, slope);
  }

  template <int kLanes>
  void read(const ChannelPanel<T, kLanes>& panel, Pack<T, kLanes>* HWY_RESTRICT samples) const {
    if (floors_) {
      for (int64_t i = 0; i < count_; ++i) samples[i] = panel[pixels_[0][i]];
      return;
    }
    const auto face = [&](int first, int64_t i) {
      const auto term = [&](int k) {
        return panel[pixels_[first + k][i]] * weights_[first + k][i];
      };
      return (term(0) + term(1)) + (term(2) + term(3));
    };
    for (int64_t i = 0; i < count_; ++i) samples[i] = face(0, i);
    for (int64_t i = 0; i < count_ && corners_ == 8; ++i) samples[i] += face(4, i);
  }

  /// The adjoint.
  template <class P>
  void spread(const P* samples, P* HWY_RESTRICT panel) const {
    for (int corner = 0; corner < corners_; ++corner) {
      for (int64_t i = 0; i < count_; ++i) {
        panel[pixels_[corner][i]] += floors_ ? samples[i] : samples[i] * weights_[corner][i];
      }
    }
  }

 private:
  using Reals = Pack<T>;
  using Integers = Pack<int32_t, kWidest<T>>;

  /// The pixels before and after some points along one axis.
  struct Sides {
    Sides() = default;
    HWY_INLINE Sides(Reals at, int32_t size, bool slope) {
      const Reals before = Reals{} - 2;
      const Reals beyond = Reals{} + static_cast<T>(size + 1);
      // NaN is outside, and stays in the weights.
      const Reals near = at < before ? before : (at > beyond ? beyond : at);
      const Integers cut = __builtin_convertvector(near >= before ? near : before, Integers);
      const Reals whole = __builtin_convertvector(cut, Reals);
      const Reals low = whole > near ? whole - 1 : whole;
      pixels[0] = __builtin_convertvector(low, Integers);
      pixels[1] = pixels[0] + 1;
      for (int side = 0; side < 2; ++side) {
        outside[side] = (pixels[side] | (size - 1 - pixels[side])) >> 31;
      }
      weights[1] = slope ? near - near + 1 : near - low;
      weights[0] = (slope ? T{0} : T{1}) - weights[1];
    }

    std::array<Integers, 2> pixels;
    /// -1 or 0.
    std::array<Integers, 2> outside;
    std::array<Reals, 2> weights;
  };

  template <int kRank>
  void locate_in(int64_t point, int slope) {
    std::array<const T*, kRank> at;
    std::array<int32_t, kRank> sizes;
    alignas(64) std::array<std::array<T, kRun>, kRank> short_run;
    const int64_t count = round_up(count_, kWidest<T>);
    for (int axis = 0; axis < kRank; ++axis) {
      sizes[axis] = static_cast<int32_t>(sizes_[axis]);
      at[axis] = coordinates_[axis]->address().template as<T>() + point;
      if (count == count_) continue;
      std::fill_n(std::copy_n(at[axis], count_, short_run[axis].data()), count - count_, T{0});
      at[axis] = short_run[axis].data();
    }
    for (int64_t i = 0; i < count; i += kWidest<T>) {
      std::array<Sides, kRank> all;
#pragma GCC unroll 3
      for (int axis = 0; axis < kRank; ++axis) {
        all[axis] = Sides(load_pack<Reals>(at[axis] + i), sizes[axis], axis == slope);
      }
#pragma GCC unroll 8
      for (int corner = 0; corner < 1 << kRank; ++corner) {
        Integers pixel{};
        Integers outside{};
        Reals weight = Reals{} + 1;
#pragma GCC unroll 3
        for (int axis = 0; axis < kRank; ++axis) {
          const Sides& sides = all[axis];
          const int side = corner >> axis & 1;
          pixel = pixel * sizes[axis] + sides.pixels[side];
          outside |= sides.outside[side];
          weight *= sides.weights[side];
        }
        store_pack(&pixels_[corner][i], pixel | outside);
        store_pack(&weights_[corner][i], weight);
      }
    }
  }

  Shape sizes_;
  std::span<const Array* const> coordinates_;
  bool floors_;
  int corners_ = 1;
  int64_t count_ = 0;
  alignas(64) std::array<std::array<int32_t, kRun>, 8> pixels_;
  alignas(64) std::array<std::array<T, kRun>, 8> weights_;
};

/// Calls `body(unit, begin, end)` on ranges of each unit's points. Each call packs a panel, so a
/// unit is cut only if there are threads to spare.
template <class Body>
void share_out(int64_t units, int64_t points, int64_t work, const Body& body) {
  const int64_t threads = std::clamp<int64_t>(work / kWorkPerThread, 1, get_num_threads());
  const int64_t shares = ceil_div(threads, units);
  parallel_for(units * shares, work, [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      const int64_t share = task % shares;
      body(task / shares, points * share / shares, points * (share + 1) / shares);
    }
  });
}

int64_t work_of(const Array& samples) {
  return samples.shape[0] * samples.shape[2] * (2 * samples.shape[1] + 16);
}

template <class T, int kLanes>
struct Forward {
  explicit Forward(const RoutinePlan& plan)
      : plan(plan), x(*plan.inputs[0]), samples(*plan.results[0]) {}

  void run() const {
    const int64_t panels = plan.inputs[0]->shape[0] * x.count();
    share_out(panels, samples.length, work_of(*plan.results[0]),
              [&](int64_t unit, int64_t begin, int64_t end) {
                const int64_t image = unit / x.count();
                const int64_t block = unit % x.count();
                const ChannelPanel<T, kLanes> panel(x.rows(image, block));
                Taps<T> taps(plan, *plan.inputs[0], plan.settings<routine::Sample>().floors);
                std::array<Pack<T, kLanes>, Taps<T>::kRun> packs;
                for (int64_t first = begin; first < end; first += Taps<T>::kRun) {
                  const int64_t count = std::min(Taps<T>::kRun, end - first);
                  taps.locate(image, first, count);
                  taps.read(panel, packs.data());
                  unpack_rows(samples.rows(image, block, first, count), packs.data());
                }
              });
  }

  const RoutinePlan& plan;
  Blocks<T, kLanes> x;
  Blocks<T, kLanes> samples;
};

template <class T, int kLanes>
struct Backward {
  explicit Backward(const RoutinePlan& plan)
      : plan(plan), x(*plan.results[0]), samples(*plan.inputs[0]) {}

  void run() const {
    const Array& result = *plan.results[0];
    const int64_t work = work_of(*plan.inputs[0]) + result.shape.product();
    parallel_for(result.shape[0] * x.count(), work, [&](int64_t begin, int64_t end) {
      for (int64_t unit = begin; unit < end; ++unit) spread(unit / x.count(), unit % x.count());
    });
  }

  void spread(int64_t image, int64_t block) const {
    sum_into<kLanes>(x.rows(image, block), [&](Pack<T, kLanes>* panel) {
      Taps<T> taps(plan, *plan.results[0], plan.settings<routine::SampleBackward>().floors);
      std::array<Pack<T, kLanes>, Taps<T>::kRun> packs;
      for (int64_t first = 0; first < samples.length; first += Taps<T>::kRun) {
        const int64_t count = std::min(Taps<T>::kRun, samples.length - first);
        taps.locate(image, first, count);
        pack_rows(packs.data(), samples.rows(image, block, first, count));
        taps.spread(packs.data(), panel);
      }
    });
  }

  const RoutinePlan& plan;
  Blocks<T, kLanes> x;
  Blocks<T, kLanes> samples;
};

template <class T, int kLanes>
struct Slopes {
  explicit Slopes(const RoutinePlan& plan)
      : plan(plan), x(*plan.inputs[0]), samples(*plan.inputs.back()) {}

  void run() const {
    const int64_t work = 2 * work_of(*plan.inputs.back());
    share_out(plan.inputs[0]->shape[0], samples.length, work,
              [&](int64_t image, int64_t begin, int64_t end) {
                for (int64_t block = 0; block < x.count(); ++block) {
                  add_block(image, block, begin, end);
                }
              });
  }

  void add_block(int64_t image, int64_t block, int64_t begin, int64_t end) const {
    constexpr int64_t kRun = Taps<T>::kRun;
    const ChannelPanel<T, kLanes> panel(x.rows(image, block));
    Taps<T> taps(plan, *plan.inputs[0], /*floors=*/false);
    std::array<Pack<T, kLanes>, kRun> packs;
    alignas(64) std::array<T, kLanes * kRun> slopes;
    for (int64_t first = begin; first < end; first += kRun) {
      const int64_t count = std::min(kRun, end - first);
      const Rows<T> pulls = samples.rows(image, block, first, count);
      for (int axis = 0; axis < std::ssize(plan.results); ++axis) {
        taps.locate(image, first, count, axis);
        taps.read(panel, packs.data());
        unpack_rows(Rows<T>{slopes.data(), pulls.count, count, kRun}, packs.data());
        T* totals = plan.results[axis]->address().template as<T>() + image * samples.length + first;
        if (block == 0) std::fill_n(totals, count, T{0});
        for (int64_t lane = 0; lane < pulls.count; ++lane) {
          const T* pull = pulls.data + lane * pulls.stride;
#pragma omp simd
          for (int64_t i = 0; i < count; ++i) totals[i] += slopes[lane * kRun + i] * pull[i];
        }
      }
    }
  }

  const RoutinePlan& plan;
  Blocks<T, kLanes> x;
  Blocks<T, kLanes> samples;
};

int64_t taps_of(const RoutinePlan& plan) { return 4 * plan.inputs[1]->shape.product(); }

bool sample(const RoutinePlan& plan) {
  // Pixels are counted in 32 bits, and along each axis exactly in a float.
  const Shape sizes = plan.inputs[0]->shape.slice(2, plan.inputs[0]->shape.rank());
  if (sizes.product() >= 1 << 30 || std::ranges::max(sizes) >= 1 << 24) return false;
  return run_in_blocks<Forward>(plan, *plan.inputs[0], taps_of(plan));
}

bool sample_backward(const RoutinePlan& plan) {
  return run_in_blocks<Backward>(plan, *plan.results[0], taps_of(plan));
}

bool sample_slopes(const RoutinePlan& plan) {
  return run_in_blocks<Slopes>(plan, *plan.inputs[0], taps_of(plan));
}

}  // namespace
}  // namespace naught::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace naught::cpu {

HWY_EXPORT(sample);
HWY_EXPORT(sample_backward);
HWY_EXPORT(sample_slopes);

const Offer kSample(typeid(routine::Sample),
                    [](const RoutinePlan& plan) { return HWY_DYNAMIC_DISPATCH(sample)(plan); });
const Offer kSampleBackward(typeid(routine::SampleBackward), [](const RoutinePlan& plan) {
  return HWY_DYNAMIC_DISPATCH(sample_backward)(plan);
});
const Offer kSampleSlopes(typeid(routine::SampleSlopes), [](const RoutinePlan& plan) {
  return HWY_DYNAMIC_DISPATCH(sample_slopes)(plan);
});

}  // namespace naught::cpu
#endif
