#include <limits>

#include "base/element.h"
#include "base/fail.h"
#include "core/map.h"
#include "core/views.h"
#include "naught/operators.h"
#include "naught/ops/creation.h"
#include "naught/ops/decompositions.h"
#include "naught/ops/diagonals.h"
#include "naught/ops/lengths.h"
#include "naught/ops/linalg.h"
#include "naught/ops/reduction.h"
#include "naught/ops/selection.h"
#include "ops/draw.h"
#include "ops/matrices.h"

// Composites of the decompositions: ranks, least squares, low-rank approximations, reflections.

namespace naught {
namespace {

/// A tolerance for each matrix, lined up with their singular values.
Tensor tolerances(const Operand& given, std::string_view name, const Tensor& values) {
  const DType dtype = given.is_tensor() ? given.tensor().dtype() : given.scalar().dtype();
  if (is_complex(dtype)) fail<TypeError>("{} must be real, not {}", name, dtype);
  if (!given.is_tensor()) return filled({1}, given.scalar(), values.dtype(), values.place());
  Shape batch = values.shape().slice(0, values.ndim() - 1);
  if (!broadcast_into(batch, given.tensor().shape())) {
    fail<ValueError>("{} has shape {}, which must broadcast with the leading axes {} of x", name,
                     given.tensor().shape(), values.shape().slice(0, values.ndim() - 1));
  }
  return as_column(convert(given.tensor().detach(), values.dtype()));
}

Tensor largest_of(const Tensor& values) {
  return vector_norm(values.detach(), kInfinity, -1, true);
}

/// The gradient of a in x = pinv(a), while the rank stays the same (Golub and Pereyra, 1973).
Tensor pseudo_inverse_gradient(const Tensor& gradient, const Tensor& a, const Tensor& x) {
  // For a tall a, no product below is larger than a.
  if (rows_of(a) < columns_of(a)) {
    return adjoint(pseudo_inverse_gradient(adjoint(gradient), adjoint(a), adjoint(x)));
  }
  const Tensor x_h = adjoint(x);
  const Tensor left = matrix_product(adjoint(gradient), matrix_product(x, x_h));
  const Tensor right = matrix_product(x, adjoint(gradient));
  return left - matrix_product(a, matrix_product(x, left)) +
         matrix_product(x_h, right - adjoint(right) - matrix_product(right, matrix_product(x, a)));
}

/// A matrix as u @ diag(values) @ v_h, and which of the values count.
struct Truncation {
  Truncation(const Tensor& matrix, const Results& parts, const Operand& rcond)
      : matrix(matrix),
        u(parts[0]),
        values(parts[1]),
        v_h(parts[2]),
        dropped(abs(values.detach()) <= tolerances(rcond, "rcond", values) * largest_of(values)) {}

  Tensor pseudo_inverse() const {
    Tensor result = [&] {
      const NoGrad no_grad;
      return matrix_product(adjoint(v_h) * as_row(where(dropped, 0, reciprocal(values))),
                            adjoint(u));
    }();
    if (!is_recording({matrix})) return result;
    // Only what was dropped is differentiated through the vectors, so values may repeat.
    const Tensor kept = matrix - matrix_product(u * as_row(where(dropped, values, 0)), v_h);
    Node* node = record(result, {kept}, [](Backward& step) {
      step.give(0, pseudo_inverse_gradient(step.grad(), step.saved(0), step.saved(1)));
    });
    node->save_input(kept, 0);
    node->save_output(result);
    return result;
  }

  Tensor matrix;
  Tensor u;
  Tensor values;
  Tensor v_h;
  Tensor dropped;
};

/// The matrix that eigh reads from x, with the gradient that eigh gives.
Tensor read_as_hermitian(const Tensor& x) {
  Tensor whole = mirrored(x.detach(), false);
  record(whole, {x}, [](Backward& step) { step.give(0, hermitian_part(step.grad())); });
  return whole;
}

Tensor full_rank_solution(const Tensor& a, const Tensor& b) {
  const bool wide = rows_of(a) < columns_of(a);
  const Results parts = qr(wide ? adjoint(a) : a);
  const Tensor& q = parts[0];
  const routine::TriangularSolve form{.upper = true, .adjoint = wide};
  return wide ? matrix_product(q, triangular_solution(parts[1], b, form))
              : triangular_solution(parts[1], matrix_product(adjoint(q), b), form);
}

Tensor squared_residuals(const Tensor& a, const Tensor& solution, const Tensor& b) {
  static constinit const Formula kSquaredMiss(Domain::kAny, [](Value fitted, Value wanted) {
    return real((fitted - wanted) * conj(fitted - wanted));
  });
  const Tensor fitted = matrix_product(a, solution);
  return reduce(kSquaredMiss, {fitted, b}, {.axes = AxisSet().set(fitted.ndim() - 2)});
}

}  // namespace

Tensor pinv(const Tensor& x, const Operand& rcond, bool hermitian) {
  const Call call;
  if (!hermitian) return Truncation(x, svd(x), rcond).pseudo_inverse();
  check_square(x, "x");
  const Tensor whole = read_as_hermitian(x);
  const Results pairs = eigh(whole);
  return Truncation(whole, {pairs[1], pairs[0], adjoint(pairs[1])}, rcond).pseudo_inverse();
}

Tensor matrix_rank(const Tensor& x, const std::optional<Operand>& tol, bool hermitian,
                   const std::optional<Operand>& atol, const std::optional<Operand>& rtol) {
  const Call call;
  if (tol && (atol || rtol)) fail<ValueError>("give either tol, or atol and rtol");
  const Tensor values = hermitian ? abs(eigvalsh(x.detach())) : svdvals(x.detach());
  if (tol) return sum(values > tolerances(*tol, "tol", values), -1);
  const double epsilon = values.dtype() == DType::float32 ? std::numeric_limits<float>::epsilon()
                                                          : std::numeric_limits<double>::epsilon();
  const Tensor absolute = tolerances(atol.value_or(0), "atol", values);
  Tensor relative =
      tolerances(rtol.value_or(epsilon * std::max(rows_of(x), columns_of(x))), "rtol", values);
  if (!rtol) relative = where(absolute > 0, 0, relative);
  return sum(values > maximum(absolute, relative * largest_of(values)), -1);
}

Results lstsq(const Tensor& x, const Tensor& y, std::optional<double> rcond,
              std::optional<std::string_view> driver) {
  const Call call;
  check_factorable(x, "x");
  const DType dtype = check_system(x, "x", y, "y");
  const std::string_view method = driver.value_or("gelsy");
  if (method != "gels" && method != "gelsy" && method != "gelsd" && method != "gelss") {
    fail<ValueError>("driver must be 'gels', 'gelsy', 'gelsd' or 'gelss', not '{}'", method);
  }
  const Tensor a = convert(x, dtype);
  const Tensor b = convert(y, dtype);
  const bool tall = rows_of(a) > columns_of(a);
  if (method == "gels") {
    const Tensor solved = full_rank_solution(a, b);
    const auto none = [&](DType of) { return placeholder(solved, of); };
    return {solved, tall ? squared_residuals(a, solved, b) : none(real_of(dtype)),
            none(DType::int64), none(real_of(dtype))};
  }
  const double noise = real_of(dtype) == DType::float32 ? 1e-7 : 1e-15;
  const Truncation parts(a, svd(a), rcond.value_or(noise * std::max(rows_of(a), columns_of(a))));
  const Tensor solved = matrix_product(parts.pseudo_inverse(), b);
  const auto none = [&] { return placeholder(solved, real_of(dtype)); };
  const Tensor rank = sum(logical_not(parts.dropped), -1, DType::int32);
  if (method == "gelsy") return {solved, none(), rank, none()};
  const bool has_residuals = tall && !any(parts.dropped).item().to_bool();
  return {solved, has_residuals ? squared_residuals(a, solved, b) : none(), rank, parts.values};
}

// Halko, Martinsson and Tropp (2011), algorithms 4.4 and 5.1.
Results svd_lowrank(const Tensor& x, std::optional<int64_t> q, int64_t niter,
                    const std::optional<Tensor>& M) {
  const Call call;
  check_factorable(x, "x");
  if (q && *q < 0) fail<ValueError>("q must not be negative, but is {}", *q);
  if (niter < 0) fail<ValueError>("niter must not be negative, but is {}", niter);
  if (M) check_broadcasts_to(M->shape(), x.shape());
  const Tensor a = M ? x - *M : x;
  const int64_t wanted = q.value_or(6);
  if (wanted >= std::min(rows_of(a), columns_of(a))) {
    const Results exact = svd(a);
    return {exact[0], exact[1], adjoint(exact[2])};
  }
  const Tensor a_h = adjoint(a);
  const Tensor noise = normal_on(a.place(), {columns_of(a), wanted}, real_of(a.dtype()));
  Tensor basis = qr(matmul(a, noise))[0];
  for (int64_t i = 0; i < niter; ++i) {
    basis = qr(matrix_product(a, qr(matrix_product(a_h, basis))[0]))[0];
  }
  const Results small = svd(matrix_product(a_h, basis));
  return {matrix_product(basis, adjoint(small[2])), small[1], small[0]};
}

Results pca_lowrank(const Tensor& x, std::optional<int64_t> q, bool center, int64_t niter) {
  const Call call;
  check_factorable(x, "x");
  return svd_lowrank(x, q, niter, center ? std::optional(mean(x, -2, true)) : std::nullopt);
}

// All the reflections at once are I - V (I + D triu(V^H V, 1))^-1 D V^H, with D = diag(tau).
Tensor householder_product(const Tensor& x, const Tensor& tau) {
  const Call call;
  check_factorable(x, "x");
  if (tau.dtype() != x.dtype()) {
    fail<TypeError>("tau must be {} as x is, not {}", x.dtype(), tau.dtype());
  }
  if (rows_of(x) < columns_of(x)) {
    fail<ValueError>("x must have no more columns than rows, not shape {}", x.shape());
  }
  if (tau.ndim() != x.ndim() - 1 || tau.shape().slice(0, tau.ndim() - 1) != batch_of(x) ||
      tau.shape().back() > columns_of(x)) {
    fail<ValueError>(
        "x has shape {} and tau has shape {}; tau must have the leading axes of x, "
        "and at most one element for each column",
        x.shape(), tau.shape());
  }
  const int64_t k = tau.shape().back();
  const Tensor identity = identity_matrix(rows_of(x), columns_of(x), x);
  const Tensor v = tril(split_columns(x, k)[0], -1) + split_columns(identity, k)[0];
  const Tensor scaled = as_column(tau) * adjoint(v);
  const Tensor weights =
      triangular_solution(matrix_product(scaled, v), split_columns(scaled, columns_of(x))[0],
                          {.upper = true, .unit_diagonal = true});
  return identity - matrix_product(v, weights);
}

Tensor ormqr(const Tensor& x, const Tensor& tau, const Tensor& y, bool left, bool transpose) {
  const Call call;
  const Tensor product = householder_product(x, tau);
  const Tensor q = transpose ? matrix_transpose(product) : product;
  check_factorable(y, "y");
  if (left ? columns_of(q) != rows_of(y) : rows_of(q) != columns_of(y)) {
    fail<ValueError>("y has shape {}, and cannot be multiplied from the {} by a Q of shape {}",
                     y.shape(), left ? "left" : "right", q.shape());
  }
  return left ? matmul(q, y) : matmul(y, q);
}

}  // namespace naught
