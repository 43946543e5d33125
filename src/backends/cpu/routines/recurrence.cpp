#include "device/routines/recurrence.h"

#include "backends/cpu/backend.h"
#include "backends/cpu/routines/staging.h"
#include "naught/cpu.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/routines/recurrence.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/panels-inl.h"

// The weights are packed once for all the steps. Where they fit a core's cache, each thread takes
// its own samples through time, and none waits for another. Otherwise the threads share each step,
// so that each reads only its part of the weights.

HWY_BEFORE_NAMESPACE();
namespace naught::cpu::HWY_NAMESPACE {
namespace {

using namespace floats;
using routine::Recurrence;

HWY_INLINE Vector logistic(Vector x) { return splat(1) / (splat(1) + exponential(hn::Neg(x))); }

HWY_INLINE Vector tangent(Vector x) {
  // Near 0 the quotient cancels, and the series does not.
  const Vector square = x * x;
  Vector series = splat(62.F / 2835);
#pragma GCC unroll 3
  for (const float coefficient : {-17.F / 315, 2.F / 15, -1.F / 3}) {
    series = hn::MulAdd(series, square, splat(coefficient));
  }
  return hn::IfThenElse(square < splat(0.09F), hn::MulAdd(series * square, x, x),
                        splat(1) - splat(2) / (exponential(x + x) + splat(1)));
}

HWY_INLINE Vector logistic_slope(Vector y) { return hn::NegMulAdd(y, y, y); }
HWY_INLINE Vector tangent_slope(Vector y) { return hn::NegMulAdd(y, y, splat(1)); }

/// A matrix cut into panels of a few vectors' width, each of which is contiguous.
class Strips {
 public:
  Strips(int64_t rows, int64_t width)
      : rows(rows),
        columns(round_up(width, kLanes)),
        storage_(backend(), rows * columns * size_of(DType::float32)) {}

  /// From `column`, a multiple of kLanes, to the end of its strip.
  HWY_INLINE Rows<float> strip_at(int64_t column) const {
    const int64_t first = column / kWidth * kWidth;
    return {data_ + first * rows + column - first, std::min(kWidth, columns - first)};
  }
  HWY_INLINE Vector load(int64_t row, int64_t column) const {
    return Whole{0}.load(strip_at(column)[row]);
  }

  /// Calls `body(column)` at the start of each strip.
  template <class Body>
  void over_strips(int64_t work, const Body& body) const {
    parallel_for(ceil_div(columns, kWidth), work, [&](int64_t begin, int64_t end) {
      for (int64_t strip = begin; strip < end; ++strip) body(strip * kWidth);
    });
  }
  void multiply(Factors left, const Strips& right) const {
    constexpr int64_t kReading = 7;  // A weight costs as much to fetch as to use for so many rows.
    over_strips(right.rows * columns * (rows + kReading) / 16, [&](int64_t column) {
      const Rows<float> own = strip_at(column);
      PanelProduct{own.data, left, right.strip_at(column).data, own.stride, right.rows}.run(rows);
    });
  }

  static constexpr int64_t kWidth = 4 * kLanes;
  const int64_t rows;
  const int64_t columns;

 private:
  Storage storage_;
  float* data_ = static_cast<float*>(storage_.buffer());
};

/// What both directions share: the sizes, and the order of the steps.
struct Walk {
  /// `sequences` is any of the arrays that have a row for each step of each sample.
  Walk(const Recurrence& settings, const Array& sequences, const Array& weight,
       const Array* lengths)
      : settings(settings),
        batch(sequences.shape[settings.time_major ? 1 : 0]),
        steps(sequences.shape[settings.time_major ? 0 : 1]),
        units(weight.shape[1]),
        lengths(lengths != nullptr ? lengths->address().as<int64_t>() : nullptr) {}

  int64_t time_of(int64_t step) const { return settings.is_reverse ? steps - 1 - step : step; }
  bool is_alive(int64_t sample, int64_t time) const {
    return lengths == nullptr || time < lengths[sample];
  }

  /// An array's rows at one time, from sample `first` on.
  Rows<float> at(const Array* sequences, int64_t time, int64_t first) const {
    const int64_t width = sequences->shape[2];
    const Rows<float> all{floats_in(sequences), settings.time_major ? width : steps * width};
    return {all[first] + time * (settings.time_major ? batch * width : width), all.stride};
  }
  /// A state's rows from sample `first` on, which start as those of `source`, or as zeros.
  Rows<float> state(const Array* array, const Array* source, int64_t first, int64_t count) const {
    const Rows<float> rows{floats_in(array) + first * units, units};
    source != nullptr ? std::copy_n(floats_in(source) + first * units, count * units, rows.data)
                      : std::fill_n(rows.data, count * units, 0);
    return rows;
  }

  /// Calls `body(begin, end)` on ranges of runs of samples.
  template <class Body>
  void over_runs(const Body& body) const {
    parallel_for(runs, is_cached ? batch * steps * weights / 8 : 0, body);
  }
  int64_t first_of(int64_t run) const { return run * batch / runs; }

  /// Calls `body(i)` for each of `count` samples at one step.
  template <class Body>
  HWY_INLINE void over_samples(int64_t count, const Body& body) const {
    parallel_for(count, count * settings.gates() * units * 4,
                 [&](int64_t begin, int64_t end) HWY_ATTR {
                   for (int64_t i = begin; i < end; ++i) body(i);
                 });
  }

  static constexpr int64_t kCachedWeights = 1 << 17;
  static constexpr int64_t kLongestRun = 48;

  Recurrence settings;
  int64_t batch;
  int64_t steps;
  int64_t units;
  const int64_t* lengths;
  int64_t weights = settings.gates() * units * units;
  bool is_cached = weights <= kCachedWeights;
  int64_t runs =
      std::min(batch, round_up(ceil_div(batch, kLongestRun), is_cached ? get_num_threads() : 1));
};

/// One step of one sample. `own(gate, place)` is the state's share of a gate.
template <Recurrence::Cell kCell, class Own>
HWY_INLINE void advance(int64_t units, const float* given, const Own& own, float* hidden,
                        float* cell, float* trail) {
  over(units, [&](auto at) HWY_ATTR {
    const auto gate = [&](int k) HWY_ATTR { return at.load(given + k * units) + own(k, at); };
    const auto leave = [&](auto... values) HWY_ATTR {
      if (float* run = trail) (at.store(values, run += units), ...);
    };
    if constexpr (kCell == Recurrence::kLstm) {
      const Vector input = logistic(gate(0));
      const Vector forget = logistic(gate(1));
      const Vector candidate = tangent(gate(2));
      const Vector output = logistic(gate(3));
      const Vector before = at.load(cell);
      const Vector after = hn::MulAdd(forget, before, input * candidate);
      leave(input, forget, candidate, output, before);
      at.store(after, cell);
      at.store(output * tangent(after), hidden);
    } else if constexpr (kCell == Recurrence::kGru) {
      const Vector reset = logistic(gate(0));
      const Vector update = logistic(gate(1));
      const Vector recalled = own(2, at);
      const Vector candidate = tangent(hn::MulAdd(reset, recalled, at.load(given + 2 * units)));
      leave(reset, update, candidate, recalled);
      at.store(hn::MulAdd(update, at.load(hidden) - candidate, candidate), hidden);
    } else {
      const Vector sum = gate(0);
      const Vector output =
          kCell == Recurrence::kTanh ? tangent(sum) : hn::IfThenZeroElse(sum <= splat(0), sum);
      leave(output);
      at.store(output, hidden);
    }
  });
}

/// The reverse. `hidden` and `cell` hold the states' gradients; the former is left with only what
/// does not pass through the weights.
template <Recurrence::Cell kCell>
HWY_INLINE void retreat(int64_t units, const float* trail, const float* of_output, float* hidden,
                        float* cell, float* of_given, float* of_own) {
  over(units, [&](auto at) HWY_ATTR {
    const auto left = [&](int k) HWY_ATTR { return at.load(trail + k * units); };
    const auto give = [&](float* gates, auto... values) HWY_ATTR {
      int k = 0;
      (at.store(values, gates + k++ * units), ...);
    };
    const Vector pull =
        of_output != nullptr ? at.load(hidden) + at.load(of_output) : at.load(hidden);
    Vector direct = splat(0);
    if constexpr (kCell == Recurrence::kLstm) {
      const auto [input, forget, candidate, output, before] =
          std::array{left(1), left(2), left(3), left(4), left(5)};
      const Vector squashed = tangent(hn::MulAdd(forget, before, input * candidate));
      const Vector of_cell = hn::MulAdd(pull * output, tangent_slope(squashed), at.load(cell));
      give(of_given, of_cell * candidate * logistic_slope(input),
           of_cell * before * logistic_slope(forget), of_cell * input * tangent_slope(candidate),
           pull * squashed * logistic_slope(output));
      at.store(of_cell * forget, cell);
    } else if constexpr (kCell == Recurrence::kGru) {
      const auto [before, reset, update, candidate, recalled] =
          std::array{left(0), left(1), left(2), left(3), left(4)};
      direct = pull * update;
      const Vector of_candidate = (pull - direct) * tangent_slope(candidate);
      const Vector of_reset = of_candidate * recalled * logistic_slope(reset);
      const Vector of_update = pull * (before - candidate) * logistic_slope(update);
      give(of_given, of_reset, of_update, of_candidate);
      give(of_own, of_reset, of_update, of_candidate * reset);
    } else {
      give(of_given, kCell == Recurrence::kTanh ? pull * tangent_slope(left(1))
                                                : hn::IfThenZeroElse(left(1) <= splat(0), pull));
    }
    at.store(direct, hidden);
  });
}

template <Recurrence::Cell kCell>
void run_forward(const RoutinePlan& plan, const Walk& walk, const Strips& weight, int64_t run) {
  const int64_t first = walk.first_of(run);
  const int64_t count = walk.first_of(run + 1) - first;
  const int64_t units = walk.units;
  const int64_t padded = round_up(units, kLanes);
  const int states = walk.settings.states();
  const Array* trails = std::ssize(plan.results) > 1 + states ? plan.results.back() : nullptr;
  const float* bias = floats_in(plan.inputs[2]);
  const Rows<float> hidden = walk.state(plan.results[1], plan.inputs[4], first, count);
  const Rows<float> cell =
      states > 1 ? walk.state(plan.results[2], plan.inputs[5], first, count) : hidden;
  const Strips product(count, weight.columns);
  for (int64_t step = 0; step < walk.steps; ++step) {
    const int64_t time = walk.time_of(step);
    const Rows<float> given = walk.at(plan.inputs[0], time, first);
    const Rows<float> outputs = walk.at(plan.results[0], time, first);
    product.multiply({hidden.data, units}, weight);
    walk.over_samples(count, [&](int64_t i) HWY_ATTR {
      float* trail = trails != nullptr ? walk.at(trails, time, first)[i] : nullptr;
      if (trail != nullptr) std::copy_n(hidden[i], units, trail);
      if (!walk.is_alive(first + i, time)) {
        std::fill_n(outputs[i], units, 0);
        return;
      }
      const auto own = [&](int gate, auto at) HWY_ATTR {
        return product.load(i, gate * padded + at.offset) + at.load(bias + gate * units);
      };
      advance<kCell>(units, given[i], own, hidden[i], cell[i], trail);
      std::copy_n(hidden[i], units, outputs[i]);
    });
  }
}

template <Recurrence::Cell kCell>
void run_backward(const RoutinePlan& plan, const Walk& walk, const Strips& weight, int64_t run) {
  const int64_t first = walk.first_of(run);
  const int64_t count = walk.first_of(run + 1) - first;
  const int64_t units = walk.units;
  const Rows<float> hidden = walk.state(plan.results[1], plan.inputs[4], first, count);
  const Rows<float> cell = kCell == Recurrence::kLstm
                               ? walk.state(plan.results[2], plan.inputs[5], first, count)
                               : hidden;
  const Strips product(count, units);
  for (int64_t step = walk.steps - 1; step >= 0; --step) {
    const int64_t time = walk.time_of(step);
    const Rows<float> trail = walk.at(plan.inputs[0], time, first);
    const Rows<float> of_given = walk.at(plan.results[0], time, first);
    const Rows<float> of_own =
        walk.at(plan.results[kCell == Recurrence::kGru ? 2 : 0], time, first);
    walk.over_samples(count, [&](int64_t i) HWY_ATTR {
      if (walk.is_alive(first + i, time)) {
        const float* of_output =
            plan.inputs[2] != nullptr ? walk.at(plan.inputs[2], time, first)[i] : nullptr;
        retreat<kCell>(units, trail[i], of_output, hidden[i], cell[i], of_given[i], of_own[i]);
      } else {
        for (float* gates : {of_given[i], of_own[i]}) std::fill_n(gates, weight.rows, 0);
      }
    });
    product.multiply({of_own.data, of_own.stride}, weight);
    for (int64_t i = 0; i < count; ++i) {
      over(units, [&](auto at) HWY_ATTR {
        at.store(at.load(hidden[i]) + product.load(i, at.offset), hidden[i]);
      });
    }
  }
}

/// Transposed, with each gate starting a vector.
void pack_forward(const Strips& to, Rows<const float> weight, int64_t units) {
  const int64_t padded = round_up(units, kLanes);
  to.over_strips(to.rows * to.columns, [&](int64_t first) {
    const Rows<float> strip = to.strip_at(first);
    if (padded > units) std::fill(strip[0], strip[to.rows], 0);
    for (int64_t column = first; column < first + strip.stride; column += kLanes) {
      const int64_t unit = column % padded;
      transpose_rows(to.strip_at(column), {weight[column / padded * units + unit], units},
                     std::min(kLanes, units - unit), units);
    }
  });
}

void pack_backward(const Strips& to, Rows<const float> weight, int64_t units) {
  to.over_strips(to.rows * to.columns, [&](int64_t column) HWY_ATTR {
    pack_rows(to.strip_at(column), {weight.data + column, units}, to.rows,
              std::min(Strips::kWidth, units - column));
  });
}

using ByCell = std::array<void (*)(const RoutinePlan&, const Walk&, const Strips&, int64_t), 4>;

bool recurrence_forward(const RoutinePlan& plan) {
  const Walk walk(plan.settings<Recurrence>(), *plan.inputs[0], *plan.inputs[1], plan.inputs[3]);
  const ByCell by_cell{&run_forward<Recurrence::kTanh>, &run_forward<Recurrence::kRelu>,
                       &run_forward<Recurrence::kGru>, &run_forward<Recurrence::kLstm>};
  walk.over_runs([&](int64_t begin, int64_t end) {
    const Strips weight(walk.units, walk.settings.gates() * round_up(walk.units, kLanes));
    pack_forward(weight, {floats_in(plan.inputs[1]), walk.units}, walk.units);
    for (int64_t run = begin; run < end; ++run) {
      by_cell[walk.settings.cell](plan, walk, weight, run);
    }
  });
  return true;
}

bool recurrence_backward(const RoutinePlan& plan) {
  const Walk walk(plan.settings<routine::RecurrenceGradient>().forward, *plan.inputs[0],
                  *plan.inputs[1], plan.inputs[3]);
  const ByCell by_cell{&run_backward<Recurrence::kTanh>, &run_backward<Recurrence::kRelu>,
                       &run_backward<Recurrence::kGru>, &run_backward<Recurrence::kLstm>};
  walk.over_runs([&](int64_t begin, int64_t end) {
    const Strips weight(walk.settings.gates() * walk.units, walk.units);
    pack_backward(weight, {floats_in(plan.inputs[1]), walk.units}, walk.units);
    for (int64_t run = begin; run < end; ++run) {
      by_cell[walk.settings.cell](plan, walk, weight, run);
    }
  });
  return true;
}

}  // namespace
}  // namespace naught::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace naught::cpu {

NAUGHT_OFFER_ON_VECTORS(routine::Recurrence, recurrence_forward);
NAUGHT_OFFER_ON_VECTORS(routine::RecurrenceGradient, recurrence_backward);

}  // namespace naught::cpu
#endif
