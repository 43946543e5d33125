// With t = x exp(u), either tail of the integral of t^(a - 1) exp(-t) is x^a exp(-x) times an
// integral of exp(a u - x expm1(u)) from u = 0. On the side where that only falls, one
// Gauss-Legendre rule is exact to float64's precision for every a and x. So this is a Reduce, with
// no iteration, and has gradients in both arguments.

#include <numbers>

#include "base/fail.h"
#include "core/map.h"
#include "core/views.h"
#include "expr/special.h"
#include "naught/ops/special.h"

namespace naught {
namespace {

using std::numbers::pi;

constexpr int kNodeCount = 64;
/// The integrand is followed until it has fallen by this power of e.
constexpr double kDepth = 40;

/// The Gauss-Legendre rule on [0, 1].
struct Quadrature {
  Quadrature() {
    for (int i = 0; i < kNodeCount; ++i) {
      long double x = std::cos(pi * (i + 0.75) / (kNodeCount + 0.5));
      long double slope = 0;
      for (int step = 0; step < 6; ++step) {  // Newton's method on the Legendre polynomial.
        long double value = 1;
        long double before = 0;
        for (int k = 1; k <= kNodeCount; ++k) {
          before = std::exchange(value, ((2 * k - 1) * x * value - (k - 1) * before) / k);
        }
        slope = kNodeCount * (x * value - before) / (x * x - 1);
        x -= value / slope;
      }
      nodes.push_back(static_cast<double>((1 - x) / 2));
      weights.push_back(static_cast<double>(1 / ((1 - x * x) * slope * slope)));
    }
  }

  std::vector<double> nodes;
  std::vector<double> weights;
};

/// The lower tail is taken for a + 1, whose integrand falls quickly however small a is.
Value takes_lower_tail(const Value& a, const Value& x) { return x < a + 1; }

/// The positive root of a u^2 + b u - c.
Value positive_root(const Value& a, const Value& b, double c) {
  return 2 * c / (b + hypot(b, 2 * std::sqrt(c) * sqrt(a)));
}

/// Where the integral ends. For u > 0, expm1(u) - u > u^2 / 2 and expm1(-u) + u > u^2 / (2 + u).
constinit const Formula kReach(Domain::kFloating, [](Value a, Value x) {
  const Value reach =
      select(takes_lower_tail(a, x), -positive_root(a + 1, 2 * (a + 1 - x) - kDepth, 2 * kDepth),
             positive_root(x * 0.5, x - a, kDepth));
  return checked(reach, ~((a < 0) | (x < 0)), "x and y must not be negative");
});

constinit const Formula kIntegrand(Domain::kFloating, [](Value a, Value x, Value reach, Value node,
                                                         Value weight) {
  constexpr std::array kSeries{1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040, 1. / 40320};
  const Value u = reach * node;
  const Value curve = select(abs(u) < 0.03, u * u * polynomial(u, kSeries), expm1(u) - u);
  return weight * abs(reach) * exp((select(reach < 0, a + 1, a) - x) * u - x * curve);
});

/// x^a exp(-x) / gamma(a + 1). For a large a, Stirling's series lets the large terms cancel
/// exactly.
Value poisson_term(const Value& a, const Value& x) {
  const Value half = exp(-0.5 * x);
  const Value small = select(half == 0, 0, pow(x, a) * half * exp(-lgamma(a + 1)) * half);
  const Value log_ratio = select(x < a * 0.5, log(x / a), log1p((x - a) / a));
  const Value exponent = a * log_ratio - (x - a) - stirling_rest(a);
  return select(a < 12, small, select(x == 0, 0, exp(exponent) / sqrt(a) / std::sqrt(2 * pi)));
}

constinit const Formula kShare(Domain::kFloating, [](Value a, Value x, Value integral, Raw upper) {
  const Value lower = takes_lower_tail(a, x);
  const Value term = poisson_term(a, x);
  const Value vanishes =
      ((term == 0) & (x != 0)) | (is_inf(a) & is_finite(x)) | (is_inf(x) & is_finite(a));
  const Value tail = select(vanishes, 0, term * select(lower, 1 + x * integral, a * integral));
  return select((a == 0) & (x == 0), kNaN, select(lower ^ upper, tail, 1 - tail));
});

Tensor share_of_gamma(const Tensor& parameter, const Tensor& limit, bool upper) {
  static const Quadrature kRule;
  const DType common = promote_types(parameter.dtype(), limit.dtype());
  if (is_complex(common)) fail<TypeError>("{} is not supported", common);
  const Tensor a = convert(parameter, DType::float64);
  const Tensor x = convert(limit, DType::float64);
  const Tensor reach = map(kReach, {a.detach(), x.detach()});

  const DeviceGuard guard(x.place());
  const Shape along = Shape{kNodeCount} + Shape::filled(reach.ndim(), 1);
  const Tensor integral = reduce(
      kIntegrand, {a, x, reach, to_tensor(kRule.nodes, along), to_tensor(kRule.weights, along)},
      {.axes = AxisSet().set(0)});
  return map(kShare, {a, x, integral, upper}, is_floating(common) ? common : get_default_dtype());
}

}  // namespace

Tensor gammainc(const Tensor& x, const Tensor& y) {
  const Call call;
  return share_of_gamma(x, y, /*upper=*/false);
}

Tensor gammaincc(const Tensor& x, const Tensor& y) {
  const Call call;
  return share_of_gamma(x, y, /*upper=*/true);
}

}  // namespace naught
