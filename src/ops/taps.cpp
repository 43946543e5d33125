#include "ops/taps.h"

#include "core/index.h"
#include "core/map.h"
#include "core/routine.h"
#include "core/views.h"
#include "ops/sliding.h"

namespace naught {
namespace {

constinit const Formula kWeighted(Domain::kAny, [](Value x, Value weight) {
  return select(weight == 0, 0, x * weight);
});
constinit const Formula kQuotient(Domain::kAny, [](Value x, Value divisor) { return x / divisor; });

/// A table on the device of x, followed by `trailing` axes of size 1.
template <class T>
Tensor uploaded(const std::vector<T>& values, const Shape& shape, int trailing, const Tensor& x) {
  const DeviceGuard guard(x.place());
  return Tensor::from_host(values.data(), shape + Shape::filled(trailing, 1), dtype_of<T>());
}

/// Likewise in the dtype of x, since a device may have no float64.
Tensor uploaded_like(const std::vector<double>& values, const Shape& shape, int trailing,
                     const Tensor& x) {
  if (x.dtype() == DType::float64) return uploaded(values, shape, trailing, x);
  return uploaded(std::vector<float>(values.begin(), values.end()), shape, trailing, x);
}

/// The table of the gradient. Runs move forward, so those that hold a position are consecutive.
Taps transposed(const Taps& taps) {
  std::vector<Taps::Run> runs(taps.input);
  for (int64_t o = 0; o < taps.output(); ++o) {
    for (Taps::Run& run : std::span(runs).subspan(taps.runs[o].first, taps.runs[o].count)) {
      if (run.count == 0) run.first = o;
      run.count = o + 1 - run.first;
    }
  }
  Taps result = blank_taps(taps.axis, taps.output(), std::move(runs));
  for (int64_t o = 0; o < taps.output(); ++o) {
    const auto [first, count] = taps.runs[o];
    const double divisor = taps.divisors.empty() ? 1 : taps.divisors[o];
    for (int64_t i = first; i < first + count; ++i) {
      result.weights[i * result.width + o - result.runs[i].first] =
          taps.weights[o * taps.width + i - first] / divisor;
    }
  }
  return result;
}

Tensor weighted_sums(const Tensor& x, const Taps& taps) {
  const Tensor weights =
      uploaded_like(taps.weights, {taps.output(), taps.width}, x.ndim() - 1 - taps.axis, x);
  const Tensor sums =
      reduce(kWeighted, {runs_of(x, taps), weights}, {Reducer::sum, AxisSet().set(taps.axis + 1)});
  return taps.divisors.empty() ? sums : divided_along(sums, taps.axis, taps.divisors);
}

std::optional<Tensor> try_kernel(const Tensor& x, const Tables& tables) {
  const auto fast = try_routine(routine::Resample{tables},
                                {{resampled_shape(x.shape(), tables), x.dtype()}}, {x});
  return fast ? std::optional(fast->front()) : std::nullopt;
}

Tensor with_history(Tensor result, const Tensor& x, Tables tables) {
  record(result, {x}, [tables = std::move(tables)](Backward& step) {
    Tables reversed;
    std::ranges::transform(tables, std::back_inserter(reversed), transposed);
    step.give(0, resampled(step.grad(), std::move(reversed)));
  });
  return result;
}

}  // namespace

Taps blank_taps(int axis, int64_t input, std::vector<Taps::Run> runs) {
  Taps taps{axis, input, std::move(runs)};
  for (const Taps::Run& run : taps.runs) taps.width = std::max(taps.width, run.count);
  taps.weights.resize(checked_count({taps.output(), taps.width}));
  return taps;
}

Taps box_taps(int axis, int64_t input, std::vector<Taps::Run> runs) {
  Taps taps = blank_taps(axis, input, std::move(runs));
  for (int64_t o = 0; o < taps.output(); ++o) {
    std::fill_n(taps.weights.begin() + o * taps.width, taps.runs[o].count, 1.0);
  }
  return taps;
}

std::vector<Taps::Run> adaptive_runs(int64_t input, int64_t output) {
  checked_count({input, output});
  std::vector<Taps::Run> runs(output);
  for (int64_t o = 0; o < output; ++o) {
    const int64_t first = o * input / output;
    runs[o] = {first, ceil_div((o + 1) * input, output) - first};
  }
  return runs;
}

std::vector<Taps::Run> sliding_runs(const SlidingAxis& axis) {
  std::vector<Taps::Run> runs(axis.output);
  for (int64_t o = 0; o < axis.output; ++o) {
    const int64_t first = std::max<int64_t>(axis.start(o), 0);
    const int64_t end = std::min(axis.start(o) + axis.kernel, axis.input);
    if (first < end) runs[o] = {first, end - first};
  }
  return runs;
}

Tensor runs_of(const Tensor& x, const Taps& taps) {
  std::vector<int64_t> positions;
  for (const auto [first, count] : taps.runs) {
    for (int64_t k = 0; k < taps.width; ++k) {
      positions.push_back(first + std::min(k, std::max<int64_t>(count - 1, 0)));
    }
  }
  const int trailing = x.ndim() - 1 - taps.axis;
  // A lookup takes the first axis, and broadcasts the others against the positions.
  const Tensor source = unsqueezed(unsqueezed(x, taps.axis + 1), taps.axis + 1);
  return lookup(with_axis_moved(source, taps.axis, 0),
                {uploaded(positions, {taps.output(), taps.width}, trailing, x)});
}

Tensor divided_along(const Tensor& x, int axis, const std::vector<double>& divisors) {
  return map(kQuotient, {x, uploaded_like(divisors, {x.shape()[axis]}, x.ndim() - 1 - axis, x)});
}

std::optional<Tensor> quickly_resampled(const Tensor& x, Tables tables) {
  const std::optional<Tensor> fast = try_kernel(x, tables);
  return fast ? std::optional(with_history(*fast, x, std::move(tables))) : std::nullopt;
}

Tensor resampled(const Tensor& x, Tables tables) {
  std::optional<Tensor> result = try_kernel(x, tables);
  if (!result) {
    result = x.detach();
    for (const Taps& taps : tables) result = weighted_sums(*result, taps);
  }
  return with_history(*result, x, std::move(tables));
}

}  // namespace naught
