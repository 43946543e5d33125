#include "device/routines/resampling.h"

#include "backends/cpu/backend.h"
#include "backends/cpu/routines/halving.h"
#include "backends/cpu/routines/offer.h"
#include "backends/cpu/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/routines/resampling.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/routines/resampling_pass-inl.h"

HWY_BEFORE_NAMESPACE();
namespace naught::cpu::HWY_NAMESPACE {
namespace {

using namespace resampling;

/// Applies all the tables to one tile after another, so that what lies between two passes stays in
/// the cache. A tile is several small planes, or a band along the first table's axis of a large
/// one.
template <Fold kFold, class T>
class Resampler {
 public:
  Resampler(const RoutinePlan& plan, std::span<const Taps> tables)
      : plan_(plan),
        lead_(tables[0]),
        planes_(plan.inputs[0]->shape.slice(0, lead_.axis).product()) {
    plan_passes(tables);
    plan_tiles();
  }

  void run() const {
    const int64_t groups = ceil_div(planes_, together_);
    const int64_t work = planes_ * std::max(lead_.input, lead_.output()) * widest_row_;
    parallel_for(groups * std::ssize(bands_), work, [&](int64_t begin, int64_t end) {
      const int64_t buffers = kFold == Fold::argmax ? 4 : std::ssize(stages_) - 1;
      const Storage scratch(backend(), buffers * buffer_size_ * sizeof(T));
      for (int64_t tile = begin; tile < end; ++tile) {
        const int64_t plane = tile / std::ssize(bands_) * together_;
        run_tile(plane, std::min(together_, planes_ - plane), bands_[tile % bands_.size()],
                 static_cast<T*>(scratch.buffer()));
      }
    });
  }

 private:
  static constexpr int64_t kTileSize = 1 << 12;

  struct Stage {
    Pass<kFold, T> pass;
    /// Its rows for each position along the first table's axis.
    int64_t rows;
  };

  /// Passes along outer axes are the cheaper, so they get the larger data: they go first if they
  /// shrink it, and otherwise last. The first maximum is found only from the inner axes outward.
  static std::vector<const Taps*> in_order(std::span<const Taps> tables) {
    std::vector<const Taps*> order;
    int64_t early = 0;
    for (const Taps& taps : tables) {
      order.insert(order.begin() + early, &taps);
      if (kFold != Fold::argmax && taps.output() <= taps.input) ++early;
    }
    return order;
  }

  void plan_passes(std::span<const Taps> tables) {
    Shape shape = plan_.inputs[0]->shape;
    const auto after = [&](int axis) { return shape.slice(axis + 1, shape.rank()).product(); };
    input_row_ = widest_row_ = after(lead_.axis);
    stages_.reserve(tables.size());
    for (const Taps* taps : in_order(tables)) {
      int64_t pitch = 1;
      for (const Taps& other : tables) pitch *= other.axis > taps->axis ? other.input : 1;
      const int64_t rows = shape.slice(0, taps->axis).product();
      stages_.push_back(
          {{*taps, rows, after(taps->axis), pitch}, rows / planes_ / shape[lead_.axis]});
      shape[taps->axis] = taps->output();
      widest_row_ = std::max(widest_row_, after(lead_.axis));
    }
    output_row_ = after(lead_.axis);
  }

  void plan_tiles() {
    // Neighbouring bands may both compute the rows that they share.
    constexpr int64_t kThinnest = 16;
    const int64_t plane = std::max(lead_.input, lead_.output()) * widest_row_;
    const bool cuts = std::ranges::all_of(stages_, [&](const Stage& stage) {
      return &stage.pass.taps() != &lead_ || stage.pass.takes_bands();
    });
    const int64_t height = std::max(lead_.output() * kTileSize / plane, kThinnest);
    together_ = std::min(std::max(kTileSize / plane, cuts ? 1 : int64_t{kTogether}), planes_);
    if (!cuts || height >= lead_.output()) {
      bands_.push_back(whole(lead_));
    } else {
      for (int64_t o = 0; o < lead_.output(); o += height) bands_.push_back(band_from(o, height));
    }
    for (const Band& band : bands_) {
      buffer_size_ =
          std::max(buffer_size_, together_ * std::max(band.runs, band.inputs) * widest_row_);
    }
    buffer_size_ = round_up(buffer_size_, 16);
  }

  static Band whole(const Taps& taps) { return {0, taps.output(), 0, taps.input}; }

  Band band_from(int64_t first_run, int64_t height) const {
    const int64_t runs = std::min(height, lead_.output() - first_run);
    int64_t low = lead_.input - 1;
    int64_t high = 0;
    for (const auto [first, count] : std::span(lead_.runs).subspan(first_run, runs)) {
      if (count == 0) continue;
      low = std::min(low, first);
      high = std::max(high, first + count);
    }
    return {first_run, runs, low, std::max<int64_t>(high - low, 1)};
  }

  void run_tile(int64_t plane, int64_t planes, const Band& band, T* scratch) const {
    const int64_t source = (plane * lead_.input + band.first_input) * input_row_;
    const int64_t target = (plane * lead_.output() + band.first_run) * output_row_;
    Flow<T> flow{plan_.inputs[0]->address().template as<T>() + source, nullptr, nullptr, nullptr};
    int64_t height = band.inputs;
    for (size_t i = 0; i < stages_.size(); ++i) {
      const auto& [pass, rows] = stages_[i];
      flow.new_values = i + 1 < stages_.size()
                            ? scratch + i % 2 * buffer_size_
                            : plan_.results[0]->address().template as<T>() + target;
      if (kFold == Fold::argmax) flow.new_positions = scratch + (2 + i % 2) * buffer_size_;
      if (&pass.taps() == &lead_) {
        pass.run(flow, planes, band);
        height = band.runs;
      } else {
        pass.run(flow, planes * height * rows, whole(pass.taps()));
      }
      flow.values = flow.new_values;
      flow.positions = flow.new_positions;
    }
    if constexpr (kFold == Fold::argmax) {
      std::transform(flow.positions, flow.positions + planes * band.runs * output_row_,
                     plan_.results[1]->address().template as<int32_t>() + target,
                     [](T position) HWY_ATTR { return static_cast<int32_t>(position); });
    }
  }

  const RoutinePlan& plan_;
  const Taps& lead_;
  int64_t planes_;
  std::vector<Stage> stages_;
  /// The elements at one position along the first table's axis.
  int64_t input_row_ = 0;
  int64_t output_row_ = 0;
  int64_t widest_row_ = 0;
  /// The planes in a tile.
  int64_t together_ = 1;
  std::vector<Band> bands_;
  int64_t buffer_size_ = 0;
};

template <Fold kFold>
bool run_floating(const RoutinePlan& plan, std::span<const Taps> tables) {
  switch (plan.inputs[0]->dtype) {
    case DType::float32: Resampler<kFold, float>(plan, tables).run(); return true;
    case DType::float64: Resampler<kFold, double>(plan, tables).run(); return true;
    default: return false;
  }
}

}  // namespace

bool resample(const RoutinePlan& plan) {
  // A longer sum would lose digits when taken in order.
  constexpr int64_t kLongest = 128;
  const auto tables = plan.settings<routine::Resample>().tables;
  const auto suits = [](const Taps& taps) { return taps.width > 0 && taps.width <= kLongest; };
  return std::ranges::all_of(tables, suits) && run_floating<Fold::sum>(plan, tables);
}

bool max_pool(const RoutinePlan& plan) {
  constexpr int64_t kExactInFloat = 1 << 24;
  const auto tables = plan.settings<routine::MaxPool>().tables;
  int64_t plane = 1;
  for (const Taps& taps : tables) {
    if (std::ranges::count(taps.runs, 0, &Taps::Run::count) > 0) return false;
    plane *= taps.input;
  }
  if (plan.results.size() == 1) return run_floating<Fold::max>(plan, tables);
  return plane <= kExactInFloat && run_floating<Fold::argmax>(plan, tables);
}

}  // namespace naught::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace naught::cpu {
namespace {

template <class T>
void route(const Array& result, const Array& gradient, const Array& positions) {
  const int64_t plane = result.shape[1];
  const int64_t inner = result.shape[2];
  const int64_t count = gradient.shape[1];
  parallel_for(result.shape[0], result.shape.product(), [&](int64_t begin, int64_t end) {
    const T* from = gradient.address().as<T>() + begin * count * inner;
    const int32_t* at = positions.address().as<int32_t>() + begin * count * inner;
    for (int64_t outer = begin; outer < end; ++outer) {
      T* to = result.address().as<T>() + outer * plane * inner;
      std::fill_n(to, plane * inner, 0);
      if (inner == 1) {
        for (const T* last = from + count; from < last; ++from, ++at) {
          if (*at >= 0) to[*at] += *from;
        }
        continue;
      }
      for (int64_t window = 0; window < count; ++window) {
        for (int64_t i = 0; i < inner; ++i, ++from, ++at) {
          if (*at >= 0) to[*at * inner + i] += *from;
        }
      }
    }
  });
}

bool max_pool_backward(const RoutinePlan& plan) {
  const Array& result = *plan.results[0];
  (result.dtype == DType::float32 ? route<float> : route<double>)(result, *plan.inputs[0],
                                                                  *plan.inputs[1]);
  return true;
}

HWY_EXPORT(resample);
HWY_EXPORT(max_pool);

const Offer kResample(typeid(routine::Resample),
                      [](const RoutinePlan& plan) { return HWY_DYNAMIC_DISPATCH(resample)(plan); });
const Offer kMaxPool(typeid(routine::MaxPool), [](const RoutinePlan& plan) {
  return try_halving(plan) || HWY_DYNAMIC_DISPATCH(max_pool)(plan);
});
const Offer kMaxPoolBackward(typeid(routine::MaxPoolBackward), max_pool_backward);

}  // namespace
}  // namespace naught::cpu
#endif
