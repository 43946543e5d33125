#include "base/element.h"
#include "base/fail.h"
#include "core/map.h"
#include "core/routine.h"
#include "core/views.h"
#include "naught/operators.h"
#include "naught/ops/diagonals.h"
#include "naught/ops/lengths.h"
#include "naught/ops/math.h"
#include "naught/ops/reduction.h"
#include "naught/ops/selection.h"
#include "naught/ops/solvers.h"
#include "ops/matrices.h"

// Determinants, powers and the exponential.

namespace naught {
namespace {

/// Numbers as 1 x 1 matrices.
Tensor as_matrices(const Tensor& numbers) {
  return reshaped(numbers, numbers.shape() + Shape{1, 1});
}

/// The diagonal of U, negated wherever rows were exchanged. Its product is the determinant.
Tensor signed_pivots(const Factored& factored) {
  static constinit const Formula kSigned(Domain::kAny, [](Value pivot, Raw row, Raw place) {
    return select(row == place + 1, pivot, -pivot);
  });
  const Tensor& lu = factored.lu;
  return map(kSigned, {diagonal(lu, 0, -2, -1), factored.pivots, iota(rows_of(lu), lu.place())});
}

/// Saves a and its factors in the slots 0 to 2, and the result in slot 3.
template <class Gradient>
void record_factored(const Tensor& result, const Tensor& a, const Factored& factored,
                     Gradient gradient) {
  Node* node = record(result, {a}, [gradient](Backward& step) {
    step.give(0, gradient(step, step.saved(0), Factored{step.saved(1), step.saved(2), {}}));
  });
  if (node == nullptr) return;
  node->save_input(a, 0);
  node->save_constant(factored.lu);
  node->save_constant(factored.pivots);
  node->save_output(result);
}

/// conj(det(a)) a^-H, which is the determinant's gradient.
Tensor conjugate_cofactors(const Tensor& a, const Factored& factored) {
  Tensor result = conjugate(run_on_host(routine::Cofactors{}, {{a.shape(), a.dtype()}},
                                        {factored.lu, factored.pivots}, nothing_to_write)[0]);
  record_factored(
      result, a, factored, [](Backward& step, const Tensor& x, const Factored& factors) {
        const Tensor product = matrix_product(adjoint(step.grad()), step.saved(3));
        const Tensor trace = as_matrices(sum(diagonal(product, 0, -2, -1), -1));
        return solution(x, factors, trace * identity_matrix(rows_of(x), rows_of(x), x) - product,
                        true);
      });
  return result;
}

/// The Padé approximant of exp(x), exact to rounding up to `radius` in the 1-norm (Higham, 2005).
struct Pade {
  int degree;
  double radius;

  Tensor operator()(const Tensor& x) const {
    static constinit const Formula kPlusMultiple(
        Domain::kAny, [](Value total, Value term, Value weight) { return total + weight * term; });
    const Tensor square = matrix_product(x, x);
    // The numerator is even + x @ odd, and the denominator even - x @ odd.
    Tensor even = identity_matrix(rows_of(x), rows_of(x), x);
    Tensor odd = even * 0.5;
    Tensor power;
    double weight = 0.5;
    for (int j = 2; j <= degree; ++j) {
      if (j % 2 == 0) power = j == 2 ? square : matrix_product(power, square);
      weight *= (degree - j + 1.0) / (j * (2 * degree - j + 1));
      Tensor& total = j % 2 == 0 ? even : odd;
      total = map(kPlusMultiple, {total, power, weight});
    }
    odd = matrix_product(x, odd);
    const Tensor denominator = even - odd;
    return solution(denominator, factor(denominator), even + odd);
  }
};

}  // namespace

Tensor det(const Tensor& x) {
  const Call call;
  check_square(x, "x");
  const Factored factored = factor(x);
  Tensor result = prod(signed_pivots(factored), -1).detach();
  record_factored(result, x, factored,
                  [](Backward& step, const Tensor& a, const Factored& factors) {
                    return as_matrices(step.grad()) * conjugate_cofactors(a, factors);
                  });
  return result;
}

Tensor slogdet(const Tensor& x) {
  static constinit const Formula kLogMagnitude(Domain::kAny, [](Value x) { return log(abs(x)); });
  // A complex sign turns with the imaginary part of the logarithm.
  static constinit const Formula kOfLogarithm(
      Domain::kAny, [](Value of_sign, Value of_log, Value sign) {
        return sign.is_complex() ? make_complex(real(of_log), imag(of_sign * conj(sign))) : of_log;
      });
  const Call call;
  check_square(x, "x");
  const Factored factored = factor(x);
  const Tensor pivots = signed_pivots(factored);
  const Reduction total{.axes = AxisSet().set(pivots.ndim() - 1)};
  const Tensor logarithm = reduce(kLogMagnitude, {pivots}, total, real_of(x.dtype()));
  // Adding 0 turns a sign of -0 into 0.
  Tensor result = joined(
      {unsqueezed(prod(sign(pivots), -1) + 0, 0), unsqueezed(convert(logarithm, x.dtype()), 0)}, 0);
  record_factored(
      result, x, factored, [](Backward& step, const Tensor& a, const Factored& factors) {
        const std::vector<Tensor> grads = pieces(step.grad(), 0, {1, 1});
        const Tensor weight =
            map(kOfLogarithm, {grads[0], grads[1], narrowed(step.saved(3), 0, 0, 1)});
        return as_matrices(reshaped(weight, batch_of(a))) * adjoint(inverse_of(a, factors));
      });
  return result;
}

Tensor matrix_power(const Tensor& x, int64_t n) {
  static constinit const Formula kSecond(Domain::kAny, [](Value /*x*/, Value y) { return y; });
  const Call call;
  check_square(x, "x");
  if (n == 0) return map(kSecond, {x, identity_matrix(rows_of(x), rows_of(x), x)});
  if (n == 1) return copy(x, x.dtype());
  Tensor square = n < 0 ? inv(x) : x;
  Tensor result;
  for (; n != 0; n /= 2) {
    if (n % 2 != 0) result = result.defined() ? matrix_product(result, square) : square;
    if (n / 2 != 0) square = matrix_product(square, square);
  }
  return result;
}

Tensor matrix_exp(const Tensor& x) {
  static constinit const Formula kHalvings(Domain::kAny, [](Value norm, Value radius) {
    return select((norm > radius) & is_finite(norm), ceil(log2(norm / radius)), 0);
  });
  static constinit const Formula kHalved(Domain::kAny,
                                         [](Value x, Value times) { return x * pow(0.5, times); });
  const Call call;
  check_square(x.ndim() == 0 ? as_matrices(x) : x, "x");
  if (x.ndim() == 0) return exp(x);
  const Pade approximant = real_of(x.dtype()) == DType::float32 ? Pade{7, 3.92} : Pade{9, 2.09};
  const Tensor halvings =
      map(kHalvings, {matrix_norm(x.detach(), 1.0, {-2, -1}, true), approximant.radius});
  Tensor result = approximant(map(kHalved, {x, halvings}));
  for (int done = 0; any(halvings > done).item().to_bool(); ++done) {
    // A matrix that is finished stays out of the product, which could overflow.
    const Tensor unfinished = halvings > done;
    const Tensor root = where(unfinished, result, 0);
    result = where(unfinished, matrix_product(root, root), result);
  }
  return result;
}

}  // namespace naught
