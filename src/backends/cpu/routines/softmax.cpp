#include "device/routines/softmax.h"

#include "backends/cpu/routines/staging.h"
#include "device/routines/gradient.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/routines/softmax.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace naught::cpu::HWY_NAMESPACE {
namespace {

using namespace floats;
using routine::CrossEntropy;
using routine::Softmax;

constexpr int64_t kExponentialPasses = 4;

/// Such rows leave most of a vector idle here, while the composites fill theirs from several.
bool are_many_and_short(int64_t rows, int64_t width) { return rows >= 256 && width <= 8; }

/// Each step is taken for all the rows of a band before the next, so that short rows overlap.
using PerRow = std::array<float, Band::kMaxRows>;

HWY_INLINE PerRow shifts_for(const float* x, const Band& band) {
  PerRow shifts;
  for (int64_t i = 0; i < band.rows; ++i) shifts[i] = shift_for(x + i * band.width, band.width);
  return shifts;
}

/// The sum of a row's shifted exponentials, which go to `powers` if kKeeps. The next band is
/// fetched meanwhile, as this is the one step that does not wait for memory.
template <bool kKeeps>
HWY_INLINE float sum_of_powers(const float* row, float shift, const Band& band, float* powers) {
  return sum(band.width, [&](auto at) HWY_ATTR {
    at.prefetch(row + band.size());
    const Vector power = exponential(at.load(row) - splat(shift));
    if constexpr (kKeeps) at.store(power, powers);
    return power;
  });
}

void write_probabilities(const float* x, const Band& band, const BandWriter& y, bool allows_zeros) {
  const PerRow shifts = shifts_for(x, band);
  PerRow factors;
  for (int64_t i = 0; i < band.rows; ++i) {
    const float total = sum_of_powers<true>(x + i * band.width, shifts[i], band, y.row(i));
    factors[i] = allows_zeros && total == 0 ? 0 : 1 / total;
  }
  for (int64_t i = 0; i < band.rows; ++i) {
    float* row = y.row(i);
    const Vector factor = splat(factors[i]);
    over(band.width, [&](auto at) HWY_ATTR { at.store(at.load(row) * factor, row); });
  }
}

void write_logarithms(const float* x, const Band& band, const BandWriter& y) {
  const PerRow shifts = shifts_for(x, band);
  PerRow totals;
  for (int64_t i = 0; i < band.rows; ++i) {
    totals[i] = sum_of_powers<false>(x + i * band.width, shifts[i], band, nullptr);
  }
  for (int64_t i = 0; i < band.rows; ++i, x += band.width) {
    const Vector rest = splat(std::log(totals[i]));
    const Vector shift = splat(shifts[i]);
    float* row = y.row(i);
    over(band.width, [&](auto at) HWY_ATTR { at.store(at.load(x) - shift - rest, row); });
  }
}

bool softmax_forward(const RoutinePlan& plan) {
  const Softmax settings = plan.settings<Softmax>();
  const Array& input = *plan.inputs[0];
  if (!computes_in_float32(input)) return false;
  const int64_t rows = input.shape.product() / settings.width;
  if (are_many_and_short(rows, settings.width)) return false;
  over_bands_in_parallel(rows, settings.width, kExponentialPasses, [&](const Band band) HWY_ATTR {
    const float* x = read_band(input, band);
    const BandWriter y(*plan.results[0], band);
    if (settings.kind == Softmax::kLogarithms) return write_logarithms(x, band, y);
    write_probabilities(x, band, y, settings.kind == Softmax::kProbabilitiesOrZeros);
  });
  return true;
}

template <bool kLogarithms>
void write_gradients(const float* y, const float* g, const Band& band, const BandWriter& dx) {
  const int64_t width = band.width;
  PerRow totals;
  for (int64_t i = 0; i < band.rows; ++i) {
    totals[i] = sum(width, [&](auto at) HWY_ATTR {
      const Vector pull = at.load(g + i * width);
      return kLogarithms ? pull : pull * at.load(y + i * width);
    });
  }
  for (int64_t i = 0; i < band.rows; ++i, y += width, g += width) {
    const Vector total = splat(totals[i]);
    float* row = dx.row(i);
    over(width, [&](auto at) HWY_ATTR {
      at.store(kLogarithms ? hn::NegMulAdd(exponential(at.load(y)), total, at.load(g))
                           : at.load(y) * (at.load(g) - total),
               row);
    });
  }
}

bool softmax_backward(const RoutinePlan& plan) {
  const Softmax settings = plan.settings<routine::SoftmaxBackward>().forward;
  const Array& result = *plan.inputs[0];
  if (!computes_in_float32(result)) return false;
  const auto write =
      settings.kind == Softmax::kLogarithms ? write_gradients<true> : write_gradients<false>;
  const int64_t rows = result.shape.product() / settings.width;
  if (are_many_and_short(rows, settings.width)) return false;
  over_bands_in_parallel(rows, settings.width, 3, [&](const Band band) {
    write(read_band(result, band, 0), read_band(*plan.inputs[1], band, 1), band,
          BandWriter(*plan.results[0], band));
  });
  return true;
}

bool cross_entropy_forward(const RoutinePlan& plan) {
  const CrossEntropy settings = plan.settings<CrossEntropy>();
  const Array& logits = *plan.inputs[0];
  if (!computes_in_float32(logits)) return false;
  const int64_t classes = logits.shape.back();
  const int64_t* labels = plan.inputs[1]->address().as<int64_t>();
  float* losses = floats_in(plan.results[0]);
  float* shifts = floats_in(plan.results[1]);
  float* totals = floats_in(plan.results[2]);
  const int64_t rows = plan.results[0]->shape.product();
  over_bands_in_parallel(rows, classes, kExponentialPasses, [&](const Band band) HWY_ATTR {
    const float* x = read_band(logits, band);
    const auto each_counted_row = [&](const auto& step) HWY_ATTR {
      for (int64_t i = band.first_row; i < band.first_row + band.rows; ++i) {
        if (labels[i] != settings.ignore_index) step(i, x + (i - band.first_row) * classes);
      }
    };
    for (float* each : {losses, shifts, totals}) std::fill_n(each + band.first_row, band.rows, 0);
    each_counted_row([&](int64_t i, const float* row)
                         HWY_ATTR { shifts[i] = shift_for(row, classes); });
    each_counted_row([&](int64_t i, const float* row) HWY_ATTR {
      totals[i] = sum_of_powers<false>(row, shifts[i], band, nullptr);
    });
    each_counted_row([&](int64_t i, const float* row) HWY_ATTR {
      if (labels[i] < 0 || labels[i] >= classes) {
        expr::raise_fault(expr::Fault::index_out_of_range, labels[i], classes);
      }
      double score = row[labels[i]] - shifts[i];
      if (settings.smoothing > 0) {
        const Vector shift = splat(shifts[i]);
        const double all = sum(classes, [&](auto at) HWY_ATTR { return at.load(row) - shift; });
        score = (1 - settings.smoothing) * score + settings.smoothing * all / classes;
      }
      losses[i] = std::log(totals[i]) - score;
    });
  });
  return true;
}

bool cross_entropy_backward(const RoutinePlan& plan) {
  const CrossEntropy settings = plan.settings<routine::Gradient<CrossEntropy>>().forward;
  const Array& logits = *plan.inputs[0];
  if (!computes_in_float32(logits)) return false;
  const int64_t classes = logits.shape.back();
  const int64_t* labels = plan.inputs[1]->address().as<int64_t>();
  const float* shifts = floats_in(plan.inputs[3]);
  const float* totals = floats_in(plan.inputs[4]);
  const float* pulls = floats_in(plan.inputs[5]);
  const auto spread = static_cast<float>(settings.smoothing / classes);
  const auto own_share = static_cast<float>(1 - settings.smoothing);
  const int64_t rows = plan.inputs[1]->shape.product();
  over_bands_in_parallel(rows, classes, kExponentialPasses, [&](const Band band) HWY_ATTR {
    const float* x = read_band(logits, band);
    const BandWriter dx(*plan.results[0], band);
    for (int64_t i = band.first_row; i < band.first_row + band.rows; ++i, x += classes) {
      float* row = dx.row(i - band.first_row);
      if (labels[i] == settings.ignore_index) {
        std::fill_n(row, classes, 0);
        continue;
      }
      const Vector shift = splat(shifts[i]);
      const Vector factor = splat(pulls[i] / totals[i]);
      const Vector level = splat(-pulls[i] * spread);
      over(classes, [&](auto at) HWY_ATTR {
        at.prefetch(x + Band::kLookAhead);
        at.store(hn::MulAdd(exponential(at.load(x) - shift), factor, level), row);
      });
    }
    for (int64_t i = band.first_row; i < band.first_row + band.rows; ++i) {
      if (labels[i] == settings.ignore_index) continue;
      dx.row(i - band.first_row)[labels[i]] -= pulls[i] * own_share;
    }
  });
  return true;
}

}  // namespace
}  // namespace naught::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace naught::cpu {

NAUGHT_OFFER_ON_VECTORS(routine::Softmax, softmax_forward);
NAUGHT_OFFER_ON_VECTORS(routine::SoftmaxBackward, softmax_backward);
NAUGHT_OFFER_ON_VECTORS(routine::CrossEntropy, cross_entropy_forward);
NAUGHT_OFFER_ON_VECTORS(routine::Gradient<routine::CrossEntropy>, cross_entropy_backward);

}  // namespace naught::cpu
#endif
