#pragma once

// The factorisations, which only the CPU serves. Matrices are row-major and have the same dtype:
// float32, float64, complex64 or complex128. Leading axes are a batch, k is min(m, n), and pivots
// are LAPACK's: int32 rows, counted from 1, that were exchanged with each row in turn.

namespace naught::routine {

/// [m, n] -> both factors in one [m, n], pivots [k], the int32 place of the first zero pivot or 0
struct Lu {
  bool pivots = true;
  bool refuses_singular = false;
};

/// The results of Lu for a [n, n], b [n, r] -> a^-1 b. The batches broadcast.
struct LuSolve {
  bool adjoint = false;
};

/// The results of Lu for a [n, n] -> the cofactors of a, which may be singular
struct Cofactors {};

/// Pivots [k], which it checks -> for each of the m rows of the factors, the int64 row of the
/// matrix that it came from
struct RowOrder {
  bool inverse = false;
};

/// a [n, n], b [n, r] -> a^-1 b, reading one triangle of a. The batches broadcast.
struct TriangularSolve {
  bool upper = false;
  bool unit_diagonal = false;
  /// Solves with the conjugate transpose of that triangle.
  bool adjoint = false;
};

/// One triangle of a positive definite [n, n], which it checks -> the factor in that triangle
struct Cholesky {
  bool upper = false;
};

/// [m, n] -> r [j, n] and, if there is room for it, q [m, j]; j is k or m
struct Qr {};

// The next three give NaN for a matrix that is not finite.

/// [m, n] -> real singular values [k] and, if there is room, u [m, k or m] and v^H [k or n, n]
struct Svd {};

/// One triangle of a Hermitian [n, n] -> real eigenvalues [n] and, if there is room, vectors [n, n]
struct Eigh {
  bool upper = false;
};

/// [n, n] -> complex eigenvalues [n] and, if there is room, complex vectors [n, n]
struct Eig {};

}  // namespace naught::routine
