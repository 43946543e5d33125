#include "ops/matrices.h"

#include "base/element.h"
#include "base/fail.h"
#include "core/map.h"
#include "core/routine.h"
#include "core/views.h"
#include "naught/ops/arithmetic.h"
#include "naught/ops/diagonals.h"
#include "ops/shared_formulas.h"

namespace naught {
namespace {

std::array<Tensor, 2> split_at(const Tensor& x, int axis, int64_t count) {
  const std::vector<Tensor> parts = pieces(x, axis, {count, x.shape()[axis] - count});
  return {parts[0], parts[1]};
}

template <class Settings>
Tensor solve_on_host(const Settings& settings, const std::vector<Tensor>& inputs) {
  const Tensor& b = inputs.back();
  const Shape shape =
      broadcast_shapes(batch_of(inputs[0]), batch_of(b)) + Shape{rows_of(b), columns_of(b)};
  return run_on_host(settings, {{shape, b.dtype()}}, inputs, nothing_to_write)[0];
}

/// The gradient of a in x = a^-1 b or a^-H b, from that of b.
Tensor coefficient_gradient(const Tensor& of_b, const Tensor& x, const Shape& shape, bool adjoint) {
  const Tensor negated = neg(of_b);
  return adjoint ? product_summed_to(x, naught::adjoint(negated), shape)
                 : product_summed_to(negated, naught::adjoint(x), shape);
}

}  // namespace

void check_matrices(const Tensor& x, std::string_view name) {
  if (x.ndim() < 2) fail<ValueError>("{} must have at least 2 axes, not shape {}", name, x.shape());
}

void check_factorable(const Tensor& x, std::string_view name) {
  if (!is_inexact(x.dtype()) || computed_as(x.dtype()) != x.dtype()) {
    fail<TypeError>("{} must be float32, float64, complex64 or complex128, not {}", name,
                    x.dtype());
  }
  check_matrices(x, name);
}

void check_square(const Tensor& x, std::string_view name) {
  check_factorable(x, name);
  if (rows_of(x) != columns_of(x)) {
    fail<ValueError>("{} must hold square matrices, not have shape {}", name, x.shape());
  }
}

DType check_system(const Tensor& a, std::string_view a_name, const Tensor& b,
                   std::string_view b_name) {
  check_factorable(b, b_name);
  Shape batch = batch_of(a);
  const bool fits = rows_of(a) == rows_of(b);
  if (!fits || !broadcast_into(batch, batch_of(b))) {
    fail<ValueError>("{} has shape {} and {} has shape {}; {}", a_name, a.shape(), b_name,
                     b.shape(),
                     fits ? "their leading axes must broadcast" : "they must have as many rows");
  }
  return promote_types(a.dtype(), b.dtype());
}

std::array<Tensor, 2> split_rows(const Tensor& x, int64_t count) {
  return split_at(x, x.ndim() - 2, count);
}
std::array<Tensor, 2> split_columns(const Tensor& x, int64_t count) {
  return split_at(x, x.ndim() - 1, count);
}

Tensor as_row(const Tensor& vectors) { return unsqueezed(vectors, vectors.ndim() - 1); }
Tensor as_column(const Tensor& vectors) { return unsqueezed(vectors, vectors.ndim()); }

Tensor identity_matrix(int64_t rows, int64_t columns, const Tensor& like) {
  return map(kSamePosition, {as_column(iota(rows, like.place())), iota(columns, like.place())},
             like.dtype());
}

Tensor mirrored(const Tensor& x, bool upper) {
  static constinit const Formula kMirrored(Domain::kAny, [](Value own, Value other, Raw i, Raw j) {
    return select(i > j, own, select(i == j, (own + conj(own)) * 0.5, conj(other)));
  });
  const Tensor across = iota(columns_of(x), x.place());
  const Tensor down = as_column(across);
  return map(kMirrored, {x, matrix_transpose(x), upper ? across : down, upper ? down : across});
}

Tensor hermitian_part(const Tensor& x) {
  static constinit const Formula kMean(
      Domain::kAny, [](Value own, Value other) { return (own + conj(other)) * 0.5; });
  return map(kMean, {x, matrix_transpose(x)});
}

Tensor placeholder(const Tensor& x, DType dtype) {
  static constinit const Formula kRealPart(Domain::kAny, [](Value any) { return real(any); });
  return map(kRealPart, {reshaped(narrowed(x, 0, 0, 0), {0})}, dtype);
}

void nothing_to_write(const std::vector<Tensor>& /*results*/) {}

Factored factor(const Tensor& a, routine::Lu settings) {
  const Shape batch = batch_of(a);
  const Shape pivots = batch + Shape{std::min(rows_of(a), columns_of(a))};
  const std::vector<Tensor> results =
      run_on_host(settings, {{a.shape(), a.dtype()}, {pivots, DType::int32}, {batch, DType::int32}},
                  {a}, [](const std::vector<Tensor>& unset) { fill(unset[2], 0); });
  return {results[0], results[1], results[2]};
}

Tensor solution(const Tensor& a, const Factored& factored, const Tensor& b, bool adjoint) {
  Tensor x = solve_on_host(routine::LuSolve{adjoint}, {factored.lu, factored.pivots, b});
  Node* node = record(x, {a, b}, [adjoint, b_shape = b.shape()](Backward& step) {
    const Tensor matrix = step.saved(0);
    const Tensor of_b = solution(matrix, {step.saved(1), step.saved(2), {}}, step.grad(), !adjoint);
    if (step.wants(0)) {
      step.give(0, coefficient_gradient(of_b, step.saved(3), matrix.shape(), adjoint));
    }
    if (step.wants(1)) step.give(1, sum_to(of_b, b_shape));
  });
  if (node != nullptr) {
    node->save_input(a, 0);
    node->save_constant(factored.lu);
    node->save_constant(factored.pivots);
    node->save_output(x);
  }
  return x;
}

Tensor inverse_of(const Tensor& a, const Factored& factored) {
  const Tensor identity = identity_matrix(rows_of(a), rows_of(a), a);
  Tensor inverse = solve_on_host(routine::LuSolve{}, {factored.lu, factored.pivots, identity});
  record_results({inverse}, a, [](Backward& step) {
    const Tensor side = adjoint(step.saved(0));
    step.give(0, matrix_product(side, matrix_product(neg(step.grad()), side)));
  });
  return inverse;
}

Tensor triangular_solution(const Tensor& a, const Tensor& b, routine::TriangularSolve form) {
  Tensor x = solve_on_host(form, {a, b});
  Node* node = record(x, {a, b}, [form, b_shape = b.shape()](Backward& step) {
    const Tensor matrix = step.saved(0);
    const Tensor of_b =
        triangular_solution(matrix, step.grad(), {form.upper, form.unit_diagonal, !form.adjoint});
    if (step.wants(0)) {
      const Tensor whole = coefficient_gradient(of_b, step.saved(1), matrix.shape(), form.adjoint);
      const int64_t skipped = form.unit_diagonal ? 1 : 0;
      step.give(0, form.upper ? triu(whole, skipped) : tril(whole, -skipped));
    }
    if (step.wants(1)) step.give(1, sum_to(of_b, b_shape));
  });
  if (node != nullptr) {
    node->save_input(a, 0);
    node->save_output(x);
  }
  return x;
}

Tensor divided_by_adjoint(const Tensor& b, const Tensor& a, routine::TriangularSolve form) {
  return adjoint(triangular_solution(a, adjoint(b), form));
}

}  // namespace naught
