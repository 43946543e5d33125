#include "backends/cpu/routines/column_sums.h"
#include "backends/cpu/routines/norm_arrays.h"
#include "device/routines/gradient.h"
#include "device/routines/normalization.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/routines/row_norm.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace naught::cpu::HWY_NAMESPACE {
namespace {

using namespace floats;
using routine::RowNorm;

bool row_norm_forward(const RoutinePlan& plan) {
  const RowNorm settings = plan.settings<RowNorm>();
  if (!computes_in_float32(*plan.inputs[0])) return false;
  const Affine affine(plan, settings.width);
  const Statistics found = Statistics::to_write(plan, settings.epsilon);
  over_bands_in_parallel(settings.rows, settings.width, 3, [&](const Band band) HWY_ATTR {
    const int64_t width = band.width;
    const double share = 1.0 / width;
    const float* x = read_band(*plan.inputs[0], band);
    float* means = found.means + band.first_row;
    for (int64_t i = 0; i < band.rows; ++i) {
      const auto value = [&](auto at) HWY_ATTR { return at.load(x + i * width); };
      means[i] = settings.centres ? sum(width, value) * share : 0;
    }
    std::array<float, Band::kMaxRows> factors;
    for (int64_t i = 0; i < band.rows; ++i) {
      const Vector mean = splat(means[i]);
      found.variances[band.first_row + i] = share * sum(width, [&](auto at) HWY_ATTR {
                                              const Vector gap = at.load(x + i * width) - mean;
                                              return gap * gap;
                                            });
      factors[i] = found.factor(band.first_row + i);
    }
    const BandWriter y(*plan.results[0], band);
    const float* weight = affine.weight;
    const float* bias = affine.bias;
    for (int64_t i = 0; i < band.rows; ++i, x += width) {
      const Vector mean = splat(means[i]);
      const Vector factor = splat(factors[i]);
      float* row = y.row(i);
      over(width, [&](auto at) HWY_ATTR {
        at.prefetch(x + band.size());
        at.store(hn::MulAdd((at.load(x) - mean) * factor, at.load(weight), at.load(bias)), row);
      });
    }
  });
  return true;
}

bool row_norm_backward(const RoutinePlan& plan) {
  const RowNorm settings = plan.settings<routine::Gradient<RowNorm>>().forward;
  if (!computes_in_float32(*plan.inputs[0])) return false;
  const Affine affine(plan, settings.width);
  const Statistics found = Statistics::saved(plan, settings.epsilon);
  const auto add_band = [&](const Band band, float* weight_sums) HWY_ATTR {
    const int64_t width = band.width;
    const float* weight = affine.weight;
    float* bias_sums = weight_sums + width;
    const float* xs = read_band(*plan.inputs[0], band, 0);
    const float* gs = read_band(*plan.inputs.back(), band, 1);
    // What is taken from each row's gradient: a constant, and a multiple of the normalised row.
    std::array<float, Band::kMaxRows> levels;
    std::array<float, Band::kMaxRows> slopes;
    for (int64_t i = 0; i < band.rows; ++i) {
      const Vector mean = splat(found.means[band.first_row + i]);
      Sums<2> sums;
      sums.add(width, [&](auto at) HWY_ATTR {
        const Vector pull = at.load(gs + i * width) * at.load(weight);
        return std::array{pull, pull * (at.load(xs + i * width) - mean)};
      });
      levels[i] = settings.centres ? sums.total(0) / width : 0;
      slopes[i] = sums.total(1) / width * found.factor(band.first_row + i);
    }
    const BandWriter dx(*plan.results[0], band);
    for (int64_t i = 0; i < band.rows; ++i, xs += width, gs += width) {
      const Vector mean = splat(found.means[band.first_row + i]);
      const Vector factor = splat(found.factor(band.first_row + i));
      const Vector level = splat(-levels[i]);
      const Vector slope = splat(slopes[i]);
      float* row = dx.row(i);
      over(width, [&](auto at) HWY_ATTR {
        at.prefetch(xs + band.size());
        at.prefetch(gs + band.size());
        const Vector g = at.load(gs);
        const Vector unit = (at.load(xs) - mean) * factor;
        at.store(hn::MulAdd(g, unit, at.load(weight_sums)), weight_sums);
        at.store(g + at.load(bias_sums), bias_sums);
        at.store(hn::NegMulAdd(unit, slope, g * at.load(weight) + level) * factor, row);
      });
    }
  };
  const auto add_rows = [&](int64_t begin, int64_t end, float* sums) {
    over_bands(begin, end, settings.width, [&](const Band& band) { add_band(band, sums); });
  };
  give_parameter_gradients(
      plan, column_sums(settings.rows, settings.width, 2 * settings.width, add_rows));
  return true;
}

}  // namespace
}  // namespace naught::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace naught::cpu {

NAUGHT_OFFER_ON_VECTORS(routine::RowNorm, row_norm_forward);
NAUGHT_OFFER_ON_VECTORS(routine::Gradient<routine::RowNorm>, row_norm_backward);

}  // namespace naught::cpu
#endif
