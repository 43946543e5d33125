#include <cmath>

#include "backends/cpu/backend.h"
#include "backends/cpu/routines/offer.h"
#include "backends/cpu/threads.h"
#include "device/routines/pdist.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/routines/pdist.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/each-inl.h"

HWY_BEFORE_NAMESPACE();
namespace naught::cpu::HWY_NAMESPACE {

// The points are packed into panels, in which a vector holds one coordinate of as many points as it
// has lanes. That keeps vectors full whatever the number of coordinates.

/// Long sums are done in runs, to keep their digits.
constexpr int64_t kRun = 256;
/// The coordinates that the gradient takes at once.
constexpr int64_t kStride = HWY_TARGET == HWY_AVX3 ? 8 : 4;

enum class Norm { one, two, infinity };

template <class T>
struct Points {
  using Tag = hn::ScalableTag<T>;
  using Vector = hn::Vec<Tag>;
  static constexpr int64_t kLanes = hn::MaxLanes(Tag());

  explicit Points(const Array& x)
      : count(x.shape[0]),
        width(x.shape[1]),
        padded_width(round_up(width, kStride)),
        panels(ceil_div(count, kLanes)),
        storage(backend(), panels * padded_width * kLanes * sizeof(T)) {
    std::fill_n(panel(0), panels * padded_width * kLanes, T{0});
    const T* row = x.address().as<T>();
    for (int64_t i = 0, length = width; i < count; ++i, row += length) {
      T* column = point(i);
#pragma GCC unroll 8
      for (int64_t k = 0; k < length; ++k) column[k * kLanes] = row[k];
    }
  }

  T* panel(int64_t index) const {
    return static_cast<T*>(storage.buffer()) + index * padded_width * kLanes;
  }
  /// Its coordinates are kLanes apart.
  T* point(int64_t i) const { return panel(i / kLanes) + i % kLanes; }
  /// The position of the pair (i, j) is this plus j.
  int64_t pairs_from(int64_t i) const { return i * (2 * count - i - 3) / 2 - 1; }

  int64_t count;
  int64_t width;
  int64_t padded_width;
  int64_t panels;
  Storage storage;
};

template <Norm kNorm, class Vector>
HWY_INLINE Vector merged(Vector a, Vector b) {
  if constexpr (kNorm != Norm::infinity) return hn::Add(a, b);
  return hn::IfThenElse(hn::Or(hn::Gt(a, b), hn::IsNaN(a)), a, b);
}

/// The distances between the points of two panels.
template <Norm kNorm, class T>
void measure_block(const Points<T>& points, int64_t near, int64_t far, T* distances) {
  using Vector = typename Points<T>::Vector;
  constexpr int64_t kLanes = Points<T>::kLanes;
  const typename Points<T>::Tag d;
  const T* own = points.panel(near);
  const T* others = points.panel(far);
  std::array<Vector, kLanes> totals;
  for (Vector& each : totals) each = hn::Zero(d);
  for (int64_t first = 0; first < points.width; first += kRun) {
    std::array<Vector, kLanes> run;
    for (Vector& each : run) each = hn::Zero(d);
    for (int64_t k = first; k < std::min(first + kRun, points.width); ++k) {
      const Vector other = hn::LoadU(d, others + k * kLanes);
#pragma GCC unroll 16
      for (int64_t row = 0; row < kLanes; ++row) {
        const Vector gap = hn::Sub(other, hn::Set(d, own[k * kLanes + row]));
        run[row] = kNorm == Norm::two ? hn::MulAdd(gap, gap, run[row])
                                      : merged<kNorm>(run[row], hn::Abs(gap));
      }
    }
#pragma GCC unroll 16
    for (int64_t row = 0; row < kLanes; ++row) {
      totals[row] = merged<kNorm>(totals[row], run[row]);
    }
  }

  const int64_t start = far * kLanes;
  const int64_t end = std::min(start + kLanes, points.count);
  for (int64_t i = near * kLanes; i < std::min((near + 1) * kLanes, end - 1); ++i) {
    const Vector found = kNorm == Norm::two ? hn::Sqrt(totals[i % kLanes]) : totals[i % kLanes];
    const int64_t pairs = points.pairs_from(i);
    if (near < far && end - start == kLanes) {
      hn::StoreU(found, d, distances + pairs + start);
      continue;
    }
    std::array<T, kLanes> lanes;
    hn::StoreU(found, d, lanes.data());
    for (int64_t j = std::max(start, i + 1); j < end; ++j) distances[pairs + j] = lanes[j - start];
  }
}

template <Norm kNorm, class T>
void forward(const Array& distances, const Array& x) {
  const Points<T> points(x);
  const auto measure = [&](int64_t near) {
    for (int64_t far = near; far < points.panels; ++far) {
      measure_block<kNorm>(points, near, far, distances.address().as<T>());
    }
  };
  // An early panel goes with a late one, so that the tasks are equal.
  const int64_t work = points.count * points.count * (points.width + 8) / 8;
  parallel_for(ceil_div(points.panels, 2), work, [&](int64_t begin, int64_t end) {
    for (int64_t near = begin; near < end; ++near) {
      measure(near);
      if (points.panels - 1 - near != near) measure(points.panels - 1 - near);
    }
  });
}

/// Each panel sums over all the points by itself, so threads share nothing.
template <Norm kNorm, class T>
struct Gradient {
  using Vector = typename Points<T>::Vector;
  static constexpr int64_t kLanes = Points<T>::kLanes;

  const Points<T>& points;
  const T* gradients;
  const T* distances;
  T* result;

  /// The factors on the differences of `count` consecutive pairs.
  HWY_INLINE void weigh(T* weights, int64_t first_pair, int64_t count) const {
    const T* pulls = gradients + first_pair;
    const T* lengths = distances + first_pair;
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) {
      const T length = lengths[i];
      const T pull = pulls[i];
      weights[i] = kNorm == Norm::one ? pull : (length != 0 ? pull / length : T{0});
    }
  }

  /// A vector of weights for each point in [first, last), against the panel's points.
  void weigh_run(T* weights, int64_t panel, int64_t first, int64_t last) const {
    const int64_t start = panel * kLanes;
    const int64_t end = std::min(start + kLanes, points.count);
    std::fill_n(weights, (last - first) * kLanes, T{0});
    for (int64_t j = first; j < std::min(last, end - 1); ++j) {
      const int64_t from = std::max(start, j + 1);
      weigh(weights + (j - first) * kLanes + from - start, points.pairs_from(j) + from, end - from);
    }
    for (int64_t i = start; i < std::min(end, last - 1); ++i) {
      const int64_t from = std::max(first, i + 1);
      std::array<T, kRun> row;
      weigh(row.data(), points.pairs_from(i) + from, last - from);
      for (int64_t j = from; j < last; ++j) {
        weights[(j - first) * kLanes + i - start] = row[j - from];
      }
    }
  }

  void add_run(int64_t panel, int64_t first, int64_t last) const {
    const typename Points<T>::Tag d;
    alignas(64) std::array<T, kRun * kLanes> weights;
    weigh_run(weights.data(), panel, first, last);
    for (int64_t k = 0; k < points.width; k += kStride) {
      std::array<Vector, kStride> own;
      std::array<Vector, kStride> totals;
      for (int64_t c = 0; c < kStride; ++c) {
        own[c] = hn::LoadU(d, points.panel(panel) + (k + c) * kLanes);
        totals[c] = hn::Zero(d);
      }
      for (int64_t base = first; base < last; base += kLanes) {
        const T* other = points.point(base) + k * kLanes;
        for (int64_t j = base; j < std::min(base + kLanes, last); ++j, ++other) {
          const Vector weight = hn::Load(d, &weights[(j - first) * kLanes]);
#pragma GCC unroll 8
          for (int64_t c = 0; c < kStride; ++c) {
            Vector gap = hn::Sub(own[c], hn::Set(d, other[c * kLanes]));
            if constexpr (kNorm == Norm::one) {
              gap = hn::IfThenZeroElse(hn::Eq(gap, hn::Zero(d)), hn::CopySign(hn::Set(d, 1), gap));
            }
            totals[c] = hn::MulAdd(weight, gap, totals[c]);
          }
        }
      }
      std::array<T, kStride * kLanes> block;
      for (int64_t c = 0; c < kStride; ++c) hn::StoreU(totals[c], d, &block[c * kLanes]);
      const int64_t columns = std::min(kStride, points.width - k);
      for (int64_t lane = 0; lane < std::min(kLanes, points.count - panel * kLanes); ++lane) {
        T* out = result + (panel * kLanes + lane) * points.width + k;
        for (int64_t c = 0; c < columns; ++c) {
          out[c] = block[c * kLanes + lane] + (first > 0 ? out[c] : 0);
        }
      }
    }
  }
};

template <Norm kNorm, class T>
void backward(const Array& result, const Array& gradient, const Array& distances, const Array& x) {
  const Points<T> points(x);
  const Gradient<kNorm, T> sums{points, gradient.address().as<T>(), distances.address().as<T>(),
                                result.address().as<T>()};
  const int64_t n = points.count;
  parallel_for(points.panels, n * n * (points.width + 16) / 4, [&](int64_t begin, int64_t end) {
    for (int64_t panel = begin; panel < end; ++panel) {
      for (int64_t first = 0; first < n; first += kRun) {
        sums.add_run(panel, first, std::min(first + kRun, n));
      }
    }
  });
}

template <class T>
bool forward_as(const RoutinePlan& plan) {
  const double p = plan.settings<routine::Pdist>().p;
  if (p != 1 && p != 2 && !std::isinf(p)) return false;
  (p == 1   ? forward<Norm::one, T>
   : p == 2 ? forward<Norm::two, T>
            : forward<Norm::infinity, T>)(*plan.results[0], *plan.inputs[0]);
  return true;
}

template <class T>
bool backward_as(const RoutinePlan& plan) {
  const double p = plan.settings<routine::PdistBackward>().p;
  if (p != 1 && p != 2) return false;
  (p == 1 ? backward<Norm::one, T> : backward<Norm::two, T>)(*plan.results[0], *plan.inputs[0],
                                                             *plan.inputs[1], *plan.inputs[2]);
  return true;
}

bool pdist_forward(const RoutinePlan& plan) {
  return plan.results[0]->dtype == DType::float32 ? forward_as<float>(plan)
                                                  : forward_as<double>(plan);
}

bool pdist_backward(const RoutinePlan& plan) {
  return plan.results[0]->dtype == DType::float32 ? backward_as<float>(plan)
                                                  : backward_as<double>(plan);
}

}  // namespace naught::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace naught::cpu {

HWY_EXPORT(pdist_forward);
HWY_EXPORT(pdist_backward);

const Offer kPdist(typeid(routine::Pdist), [](const RoutinePlan& plan) {
  return HWY_DYNAMIC_DISPATCH(pdist_forward)(plan);
});
const Offer kPdistBackward(typeid(routine::PdistBackward), [](const RoutinePlan& plan) {
  return HWY_DYNAMIC_DISPATCH(pdist_backward)(plan);
});

}  // namespace naught::cpu
#endif
