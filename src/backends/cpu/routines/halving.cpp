#include "backends/cpu/routines/halving.h"

#include "backends/cpu/threads.h"
#include "device/routines/resampling.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/routines/halving.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace naught::cpu::HWY_NAMESPACE {

#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2

using namespace floats;

/// The pair of rows that starts at `x`, and at position `start` of its plane.
HWY_INLINE void halve_rows(float* maxima, int32_t* positions, const float* x, int64_t width,
                           int64_t start) {
  const Tag d;
  const hn::RebindToSigned<Tag> indices;
  const auto even = hn::ShiftLeft<1>(hn::Iota(indices, 0));
  for (int64_t column = 0; column < width; column += 2 * kLanes) {
    const int64_t count = std::min(width - column, 2 * kLanes);
    const Tail low{column, std::min(count, kLanes)};
    const Tail high{column + low.count, count - low.count};
    const std::array top{low.load(x), high.load(x)};
    const std::array bottom{low.load(x + width), high.load(x + width)};

    Vector best = hn::ConcatEven(d, top[1], top[0]);
    auto offset = hn::Zero(indices);
    const auto take = [&](Vector candidate, int64_t own) HWY_ATTR {
      const auto wins = hn::AndNot(candidate <= best, best == best);  // The first NaN stays.
      best = hn::IfThenElse(wins, candidate, best);
      offset = hn::IfThenElse(hn::RebindMask(indices, wins),
                              hn::Set(indices, static_cast<int32_t>(own)), offset);
    };
    take(hn::ConcatOdd(d, top[1], top[0]), 1);
    take(hn::ConcatEven(d, bottom[1], bottom[0]), width);
    take(hn::ConcatOdd(d, bottom[1], bottom[0]), width + 1);

    Tail{column / 2, count / 2}.store(best, maxima);
    if (positions == nullptr) continue;
    hn::BlendedStore(offset + even + hn::Set(indices, static_cast<int32_t>(start + column)),
                     hn::FirstN(indices, count / 2), indices, positions + column / 2);
  }
}

bool halve(const RoutinePlan& plan) {
  const Shape& shape = plan.inputs[0]->shape;
  const int64_t width = shape.back();
  const int64_t plane = shape[shape.rank() - 2] * width;
  const float* x = plan.inputs[0]->address().as<float>();
  auto* maxima = plan.results[0]->address().as<float>();
  int32_t* positions = plan.results.size() > 1 ? plan.results[1]->address().as<int32_t>() : nullptr;
  const auto run = [=](int64_t begin, int64_t end) HWY_ATTR {
    for (int64_t pair = begin, start = begin * 2 * width % plane; pair < end; ++pair) {
      const int64_t at = pair * width / 2;
      halve_rows(maxima + at, positions != nullptr ? positions + at : nullptr, x + 4 * at, width,
                 start);
      start = start + 2 * width < plane ? start + 2 * width : 0;
    }
  };
  parallel_for(shape.product() / (2 * width), shape.product(), run);
  return true;
}

#else

bool halve(const RoutinePlan& /*plan*/) { return false; }

#endif

}  // namespace naught::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace naught::cpu {
namespace {

HWY_EXPORT(halve);

bool is_tiled_by_pairs(const Taps& taps) {
  int64_t next = 0;
  for (const auto [first, count] : taps.runs) {
    if (first != next || count != 2) return false;
    next += 2;
  }
  return next == taps.input;
}

}  // namespace

bool try_halving(const RoutinePlan& plan) {
  const Array& x = *plan.inputs[0];
  const auto tables = plan.settings<routine::MaxPool>().tables;
  return x.dtype == DType::float32 && tables.size() == 2 && tables[0].axis == x.shape.rank() - 2 &&
         std::ranges::all_of(tables, is_tiled_by_pairs) && HWY_DYNAMIC_DISPATCH(halve)(plan);
}

}  // namespace naught::cpu
#endif
