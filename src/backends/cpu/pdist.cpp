#include <cmath>

#include "backends/cpu/backend.h"
#include "backends/cpu/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/pdist.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/each-inl.h"

HWY_BEFORE_NAMESPACE();
namespace naught::cpu::HWY_NAMESPACE {

// The points are transposed first, so that a vector holds one coordinate of many points, whatever
// the number of coordinates.

constexpr int64_t kTile = 64;

enum class Norm { one, two, infinity };

template <class T>
struct Points {
  explicit Points(const Array& x)
      : rows(x.address().as<T>()),
        count(x.shape[0]),
        width(x.shape[1]),
        pitch(round_up(count, kTile) + kTile + 16),
        storage(backend(), pitch * width * sizeof(T)),
        columns(static_cast<T*>(storage.buffer())) {
    for (int64_t k = 0; k < width; ++k) {
      for (int64_t i = 0; i < count; ++i) columns[k * pitch + i] = rows[i * width + k];
      std::fill(columns + k * pitch + count, columns + (k + 1) * pitch, T{0});
    }
  }

  /// The position of the pair (i, j) is this plus j.
  int64_t pairs_from(int64_t i) const { return i * (2 * count - i - 3) / 2 - 1; }

  const T* rows;
  int64_t count;
  int64_t width;
  int64_t pitch;
  Storage storage;
  T* columns;
};

/// The distances from point i to kWidth points from j on, of which `kept` are written.
template <Norm kNorm, int64_t kWidth, class T>
HWY_INLINE void distances_to(const Points<T>& points, int64_t i, int64_t j, int64_t kept, T* out) {
  constexpr int64_t kRun = 256;  // Long sums are done in runs, to keep their digits.
  std::array<T, kWidth> totals{};
  for (int64_t first = 0; first < points.width; first += kRun) {
    std::array<T, kWidth> run{};
    for (int64_t k = first; k < std::min(first + kRun, points.width); ++k) {
      const T own = points.rows[i * points.width + k];
      const T* others = points.columns + k * points.pitch + j;
#pragma omp simd
      for (int64_t lane = 0; lane < kWidth; ++lane) {
        const T gap = own - others[lane];
        if constexpr (kNorm == Norm::one) run[lane] += std::abs(gap);
        if constexpr (kNorm == Norm::two) run[lane] = multiply_add(gap, gap, run[lane]);
        if constexpr (kNorm == Norm::infinity) run[lane] = larger(run[lane], std::abs(gap));
      }
    }
#pragma omp simd
    for (int64_t lane = 0; lane < kWidth; ++lane) {
      totals[lane] =
          kNorm == Norm::infinity ? larger(totals[lane], run[lane]) : totals[lane] + run[lane];
    }
  }
  if constexpr (kNorm == Norm::two) {
#pragma omp simd
    for (int64_t lane = 0; lane < kWidth; ++lane) totals[lane] = std::sqrt(totals[lane]);
  }
  if (kept >= kWidth) {
    std::copy_n(totals.begin(), kWidth, out);
  } else {
    std::copy_n(totals.begin(), kept, out);
  }
}

template <Norm kNorm, class T>
void forward(const Array& distances, const Array& x) {
  const Points<T> points(x);
  const int64_t n = points.count;
  const auto row = [&](int64_t i) HWY_ATTR {
    T* out = distances.address().as<T>() + points.pairs_from(i);
    int64_t j = i + 1;
    for (; n - j > 16; j += kTile) distances_to<kNorm, kTile>(points, i, j, n - j, out + j);
    if (j < n) distances_to<kNorm, 16>(points, i, j, n - j, out + j);
  };
  // A long row goes with a short one, so that the tasks are equal.
  parallel_for(n / 2, n * n * (points.width + 4) / 2, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      row(i);
      if (n - 2 - i != i) row(n - 2 - i);
    }
  });
}

/// Each point sums over all the others by itself, so threads share nothing.
template <Norm kNorm, class T>
void backward(const Array& result, const Array& gradient, const Array& distances, const Array& x) {
  constexpr int64_t kPoints = 16;  // Neighbours' pairs with an earlier point share a cache line.
  const Points<T> points(x);
  const int64_t n = points.count;
  const T* gradients = gradient.address().as<T>();
  const T* lengths = distances.address().as<T>();
  const auto weight = [&](int64_t pair) HWY_ATTR {
    const T pull = gradients[pair];
    const T length = lengths[pair];
    return kNorm == Norm::one ? pull : (length == 0 ? T{0} : pull / length);
  };
  const auto task = [&](int64_t begin, int64_t end) HWY_ATTR {
    const Storage room(backend(), kPoints * points.pitch * sizeof(T));
    auto* weights = static_cast<T*>(room.buffer());
    for (int64_t first = begin * kPoints; first < std::min(end * kPoints, n); first += kPoints) {
      const int64_t last = std::min(first + kPoints, n);
      for (int64_t j = 0; j < last; ++j) {
        const int64_t from = std::max(first, j + 1);
        const int64_t pairs = points.pairs_from(j);
        std::array<T, kPoints> column;
#pragma omp simd
        for (int64_t i = from; i < last; ++i) column[i - first] = weight(pairs + i);
        for (int64_t i = from; i < last; ++i) {
          weights[(i - first) * points.pitch + j] = column[i - first];
        }
      }
      for (int64_t i = first; i < last; ++i) {
        T* own_weights = weights + (i - first) * points.pitch;
        const int64_t pairs = points.pairs_from(i);
        own_weights[i] = 0;
#pragma omp simd
        for (int64_t j = i + 1; j < n; ++j) own_weights[j] = weight(pairs + j);
        std::fill(own_weights + n, own_weights + round_up(n, kTile), T{0});
        for (int64_t k = 0; k < points.width; ++k) {
          const T own = points.rows[i * points.width + k];
          const T* others = points.columns + k * points.pitch;
          const hn::CappedTag<T, 16> d;
          const auto lanes = static_cast<int64_t>(hn::Lanes(d));
          const auto pull = [&](int64_t j, auto total) HWY_ATTR {
            auto gap = hn::Sub(hn::Set(d, own), hn::LoadU(d, others + j));
            if constexpr (kNorm == Norm::one) {
              gap = hn::IfThenZeroElse(hn::Eq(gap, hn::Zero(d)), hn::CopySign(hn::Set(d, 1), gap));
            }
            return hn::MulAdd(hn::LoadU(d, own_weights + j), gap, total);
          };
          auto a = hn::Zero(d);
          auto b = a;
          auto c = a;
          auto e = a;
          int64_t j = 0;
          for (; j + 3 * lanes < n; j += 4 * lanes) {
            a = pull(j, a);
            b = pull(j + lanes, b);
            c = pull(j + 2 * lanes, c);
            e = pull(j + 3 * lanes, e);
          }
          for (; j < n; j += lanes) a = pull(j, a);
          result.address().as<T>()[i * points.width + k] =
              hn::GetLane(hn::SumOfLanes(d, hn::Add(hn::Add(a, b), hn::Add(c, e))));
        }
      }
    }
  };
  parallel_for(ceil_div(n, kPoints), n * n * (points.width + 8), task);
}

template <class T>
bool run_typed(const RoutinePlan& plan) {
  const auto& arrays = plan.arrays;
  const double p = plan.parameter;
  if (plan.routine == Routine::pdist_backward) {
    if (p != 1 && p != 2) return false;
    (p == 1 ? backward<Norm::one, T> : backward<Norm::two, T>)(*arrays[0], *arrays[1], *arrays[2],
                                                               *arrays[3]);
  } else if (p == 1 || p == 2) {
    (p == 1 ? forward<Norm::one, T> : forward<Norm::two, T>)(*arrays[0], *arrays[1]);
  } else if (std::isinf(p)) {
    forward<Norm::infinity, T>(*arrays[0], *arrays[1]);
  } else {
    return false;
  }
  return true;
}

bool run_pdist(const RoutinePlan& plan) {
  return plan.arrays[0]->dtype == DType::float32 ? run_typed<float>(plan) : run_typed<double>(plan);
}

}  // namespace naught::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace naught::cpu {

HWY_EXPORT(run_pdist);

bool try_pdist(const RoutinePlan& plan) { return HWY_DYNAMIC_DISPATCH(run_pdist)(plan); }

}  // namespace naught::cpu
#endif
