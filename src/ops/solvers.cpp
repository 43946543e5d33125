#include "naught/ops/solvers.h"

#include "base/fail.h"
#include "core/map.h"
#include "core/routine.h"
#include "core/views.h"
#include "naught/operators.h"
#include "naught/ops/diagonals.h"
#include "naught/ops/selection.h"
#include "ops/matrices.h"
#include "ops/shared_formulas.h"

namespace naught {
namespace {

constexpr routine::TriangularSolve kUnitLower{.unit_diagonal = true};
constexpr routine::TriangularSolve kUnitLowerAdjoint{.unit_diagonal = true, .adjoint = true};
constexpr routine::TriangularSolve kUpper{.upper = true};
constexpr routine::TriangularSolve kUpperAdjoint{.upper = true, .adjoint = true};

Tensor row_order(const Tensor& pivots, int64_t rows, bool inverse) {
  const Shape shape = pivots.shape().slice(0, pivots.ndim() - 1) + Shape{rows};
  return run_on_host(routine::RowOrder{inverse}, {{shape, DType::int64}},
                     {convert(pivots, DType::int32)}, [&](const std::vector<Tensor>& unset) {
                       map_into(unset[0], kIdentity, {iota(rows, pivots.place())});
                     })[0];
}

/// P^T @ x, whose rows are in the order of the factors; or the inverse, P @ x.
Tensor reordered(const Tensor& x, const Tensor& pivots, bool inverse) {
  const Tensor order = as_column(row_order(pivots, rows_of(x), inverse));
  const Shape shape = broadcast_shapes(x.shape(), order.shape());
  return take_along_axis(broadcast(x, shape), broadcast(order, shape), -2);
}

void check_pivots(const Tensor& pivots, std::string_view name, const Tensor& factors) {
  if (!is_integer(pivots.dtype())) {
    fail<TypeError>("{} must be integers, not {}", name, pivots.dtype());
  }
  const int64_t count = std::min(rows_of(factors), columns_of(factors));
  Shape batch = batch_of(factors);
  if (pivots.ndim() == 0 || pivots.shape().back() != count ||
      !broadcast_into(batch, pivots.shape().slice(0, pivots.ndim() - 1))) {
    fail<ValueError>("{} must have shape {} for factors of shape {}, not {}", name,
                     batch_of(factors) + Shape{count}, factors.shape(), pivots.shape());
  }
}

/// The unit lower triangle of x.
Tensor unit_lower(const Tensor& x) {
  return tril(x, -1) + identity_matrix(rows_of(x), columns_of(x), x);
}

/// The gradient of L @ U from that of its packed factors. Beside the square block of the factors,
/// a wide matrix has more of U, and below it a tall one has more of L.
Tensor lu_gradient(const Tensor& gradient, const Tensor& factors) {
  const bool tall = rows_of(factors) > columns_of(factors);
  const int64_t k = std::min(rows_of(factors), columns_of(factors));
  const auto split = tall ? split_rows : split_columns;
  const auto [square, rest] = split(factors, k);
  const auto [of_square, of_rest] = split(gradient, k);
  const Tensor beside = tall ? divided_by_adjoint(of_rest, square, kUpper)
                             : triangular_solution(square, of_rest, kUnitLowerAdjoint);
  const Tensor of_lower = tall ? of_square : of_square - matrix_product(beside, adjoint(rest));
  const Tensor of_upper = tall ? of_square - matrix_product(adjoint(rest), beside) : of_square;
  const Tensor middle = tril(matrix_product(adjoint(unit_lower(square)), of_lower), -1) +
                        triu(matrix_product(of_upper, adjoint(triu(square))));
  const Tensor block =
      divided_by_adjoint(triangular_solution(square, middle, kUnitLowerAdjoint), square, kUpper);
  return joined({block, beside}, factors.ndim() - (tall ? 2 : 1));
}

Tensor solve_with_cholesky(const Tensor& factor, const Tensor& b, bool upper) {
  return triangular_solution(factor, triangular_solution(factor, b, {upper, false, upper}),
                             {upper, false, !upper});
}

}  // namespace

Tensor solve(const Tensor& x, const Tensor& y, bool left) {
  const Call call;
  check_square(x, "x");
  if (!left) check_matrices(y, "y");
  if (!left && columns_of(y) != rows_of(x)) {
    fail<ValueError>("x has shape {} and y has shape {}; they must have as many columns", x.shape(),
                     y.shape());
  }
  const bool vectors = left && (y.ndim() == 1 || y.shape() == x.shape().slice(0, x.ndim() - 1));
  const Tensor b = vectors ? as_column(y) : left ? y : adjoint(y);
  const DType dtype = check_system(x, "x", b, "y");
  const Tensor a = convert(x, dtype);
  Tensor solved = solution(a, factor(a, {.refuses_singular = true}), convert(b, dtype), !left);
  if (vectors) return reshaped(solved, solved.shape().slice(0, solved.ndim() - 1));
  return left ? solved : dense_copy_if_needed(adjoint(solved));
}

Tensor inv(const Tensor& x) {
  const Call call;
  check_square(x, "x");
  return inverse_of(x, factor(x, {.refuses_singular = true}));
}

Tensor triangular_solve(const Tensor& x, const Tensor& y, bool upper, bool transpose,
                        bool unitriangular) {
  const Call call;
  check_square(x, "x");
  const DType dtype = check_system(x, "x", y, "y");
  return triangular_solution(convert(transpose ? conjugate(x) : x, dtype), convert(y, dtype),
                             {upper, unitriangular, transpose});
}

Results lu(const Tensor& x, bool pivot, bool get_infos) {
  const Call call;
  check_factorable(x, "x");
  const Factored factored = factor(x, {.pivots = pivot});
  Node* node = record(factored.lu, {x}, [](Backward& step) {
    step.give(0, reordered(lu_gradient(step.grad(), step.saved(0)), step.saved(1), true));
  });
  if (node != nullptr) {
    node->save_output(factored.lu);
    node->save_constant(factored.pivots);
  }
  if (get_infos) return {factored.lu, factored.pivots, factored.first_zero};
  return {factored.lu, factored.pivots};
}

Results lu_unpack(const Tensor& x, const Tensor& y, bool unpack_ludata, bool unpack_pivots) {
  const Call call;
  check_factorable(x, "x");
  check_pivots(y, "y", x);
  const int64_t k = std::min(rows_of(x), columns_of(x));
  const auto permutation = [&] {
    const Tensor places = as_column(row_order(y, rows_of(x), true));
    return map(kSamePosition, {places, iota(rows_of(x), y.place())}, x.dtype());
  };
  return {unpack_pivots ? permutation() : placeholder(x.detach(), x.dtype()),
          unpack_ludata ? unit_lower(split_columns(x, k)[0]) : placeholder(x, x.dtype()),
          unpack_ludata ? triu(split_rows(x, k)[0]) : placeholder(x, x.dtype())};
}

Tensor lu_solve(const Tensor& b, const Tensor& lu, const Tensor& pivots, std::string_view trans) {
  const Call call;
  check_square(lu, "lu");
  check_pivots(pivots, "pivots", lu);
  const DType dtype = check_system(lu, "lu", b, "b");
  const Tensor factors = convert(trans == "T" ? conjugate(lu) : lu, dtype);
  const auto through = [&](const Tensor& side, auto first, auto second) {
    return triangular_solution(factors, triangular_solution(factors, convert(side, dtype), first),
                               second);
  };
  if (trans == "N") return through(reordered(b, pivots, false), kUnitLower, kUpper);
  if (trans != "T" && trans != "C") {
    fail<ValueError>("trans must be 'N', 'T' or 'C', not '{}'", trans);
  }
  return reordered(through(b, kUpperAdjoint, kUnitLowerAdjoint), pivots, true);
}

Tensor cholesky(const Tensor& x, bool upper) {
  const Call call;
  check_square(x, "x");
  const std::vector<Tensor> results =
      run_on_host(routine::Cholesky{upper}, {{x.shape(), x.dtype()}}, {x}, nothing_to_write);
  record_results(results, x, [upper](Backward& step) {
    const Tensor factor = step.saved(0);
    const Tensor inner = upper ? matrix_product(step.grad(), adjoint(factor))
                               : matrix_product(adjoint(factor), step.grad());
    const routine::TriangularSolve form{upper, false, !upper};
    const Tensor half = triangular_solution(factor, mirrored(inner, upper) * 0.5, form);
    step.give(0, triangular_solution(factor, adjoint(half), form));
  });
  return results[0];
}

Tensor cholesky_solve(const Tensor& x, const Tensor& y, bool upper) {
  const Call call;
  check_square(y, "y");
  const DType dtype = check_system(y, "y", x, "x");
  return solve_with_cholesky(convert(y, dtype), convert(x, dtype), upper);
}

Tensor cholesky_inverse(const Tensor& x, bool upper) {
  const Call call;
  check_square(x, "x");
  return solve_with_cholesky(x, identity_matrix(rows_of(x), rows_of(x), x), upper);
}

}  // namespace naught
