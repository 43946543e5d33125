#pragma once

#include <string_view>
#include <vector>

#include "core/matmul.h"
#include "core/node.h"
#include "device/routines/linalg.h"

// What the operators on matrices share. The matrices are in the last two axes.

namespace naught {

inline int64_t rows_of(const Tensor& x) { return x.shape()[x.ndim() - 2]; }
inline int64_t columns_of(const Tensor& x) { return x.shape().back(); }
inline Shape batch_of(const Tensor& x) { return x.shape().slice(0, x.ndim() - 2); }

/// `name` is that of the argument.
void check_matrices(const Tensor& x, std::string_view name);
/// Likewise, of a dtype that LAPACK takes.
void check_factorable(const Tensor& x, std::string_view name);
/// Likewise, and square.
void check_square(const Tensor& x, std::string_view name);
/// For a @ x = b: throws unless the rows match and the batches broadcast, and returns x's dtype.
DType check_system(const Tensor& a, std::string_view a_name, const Tensor& b,
                   std::string_view b_name);

/// Views of the first `count` rows or columns, and of the rest.
std::array<Tensor, 2> split_rows(const Tensor& x, int64_t count);
std::array<Tensor, 2> split_columns(const Tensor& x, int64_t count);
/// Vectors as matrices of one row, or of one column.
Tensor as_row(const Tensor& vectors);
Tensor as_column(const Tensor& vectors);

/// One matrix with ones on its diagonal, of the dtype and place of `like`.
Tensor identity_matrix(int64_t rows, int64_t columns, const Tensor& like);
/// The Hermitian matrix that shares a triangle with x.
Tensor mirrored(const Tensor& x, bool upper);
/// (x + x^H) / 2.
Tensor hermitian_part(const Tensor& x);
/// Shape [0]. It stands for a result that was not asked for, and is in the graph if x is.
Tensor placeholder(const Tensor& x, DType dtype);

/// The results of routine::Lu, which have no history.
struct Factored {
  Tensor lu;
  Tensor pivots;
  Tensor first_zero;
};
Factored factor(const Tensor& a, routine::Lu settings = {});

/// a^-1 b or a^-H b, and a^-1; not finite if a is singular.
Tensor solution(const Tensor& a, const Factored& factored, const Tensor& b, bool adjoint = false);
Tensor inverse_of(const Tensor& a, const Factored& factored);
/// t^-1 b and b t^-H, where t is the triangle of a that `form` describes.
Tensor triangular_solution(const Tensor& a, const Tensor& b, routine::TriangularSolve form);
Tensor divided_by_adjoint(const Tensor& b, const Tensor& a, routine::TriangularSolve form);

/// Makes one node the history of all the results, and saves each in the slot of its position.
template <class Function>
void record_results(const std::vector<Tensor>& results, const Tensor& x, Function function) {
  if (!is_recording({x})) return;
  const std::shared_ptr<Node> node = make_node({x}, std::move(function));
  node->output_count = static_cast<int>(results.size());
  for (int i = 0; i < node->output_count; ++i) {
    impl_of(results[i]).history = {node, i};
    node->save_output(results[i], i);
  }
}

/// The empty rule of a routine whose results are all empty if its first input is.
void nothing_to_write(const std::vector<Tensor>& results);

}  // namespace naught
