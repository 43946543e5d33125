#pragma once

#include "naught/op.h"

// QR, singular values and eigenvalues, and what is computed from them. These take the matrices
// [m, n] in the last two axes, in float32, float64, complex64 or complex128; k is min(m, n).
//
// Singular vectors and eigenvectors are unique only up to a phase, and those of a repeated value,
// like the extra columns of a complete basis, only as a space. Their gradients are those of a loss
// that does not depend on the choice, and are not finite if it tells apart the vectors of a
// repeated value. The values and vectors of a matrix that is not finite are NaN.

namespace naught {

NAUGHT_OP(Results, qr, (const Tensor& x, std::string_view mode = "reduced"), kLinalg | kMethod,
          "x = Q @ R, with k orthonormal columns in Q, or m if mode is 'complete'. 'r' gives R "
          "alone. The gradient needs the first k columns of x to be independent.");
NAUGHT_OP(Tensor, householder_product, (const Tensor& x, const Tensor& tau), kLinalg | kMethod,
          "The first n columns of the product of the reflections I - tau[i] v v^H, where v is "
          "column i of x with zeros above the diagonal and 1 on it.");
NAUGHT_OP(Tensor, ormqr,
          (const Tensor& x, const Tensor& tau, const Tensor& y, bool left = true,
           bool transpose = false),
          kLinalg | kMethod,
          "Q @ y or y @ Q, where Q is householder_product(x, tau) or its transpose.");

NAUGHT_OP(Results, svd, (const Tensor& x, bool full_matrices = false), kLinalg,
          "U, S and V^H with x = U @ diag(S) @ V^H, the largest value first. U and V have k "
          "columns, or with `full_matrices` are square.");
NAUGHT_OP(Tensor, svdvals, (const Tensor& x), kLinalg, "The singular values, the largest first.");
NAUGHT_OP(Results, svd_lowrank,
          (const Tensor& x, std::optional<int64_t> q = {}, int64_t niter = 2,
           const std::optional<Tensor>& M = {}),
          kLinalg | kMethod,
          "U, S and V for about the largest min(q, k) singular values of x - M, from a random "
          "projection that is refined `niter` times. q is 6 by default.");
NAUGHT_OP(Results, pca_lowrank,
          (const Tensor& x, std::optional<int64_t> q = {}, bool center = true, int64_t niter = 2),
          kLinalg | kMethod, "svd_lowrank of x, less the mean of its rows if `center`.");

NAUGHT_OP(Results, eigh, (const Tensor& x, std::string_view UPLO = "L"), kLinalg,
          "The eigenvalues of a Hermitian matrix, the smallest first, and its eigenvectors as "
          "columns. It reads the lower or the upper triangle, and gives x a Hermitian gradient.");
NAUGHT_OP(Tensor, eigvalsh, (const Tensor& x, std::string_view UPLO = "L"), kPure | kLinalg,
          "The eigenvalues of eigh alone.");
NAUGHT_OP(Results, eig, (const Tensor& x), kLinalg | kMethod,
          "The complex eigenvalues of a square matrix, in no set order, and its eigenvectors as "
          "columns of length 1.");
NAUGHT_OP(Tensor, eigvals, (const Tensor& x), kLinalg | kMethod, "The eigenvalues of eig alone.");

NAUGHT_OP(Tensor, pinv, (const Tensor& x, const Operand& rcond = 1e-15, bool hermitian = false),
          kLinalg | kMethod,
          "The pseudo-inverse. Singular values up to rcond times the largest count as 0. With "
          "`hermitian` it reads the lower triangle.");
NAUGHT_OP(Tensor, matrix_rank,
          (const Tensor& x, const std::optional<Operand>& tol = {}, bool hermitian = false,
           const std::optional<Operand>& atol = {}, const std::optional<Operand>& rtol = {}),
          kLinalg,
          "How many singular values exceed tol, or else both atol and rtol times the largest. "
          "Unless atol is positive, rtol is max(m, n) epsilons by default. Tolerances broadcast "
          "with the leading axes.");
NAUGHT_OP(Results, lstsq,
          (const Tensor& x, const Tensor& y, std::optional<double> rcond = {},
           std::optional<std::string_view> driver = {}),
          kLinalg | kMethod | kVariable,
          "The shortest s that minimises |x @ s - y|, then the squared residuals, the rank and the "
          "singular values; those that the driver does not give have shape [0]. 'gels' uses QR and "
          "needs full rank. The others use pinv: 'gelsy', the default, gives the rank, and 'gelsd' "
          "and 'gelss' the singular values too. All but 'gelsy' give residuals if m > n and every "
          "rank is n.");

}  // namespace naught
