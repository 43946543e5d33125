#include "expr/special.h"

#include <cmath>
#include <numbers>

#include "base/fit.h"
#include "expr/builder.h"
#include "expr/rules.h"
#include "naught/scalar.h"

namespace naught::expr {
namespace {

using std::numbers::pi;

constexpr double kHalfRootPi = 0.5 / std::numbers::inv_sqrtpi;

bool is_wide(const Value& x) { return x.type() == DType::float64; }
double factorial(int n) { return std::tgamma(n + 1); }

Value integer_power(const Value& x, int n) {
  if (n == 1) return x;
  const Value root = integer_power(x, n / 2);
  return n % 2 == 0 ? root * root : root * root * x;
}

/// exp(-|x|), whose derivatives at 0 are those from the right.
Value decay(const Value& x) { return exp(select(real(x) < 0, x, -x)); }

/// erfinv(x) / x, as a function of w = -log(1 - x^2), in which it is nearly linear.
double erfinv_ratio(double w) {
  const double x = std::sqrt(-std::expm1(-w));
  const double tail = std::exp(-w) / (1 + x);
  double root = std::sqrt(w);
  for (int step = 0; step < 12; ++step) {  // Newton's method on the logarithm, which is concave.
    const double reached = std::erfc(root);
    root += std::log(reached / tail) * reached * kHalfRootPi * std::exp(root * root);
  }
  return root / x;
}

/// (-1)^(n + 1) polygamma(x, n), for x > 0: a few terms of its sum, and Euler and Maclaurin's
/// expansion for the rest.
Value polygamma_sum(const Value& x, int n) {
  constexpr std::array kBernoulli{1. / 6,       -1. / 30,      1. / 42, -1. / 30,
                                  5. / 66,      -691. / 2730,  7. / 6,  -3617. / 510,
                                  43867. / 798, -174611. / 330};
  const int terms = is_wide(x) ? 10 : 5;
  std::vector<double> series(terms);
  for (int k = 1; k <= terms; ++k) {
    series[k - 1] = kBernoulli[k - 1] * factorial(2 * k + n - 1) / factorial(2 * k);
  }
  const Value inverse = 1 / (x + terms);
  const Value rest = inverse * (factorial(n) / 2 + inverse * polynomial(inverse * inverse, series));
  Value head = integer_power(1 / (x + (terms - 1)), n + 1);
  for (int k = terms - 2; k >= 0; --k) head = head + integer_power(1 / (x + k), n + 1);
  if (n == 0) return head + (rest - log(x + terms));
  return head * factorial(n) + (factorial(n - 1) + rest) * integer_power(inverse, n);
}

/// The derivative of pi cot(pi x) of order n, which is a polynomial in the cotangent.
Value cotangent_derivative(const Value& x, int n) {
  const Value rest = x - round(x);
  const Value other = 0.5 - abs(rest);
  const Value cotangent = other * sinc_series(other) / (rest * sinc_series(rest));

  std::vector<double> powers{0, pi};
  for (int order = 0; order < n; ++order) {
    std::vector<double> next(powers.size() + 1);
    for (int k = 1; k < std::ssize(powers); ++k) {
      next[k - 1] -= pi * k * powers[k];
      next[k + 1] -= pi * k * powers[k];
    }
    powers = next;
  }
  std::vector<double> nonzero;
  for (size_t k = (n + 1) % 2; k < powers.size(); k += 2) nonzero.push_back(powers[k]);
  if (n == 0) return cotangent * pi;
  const Value even = polynomial(cotangent * cotangent, nonzero);
  return n % 2 == 0 ? even * cotangent : even;
}

}  // namespace

// The exponent is never positive, so neither the value nor a derivative overflows.
Value sigmoid(const Value& x) {
  const Value small = decay(x);
  const Value value = select(real(x) < 0, small, 1) / (1 + small);
  if (x.is_complex()) return value;
  return with_slope(value, x, [](const Value& at, const Value&) {
    const Value small = decay(at);
    return small / ((1 + small) * (1 + small));
  });
}

Value softplus(const Value& x) {
  return with_slope(select(x < 0, 0, x) + log1p(decay(x)), x,
                    [](const Value& at, const Value&) { return sigmoid(at); });
}

Value log_add_exp(const Value& x, const Value& y) {
  // Equal infinities are no distance apart.
  static constexpr auto kGap = [](const Value& a, const Value& b) {
    return select(is_inf(a) & (a == b), 0, a - b);
  };
  return with_slopes(max(x, y) + log1p(decay(kGap(x, y))), x, y,
                     [](const Value& a, const Value& b, const Value&) {
                       return std::array{sigmoid(kGap(a, b)), sigmoid(-kGap(a, b))};
                     });
}

// The change of variable is Giles's (2011). The fits reach float32's precision, and one step of
// Halley's method float64's.
Value erfinv(const Value& x) {
  constexpr double kBorder = 2.25;
  static const auto kMiddle = fit_polynomial(erfinv_ratio, 0, kBorder * kBorder, 2.5, 9);
  static const auto kTail =
      fit_polynomial([](double root) { return erfinv_ratio(root * root); }, kBorder, 6.01, 4, 15);
  const Value size = abs(x);
  const Value w = -log((1 - size) * (1 + size));
  Value root = size * select(w < kBorder * kBorder, polynomial(w - 2.5, kMiddle),
                             polynomial(sqrt(w) - 4, kTail));
  if (is_wide(x)) {
    const Value excess = select(size < 0.5, erf(root) - size, (1 - size) - erfc(root));
    const Value step = excess * (kHalfRootPi * exp(root * root));
    root = root - step / (1 + root * step);
  }
  return with_slope(copysign(select(size == 1, kInfinity, root), x), x,
                    [](const Value&, const Value& y) { return kHalfRootPi * exp(y * y); });
}

Value stirling_rest(const Value& x) {
  constexpr std::array kSeries{1. / 12,    -1. / 360, 1. / 1260,
                               -1. / 1680, 1. / 1188, -691. / 360360};
  const Value inverse = 1 / x;
  return inverse * polynomial(inverse * inverse, kSeries);
}

// A small argument is moved by whole steps to 2 + r, where the value is r times a polynomial, so
// the zeros at 1 and 2 are exact.
Value log_gamma(const Value& x) {
  if (is_wide(x)) return lgamma(x);
  static const auto kNearTwo =
      fit_polynomial([](double r) { return std::lgamma(2 + r) / r; }, -0.5, 0.5, 0, 9);
  const Value size = abs(x);
  const Value rest = size - round(size);
  const Value steps = select(size <= 0.5, size * size + size, select(size <= 2.5, size, size - 1));
  const Value logarithm = log(select(size < 3.5, steps, size));
  const Value shift = select(size < 1.5, -logarithm, select(size <= 2.5, 0, logarithm));
  const Value far =
      (size - 0.5) * (logarithm - 1) + (stirling_rest(size) + (std::log(2 * pi) - 1) / 2);
  const Value direct = select(size < 3.5, rest * polynomial(rest, kNearTwo) + shift, far);
  // gamma(x) gamma(-x) = -pi / (x sin(pi x)). Near 0 the product below would underflow.
  const Value reflected = -log(size * abs(rest) * sinc_series(rest)) - direct;
  const Value pole = is_inf(x) | ((x < 0) & (rest == 0));
  return with_slope(select(pole, kInfinity, select(x < -0x1p-24, reflected, direct)), x,
                    [](const Value& at, const Value&) { return polygamma(at, 0); });
}

Value polygamma(const Value& x, int n) {
  // High powers and their factorials leave float32's range before the result does.
  if (n > 4 && !is_wide(x)) return cast(polygamma(cast(x, DType::float64), n), x.type());
  const Value reflects = x < 0;
  const Value sum = polygamma_sum(select(reflects, 1 - x, x), n);
  Value value = select(reflects, -sum - cotangent_derivative(x, n), n % 2 == 0 ? -sum : sum);
  // The two sides of these poles disagree.
  if (n == 0) value = select(reflects & (x == floor(x)), kNaN, select(x == 0, -1 / x, value));
  return with_slopes(value, x, x.builder().integer(n, DType::int32),
                     [](const Value& at, const Value& order, const Value&) {
                       const auto next = static_cast<int>(order.builder()[order.id()].literal) + 1;
                       return std::array<Value, 2>{polygamma(at, next), 0};
                     });
}

// The power series has no negative term. It gives way where the smallest term of the asymptotic
// one, about exp(-2x), no longer counts.
Value bessel_i(const Value& x, int order, bool scaled) {
  const double border = is_wide(x) ? 19 : 9;
  std::vector<double> rising{order == 0 ? 1 : 0.5};
  for (int k = 1; k < (is_wide(x) ? 36 : 17); ++k) {
    rising.push_back(rising.back() / (k * (k + order)));
  }
  std::vector<double> falling{1 / std::sqrt(2 * pi)};
  for (int k = 1; k < (is_wide(x) ? 30 : 13); ++k) {
    falling.push_back(falling.back() * ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k));
  }
  const Value size = abs(x);
  Value near = polynomial(x * x * 0.25, rising);
  Value far = polynomial(1 / size, falling) / sqrt(size);
  if (scaled) {
    near = near * exp(-size);
  } else {
    const Value half = exp(size * 0.5);  // The whole would overflow before the result does.
    far = select(size == kInfinity, size, half * far * half);
  }
  if (order == 0) return select(size < border, near, far);
  return select(size < border, near * x, far * copysign(1, x));
}

}  // namespace naught::expr
