#pragma once

#include "naught/op.h"

// Linear systems, and the triangular factors that solve them. These take the matrices in the last
// two axes, in float32, float64, complex64 or complex128. The leading axes broadcast.

namespace naught {

NAUGHT_OP(Tensor, solve, (const Tensor& x, const Tensor& y, bool left = true), kLinalg | kMethod,
          "x^-1 @ y, or y @ x^-1. A y that is 1-D, or shaped as x without its last axis, holds "
          "vectors. A singular x is an error.");
NAUGHT_OP(Tensor, inv, (const Tensor& x), kLinalg, "The inverse. A singular x is an error.");
NAUGHT_ALIAS("inverse", inv, kPure);
NAUGHT_OP(Tensor, triangular_solve,
          (const Tensor& x, const Tensor& y, bool upper = true, bool transpose = false,
           bool unitriangular = false),
          kLinalg,
          "t^-1 @ y, where t is a triangle of x, or its transpose. `unitriangular` takes the "
          "diagonal as ones.");

NAUGHT_OP(Tensor, det, (const Tensor& x), kLinalg,
          "The determinant; 1 for a 0 x 0 matrix. At a singular matrix the gradient is right, and "
          "higher derivatives are not finite.");
NAUGHT_OP(Tensor, slogdet, (const Tensor& x), kLinalg | kMethod,
          "The sign of the determinant, stacked on the logarithm of its magnitude.");

NAUGHT_OP(
    Results, lu, (const Tensor& x, bool pivot = true, bool get_infos = false), kLinalg | kMethod,
    "x = P @ L @ U, as L below the diagonal and U on and above it, and the int32 rows, counted "
    "from 1, that were exchanged with each row in turn. `get_infos` adds the place of the "
    "first zero on the diagonal of U, counted from 1, or 0.");
NAUGHT_OP(Results, lu_unpack,
          (const Tensor& x, const Tensor& y, bool unpack_ludata = true, bool unpack_pivots = true),
          kLinalg | kMethod,
          "P, L and U from the results of lu. Those not asked for have shape [0].");
NAUGHT_OP(
    Tensor, lu_solve,
    (const Tensor& b, const Tensor& lu, const Tensor& pivots, std::string_view trans = "N"),
    kLinalg,
    "x^-1 @ b from the results of lu(x). With 'T' or 'C', x is transposed, or conjugated too.");

NAUGHT_OP(Tensor, cholesky, (const Tensor& x, bool upper = false), kPure | kLinalg,
          "L with x = L @ L^H, or U with x = U^H @ U. It reads that triangle of x, and gives x a "
          "Hermitian gradient. An x that is not positive definite is an error.");
NAUGHT_OP(Tensor, cholesky_solve, (const Tensor& x, const Tensor& y, bool upper = false),
          kLinalg | kMethod, "a^-1 @ x, where y is cholesky(a, upper).");
NAUGHT_OP(Tensor, cholesky_inverse, (const Tensor& x, bool upper = false), kLinalg | kMethod,
          "a^-1, where x is cholesky(a, upper).");

NAUGHT_OP(Tensor, matrix_power, (const Tensor& x, int64_t n), kLinalg | kMethod,
          "x multiplied by itself n times; for a negative n, its inverse is.");
NAUGHT_OP(Tensor, matrix_exp, (const Tensor& x), kLinalg,
          "The sum of x^k / k!, by scaling and squaring. A 0-D x is a number.");

}  // namespace naught
