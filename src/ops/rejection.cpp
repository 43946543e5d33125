// The distributions that are drawn by rejection, in float64. Each element has a stream of bits of
// its own, so the generator moves on by the same amount however many attempts are needed.

#include <numbers>

#include "base/fail.h"
#include "base/precision.h"
#include "core/index.h"
#include "core/map.h"
#include "core/views.h"
#include "expr/special.h"
#include "naught/ops/random.h"
#include "naught/ops/selection.h"
#include "ops/draw.h"
#include "ops/floating.h"

namespace naught {
namespace {

constexpr double kRejected = -1;
/// Below this mean a count is found by summing probabilities; beyond so many terms lies 1e-16.
constexpr double kSmallMean = 10;
constexpr int kSummedTerms = 46;

/// The random numbers of one attempt at one element.
struct Attempt {
  Value bits(int which) const { return random_bits(number * 4 + which, stream); }
  Value unit(int which) const { return open_unit(bits(which), DType::float64); }

  Value stream;
  Value number;
};

/// Formulas of two parameters, a stream and the attempt's number, which may give kRejected.
struct Method {
  const Formula& opening;
  const Formula& again;
};

/// On vectors. Each attempt covers only the elements that the last one rejected.
Tensor until_accepted(const Method& method, const Tensor& first, const Tensor& second,
                      const Tensor& streams, int64_t attempt) {
  static constinit const Formula kIsRejected(Domain::kAny, [](Value x) { return x == kRejected; });
  Tensor values =
      map(attempt == 0 ? method.opening : method.again, {first, second, streams, attempt});
  const Tensor rejected = map(kIsRejected, {values});
  if (!reduce(kIdentity, {rejected}, {Reducer::max, AxisSet().set()}).item().to_bool()) {
    return values;
  }
  const Tensor column = nonzero(rejected);
  const std::vector places{reshaped(column, {column.numel()})};
  scatter_into(values, places,
               until_accepted(method, lookup(first, places), lookup(second, places),
                              lookup(streams, places), attempt + 1));
  return values;
}

Tensor drawn(const Method& method, const Tensor& first, const Tensor& second) {
  const Shape shape = space_of({first, second}).shape;
  const Shape flat{shape.product()};
  const auto flattened = [&](const Tensor& x) {
    return reshaped(broadcast(convert(x.detach(), DType::float64), shape), flat);
  };
  const Tensor streams = bits_on(first.place(), flat);
  const Tensor parameter = flattened(first);
  const Tensor other = &first == &second ? parameter : flattened(second);
  return reshaped(until_accepted(method, parameter, other, streams, 0), shape);
}

/// The count at which the probabilities pass u; `ratio(k)` is that of k to that of k - 1.
template <class Ratio>
Value count_by_inversion(const Value& u, Value probability, const Ratio& ratio) {
  Value left = u;
  Value count = u * 0;
  for (int k = 1; k <= kSummedTerms; ++k) {
    left = left - probability;
    count = select(left > 0, k, count);
    probability = probability * ratio(k);
  }
  return count;
}

/// Within 4e-9, and several times quicker than lgamma.
Value log_factorial(const Value& k) {
  const Value x = k + 1;
  return select(k < 2, 0,
                (x - 0.5) * log(x) - x + std::log(2 * std::numbers::pi) / 2 + stirling_rest(x));
}

/// Hörmann's transformed rejection with a squeeze (1993), in the names of his papers.
struct Transformed {
  template <class LogProbability>
  Value count(const Attempt& attempt, const Value& highest, const LogProbability& log_of) const {
    const Value u = attempt.unit(0) - 0.5;
    const Value v = attempt.unit(1);
    const Value us = 0.5 - abs(u);
    const Value k = floor((2 * a / us + b) * u + c);
    const Value squeezed = (us >= 0.07) & (v <= vr);
    const Value accepted = squeezed | (log(v * alpha / (a / (us * us) + b)) <= log_of(k));
    return select(accepted & (k >= 0) & (k <= highest), k, kRejected);
  }

  Value a, b, c, vr, alpha;
};

constinit const Formula kSmallPoisson(Domain::kFloating, [](Value mean, Value, Raw stream,
                                                            Raw number) {
  const Value count = count_by_inversion(Attempt{stream, number}.unit(0), exp(-mean),
                                         [&](int k) { return mean * (1.0 / k); });
  return checked(select(mean < kSmallMean, count, kRejected), is_finite(mean) & (mean >= 0),
                 "x must be finite and at least 0");
});

constinit const Formula kLargePoisson(Domain::kFloating, [](Value mean, Value, Raw stream,
                                                            Raw number) {
  const Value b = 0.931 + 2.53 * sqrt(mean);
  const Transformed hat{-0.059 + 0.02483 * b, b, mean + 0.43, 0.9277 - 3.6224 / (b - 2),
                        1.1239 + 1.1328 / (b - 3.4)};
  return hat.count({stream, number}, kInfinity,
                   [&](const Value& k) { return k * log(mean) - mean - log_factorial(k); });
});

/// Binomial trials, of which the rarer outcome is counted.
struct Trials {
  Trials(const Value& count, const Value& chance)
      : n(floor(count)),
        p(min(chance, 1 - chance)),
        odds(p / (1 - p)),
        counts_failures(chance > 0.5) {}

  Value successes(const Value& rarer) const {
    return select(counts_failures & (rarer != kRejected), n - rarer, rarer);
  }

  Value n, p, odds, counts_failures;
};

constinit const Formula kSmallBinomial(Domain::kFloating, [](Value count, Value chance, Raw stream,
                                                             Raw number) {
  const Trials t(count, chance);
  const Value rarer =
      count_by_inversion(Attempt{stream, number}.unit(0), exp(t.n * log1p(-t.p)),
                         [&](int k) { return (t.n - (k - 1)) * t.odds * (1.0 / k); });
  return checked(select(t.n * t.p < kSmallMean, t.successes(min(rarer, t.n)), kRejected),
                 is_finite(count) & (count >= 0) & (t.p >= 0),
                 "count must be at least 0, and prob from 0 to 1");
});

constinit const Formula kLargeBinomial(Domain::kFloating, [](Value count, Value chance, Raw stream,
                                                             Raw number) {
  const Trials t(count, chance);
  const Value deviation = sqrt(t.n * t.p * (1 - t.p));
  const Value b = 1.15 + 2.53 * deviation;
  const Transformed hat{-0.0873 + 0.0248 * b + 0.01 * t.p, b, t.n * t.p + 0.5, 0.92 - 4.2 / b,
                        (2.83 + 5.1 / b) * deviation};
  const Value mode = floor((t.n + 1) * t.p);
  const auto log_ways = [&](const Value& k) { return -log_factorial(k) - log_factorial(t.n - k); };
  return t.successes(hat.count({stream, number}, t.n, [&](const Value& k) {
    return log_ways(k) - log_ways(mode) + (k - mode) * log(t.odds);
  }));
});

// Marsaglia and Tsang (2000). A shape below 1 is raised by 1, and a power of a uniform undoes that.
constinit const Formula kGamma(Domain::kFloating, [](Value shape, Value, Raw stream, Raw number) {
  const Attempt attempt{stream, number};
  const Value a =
      checked(shape, is_finite(shape) & (shape >= 0), "x must be finite and at least 0");
  const Value d = select(a < 1, a + 1, a) - 1. / 3;
  const Value z = gaussian(attempt.bits(0), attempt.bits(1), DType::float64);
  const Value root = 1 + z / (3 * sqrt(d));
  const Value v = root * root * root;
  const Value accepted = log(attempt.unit(2)) < z * z * 0.5 + d * (1 - v + log(v));
  return select(accepted, d * v * select(a < 1, exp(log(attempt.unit(3)) / a), 1), kRejected);
});

}  // namespace

Tensor poisson(const Tensor& x) {
  static constinit const Formula kFlatIn(Domain::kFloating, [](Value, Raw count) { return count; });
  const Call call;
  const DType dtype = floating(x.dtype());
  return map(kFlatIn, {x, drawn({kSmallPoisson, kLargePoisson}, x, x)}, dtype);
}

Tensor binomial(const Tensor& count, const Tensor& prob) {
  const Call call;
  if (is_complex(count.dtype())) fail<TypeError>("count must be real, not {}", count.dtype());
  require_floating(prob, "prob");
  return convert(drawn({kSmallBinomial, kLargeBinomial}, count, prob), DType::int64);
}

Tensor standard_gamma(const Tensor& x) {
  static constinit const Formula kAtLeast(Domain::kFloating,
                                          [](Value x, Value least) { return max(x, least); });
  const Call call;
  const DType dtype = floating(x.dtype());
  return map(kAtLeast, {drawn({kGamma, kGamma}, x, x), precision_of(dtype).smallest_normal()},
             dtype);
}

}  // namespace naught
