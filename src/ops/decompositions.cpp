#include "naught/ops/decompositions.h"

#include "base/element.h"
#include "base/fail.h"
#include "core/map.h"
#include "core/routine.h"
#include "core/views.h"
#include "naught/operators.h"
#include "naught/ops/complex.h"
#include "naught/ops/diagonals.h"
#include "ops/matrices.h"

// Each decomposition, and its gradient as a composite, which gives the higher orders.

namespace naught {
namespace {

/// Where nothing flows, a gap of 0 does no harm.
Value quotient(const Value& amount, const Value& gap) {
  return select((amount == 0) & (gap == 0), 0, amount / gap);
}

constinit const Formula kQuotient(Domain::kAny, [](Value a, Value b) { return quotient(a, b); });

Tensor gradient_or_zeros(const Backward& step, int output) {
  if (step.grad(output).defined()) return step.grad(output);
  const Tensor result = step.saved(output);
  return broadcast(filled({}, 0, result.dtype(), result.place()), result.shape());
}

Tensor on_diagonal(const Tensor& square) {
  const Tensor positions = iota(rows_of(square), square.place());
  return as_column(positions) == positions;
}

/// The empty rule: any basis will do for a space that the matrix does not reach.
void write_identities(const std::vector<Tensor>& results) {
  for (const Tensor& basis : std::span(results).subspan(1)) {
    map_into(basis, kIdentity, {identity_matrix(rows_of(basis), columns_of(basis), basis)});
  }
}

/// The first k columns of an orthonormal basis, and their gradient. The other columns only turn to
/// stay at right angles to those.
std::array<Tensor, 2> leading_columns(const Tensor& basis, const Tensor& gradient, int64_t k) {
  if (columns_of(basis) == k) return {basis, gradient};
  const auto [first, rest] = split_columns(basis, k);
  const auto [of_first, of_rest] = split_columns(gradient, k);
  return {first, of_first - matrix_product(rest, matrix_product(adjoint(of_rest), first))};
}

void qr_backward(Backward& step) {
  const Tensor whole_r = step.saved(0);
  const Tensor whole_q = step.saved(1);
  const int64_t k = std::min(rows_of(whole_q), columns_of(whole_r));
  auto [q, of_q] = leading_columns(whole_q, gradient_or_zeros(step, 1), k);
  // The columns of a wide matrix past the kth are q @ beside.
  const auto [r, beside] = split_columns(split_rows(whole_r, k)[0], k);
  const auto [of_r, of_beside] = split_columns(split_rows(gradient_or_zeros(step, 0), k)[0], k);
  of_q = matrix_product(q, matrix_product(beside, adjoint(of_beside)), of_q);
  const Tensor inner = matrix_product(of_r, adjoint(r)) - matrix_product(adjoint(q), of_q);
  const Tensor block =
      divided_by_adjoint(matrix_product(q, mirrored(inner, true), of_q), r, {.upper = true});
  step.give(0, joined({block, matrix_product(q, of_beside)}, block.ndim() - 1));
}

void svd_backward(Backward& step) {
  // p is u^H of_u and q is v^H of_v, each less its adjoint.
  static constinit const Formula kInner(
      Domain::kAny, [](Value p, Value q, Value down, Value across, Value of_s, Raw is_diagonal) {
        const Value turn = quotient(quotient(p * across + q * down, across + down), across - down);
        return select(is_diagonal, p.is_complex() ? of_s + quotient(p - q, 4 * down) : of_s, turn);
      });
  const Tensor s = step.saved(0);
  const int64_t k = s.shape().back();
  const Tensor of_s = as_row(gradient_or_zeros(step, 0));
  if (!step.grad(1).defined() && !step.grad(2).defined()) {
    return step.give(0, matrix_product(split_columns(step.saved(1), k)[0] * of_s,
                                       split_rows(step.saved(2), k)[0]));
  }
  const auto [u, of_u] = leading_columns(step.saved(1), gradient_or_zeros(step, 1), k);
  const auto [v, of_v] =
      leading_columns(adjoint(step.saved(2)), adjoint(gradient_or_zeros(step, 2)), k);
  const Tensor p = matrix_product(adjoint(u), of_u);
  const Tensor q = matrix_product(adjoint(v), of_v);
  const Tensor inner =
      map(kInner, {p - adjoint(p), q - adjoint(q), as_column(s), as_row(s), of_s, on_diagonal(p)});
  // The longer vectors can also leave the space that they span.
  const auto leaving = [&](const Tensor& basis, const Tensor& gradient, const Tensor& within) {
    return map(kQuotient, {gradient - matrix_product(basis, within), as_row(s)});
  };
  if (rows_of(v) > k) {
    return step.give(
        0, matrix_product(u, matrix_product(inner, adjoint(v), adjoint(leaving(v, of_v, q)))));
  }
  const Tensor outside = rows_of(u) > k ? leaving(u, of_u, p) : Tensor();
  step.give(0, matrix_product(matrix_product(u, inner, outside), adjoint(v)));
}

/// The gradient of a matrix in the basis of its eigenvectors, from how they would like to turn.
Tensor in_eigenbasis(const Backward& step, const Tensor& turns) {
  static constinit const Formula kInner(
      Domain::kAny, [](Value turn, Value down, Value across, Value of_values, Raw is_diagonal) {
        return select(is_diagonal, of_values, quotient(turn, conj(across - down)));
      });
  const Tensor values = step.saved(0);
  return map(kInner, {turns, as_column(values), as_row(values), as_row(gradient_or_zeros(step, 0)),
                      on_diagonal(turns)});
}

void eigh_backward(Backward& step) {
  const Tensor v = step.saved(1);
  const auto through_vectors = [&] {
    const Tensor p = matrix_product(adjoint(v), step.grad(1));
    return matrix_product(v, in_eigenbasis(step, (p - adjoint(p)) * 0.5));
  };
  const Tensor left = step.grad(1).defined() ? through_vectors() : v * as_row(step.grad(0));
  step.give(0, matrix_product(left, adjoint(v)));
}

Tensor eig_gradient(const Backward& step) {
  const Tensor v = step.saved(1);
  const Tensor p = matrix_product(adjoint(v), gradient_or_zeros(step, 1));
  // The vectors keep their length.
  const Tensor turns = p - matrix_product(adjoint(v), v) * as_row(real(diagonal(p, 0, -2, -1)));
  return solution(v, factor(v), matrix_product(in_eigenbasis(step, turns), adjoint(v)), true);
}

/// The vectors are also computed when only a gradient needs them.
template <class Settings, class Function>
Results decompose(const Settings& settings, const Tensor& x, ResultForms forms, bool vectors,
                  Function backward) {
  if (!vectors && !is_recording({x})) forms.resize(1);
  const std::vector<Tensor> results = run_on_host(settings, forms, {x}, write_identities);
  record_results(results, x, std::move(backward));
  return results;
}

/// s, u, v^H.
Results singular_parts(const Tensor& x, bool vectors, bool full) {
  check_factorable(x, "x");
  const int64_t m = rows_of(x);
  const int64_t n = columns_of(x);
  const int64_t k = std::min(m, n);
  return decompose(routine::Svd{}, x,
                   {{batch_of(x) + Shape{k}, real_of(x.dtype())},
                    {batch_of(x) + Shape{m, full ? m : k}, x.dtype()},
                    {batch_of(x) + Shape{full ? n : k, n}, x.dtype()}},
                   vectors, svd_backward);
}

Results hermitian_eigenpairs(const Tensor& x, std::string_view triangle, bool vectors) {
  check_square(x, "x");
  if (triangle != "L" && triangle != "U") {
    fail<ValueError>("UPLO must be 'L' or 'U', not '{}'", triangle);
  }
  return decompose(routine::Eigh{triangle == "U"}, x,
                   {{batch_of(x) + Shape{rows_of(x)}, real_of(x.dtype())}, {x.shape(), x.dtype()}},
                   vectors, eigh_backward);
}

Results eigenpairs(const Tensor& x, bool vectors) {
  check_square(x, "x");
  const DType dtype = complex_of(x.dtype());
  return decompose(routine::Eig{}, x,
                   {{batch_of(x) + Shape{rows_of(x)}, dtype}, {x.shape(), dtype}}, vectors,
                   [is_real = dtype != x.dtype()](Backward& step) {
                     const Tensor gradient = eig_gradient(step);
                     step.give(0, is_real ? real(gradient) : gradient);
                   });
}

}  // namespace

Results qr(const Tensor& x, std::string_view mode) {
  const Call call;
  check_factorable(x, "x");
  if (mode != "reduced" && mode != "complete" && mode != "r") {
    fail<ValueError>("mode must be 'reduced', 'complete' or 'r', not '{}'", mode);
  }
  const int64_t inner = mode == "complete" ? rows_of(x) : std::min(rows_of(x), columns_of(x));
  const Results parts = decompose(routine::Qr{}, x,
                                  {{batch_of(x) + Shape{inner, columns_of(x)}, x.dtype()},
                                   {batch_of(x) + Shape{rows_of(x), inner}, x.dtype()}},
                                  mode != "r", qr_backward);
  if (mode == "r") return {parts[0]};
  return {parts[1], parts[0]};
}

Results svd(const Tensor& x, bool full_matrices) {
  const Call call;
  const Results parts = singular_parts(x, true, full_matrices);
  return {parts[1], parts[0], parts[2]};
}

Tensor svdvals(const Tensor& x) {
  const Call call;
  return singular_parts(x, false, false)[0];
}

Results eigh(const Tensor& x, std::string_view UPLO) {
  const Call call;
  return hermitian_eigenpairs(x, UPLO, true);
}

Tensor eigvalsh(const Tensor& x, std::string_view UPLO) {
  const Call call;
  return hermitian_eigenpairs(x, UPLO, false)[0];
}

Results eig(const Tensor& x) {
  const Call call;
  return eigenpairs(x, true);
}

Tensor eigvals(const Tensor& x) {
  const Call call;
  return eigenpairs(x, false)[0];
}

}  // namespace naught
