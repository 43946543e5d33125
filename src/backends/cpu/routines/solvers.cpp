#include <cblas.h>

#include <algorithm>
#include <numeric>

#include "backends/cpu/routines/matrices.h"

// LU, Cholesky, and solving with their factors.

namespace naught::cpu {
namespace {

/// Up to this size plain loops are done before a library would have begun.
constexpr int kSmall = 12;

template <class T>
void subtract_multiple(T* __restrict row, T factor, const T* __restrict other, int64_t count) {
  for (int64_t j = 0; j < count; ++j) row[j] -= factor * other[j];
}

template <class T>
void swap_rows(T* matrix, int64_t a, int64_t b, int64_t width) {
  if (a != b) std::swap_ranges(matrix + a * width, matrix + (a + 1) * width, matrix + b * width);
}

/// Replaces x [n, width] with the solution.
template <class T>
void substitute(const T* a, routine::TriangularSolve form, int n, T* x, int width) {
  if (n > kSmall) {
    const auto call = [&](auto trsm, auto one) {
      trsm(CblasRowMajor, CblasLeft, form.upper ? CblasUpper : CblasLower,
           form.adjoint ? CblasConjTrans : CblasNoTrans,
           form.unit_diagonal ? CblasUnit : CblasNonUnit, n, width, one, a, n, x, width);
    };
    const T one = 1;
    if constexpr (kIsComplex<T>) {
      return call(std::is_same_v<Real<T>, float> ? cblas_ctrsm : cblas_ztrsm, &one);
    } else {
      return call(std::get<std::is_same_v<T, double>>(std::pair(&cblas_strsm, &cblas_dtrsm)), one);
    }
  }
  const auto at = [&](int i, int j) {
    return form.adjoint ? conjugated(a[j * n + i]) : a[i * n + j];
  };
  const bool upward = form.upper != form.adjoint;
  for (int done = 0; done < n; ++done) {
    const int i = upward ? n - 1 - done : done;
    T* row = x + int64_t{i} * width;
    for (int j = upward ? i + 1 : 0, end = j + done; j < end; ++j) {
      subtract_multiple(row, at(i, j), x + int64_t{j} * width, width);
    }
    if (form.unit_diagonal) continue;
    const T diagonal = at(i, i);
    for (int j = 0; j < width; ++j) row[j] /= diagonal;
  }
}

template <class T>
struct Lu : OnMatrices {
  using OnMatrices::OnMatrices;

  void operator()(int64_t index) {
    T* factors = result<T>(0, index);
    int* pivots = result<int>(1, index, 1);
    int& first_zero = *result<int>(2, index, 0);
    if (k <= kSmall || !settings.pivots) {
      std::copy_n(input<T>(0, index), batch.elements(), factors);
      first_zero = eliminate(factors, pivots);
    } else {
      columns.resize(batch.elements());
      transpose(input<T>(0, index), m, n, columns.data());
      NAUGHT_LAPACK(T, getrf, &m, &n, columns.data(), &m, pivots, &first_zero);
      transpose(columns.data(), n, m, factors);
    }
    if (first_zero != 0 && settings.refuses_singular) {
      fail<ValueError>("{} is singular", batch.name_of(index));
    }
  }

  /// Chooses the pivots that LAPACK would.
  int eliminate(T* a, int* pivots) const {
    int first_zero = 0;
    for (int64_t j = 0; j < k; ++j) {
      const auto weight = [&](int64_t i) {
        return std::abs(std::real(a[i * n + j])) + std::abs(std::imag(a[i * n + j]));
      };
      int64_t best = j;
      for (int64_t i = j + 1; i < m && settings.pivots; ++i) {
        best = weight(i) > weight(best) ? i : best;
      }
      pivots[j] = static_cast<int>(best + 1);
      swap_rows(a, j, best, n);
      const T* top = a + j * n + j;
      if (*top == T(0) && first_zero == 0) first_zero = static_cast<int>(j + 1);
      for (int64_t i = j + 1; i < m; ++i) {
        T* row = a + i * n + j;
        if (*row != T(0)) *row /= *top;  // Below a pivot of 0 there is nothing to remove.
        subtract_multiple(row + 1, *row, top + 1, n - j - 1);
      }
    }
    return first_zero;
  }

  const routine::Lu& settings = plan.settings<routine::Lu>();
  std::vector<T> columns;
};

/// A Worker whose last input is the right-hand side.
struct OnSystems : OnMatrices {
  using OnMatrices::OnMatrices;
  static Batch batch_of(const RoutinePlan& plan) { return Batch(*plan.results[0]); }

  template <class T>
  T* copy_right_side(int64_t index) const {
    T* x = result<T>(0, index);
    std::copy_n(input<T>(static_cast<int>(plan.inputs.size()) - 1, index), batch.elements(), x);
    return x;
  }
};

template <class T>
struct TriangularSolve : OnSystems {
  using OnSystems::OnSystems;

  void operator()(int64_t index) const {
    substitute(input<T>(0, index), plan.settings<routine::TriangularSolve>(), m,
               copy_right_side<T>(index), n);
  }
};

template <class T>
struct LuSolve : OnSystems {
  using OnSystems::OnSystems;

  void operator()(int64_t index) const {
    const bool adjoint = plan.settings<routine::LuSolve>().adjoint;
    const T* factors = input<T>(0, index);
    const int* pivots = input<int>(1, index, 1);
    T* x = copy_right_side<T>(index);
    for (int i = 0; i < m && !adjoint; ++i) swap_rows(x, i, pivots[i] - 1, n);
    for (const bool upper : {adjoint, !adjoint}) {
      substitute(factors, {upper, !upper, adjoint}, m, x, n);
    }
    for (int i = m - 1; i >= 0 && adjoint; --i) swap_rows(x, i, pivots[i] - 1, n);
  }
};

// With d the diagonal of U, adj(U) = diag(d[0] ... d[i - 1]) W^-1 diag(d[j + 1] ... d[n - 1]),
// where W has a unit diagonal and W[i, j] = U[i, j] d[i + 1] ... d[j - 1]. Nothing is divided by a
// pivot.
template <class T>
struct Cofactors : OnMatrices {
  using OnMatrices::OnMatrices;

  void operator()(int64_t index) {
    const T* factors = input<T>(0, index);
    const int* pivots = input<int>(1, index, 1);
    const auto pivot = [&](int64_t i) { return factors[i * n + i]; };
    T sign = 1;
    std::ranges::fill(adjugate, 0);
    for (int64_t i = 0; i < n; ++i) {
      adjugate[i * n + i] = 1;
      T between = 1;
      for (int64_t j = i + 1; j < n; between *= pivot(j++)) {
        w[i * n + j] = factors[i * n + j] * between;
      }
    }
    for (int i = 0; i < n; ++i) {
      swap_rows(adjugate.data(), i, pivots[i] - 1, n);
      if (pivots[i] - 1 != i) sign = -sign;
    }
    const auto scale_rows = [&](T product, int64_t first, int64_t step) {
      for (int64_t i = first; i >= 0 && i < n; product *= pivot(i), i += step) {
        for (int64_t j = 0; j < n; ++j) adjugate[i * n + j] *= product;
      }
    };
    substitute(factors, {.unit_diagonal = true}, n, adjugate.data(), n);
    scale_rows(1, n - 1, -1);
    substitute(w.data(), {.upper = true, .unit_diagonal = true}, n, adjugate.data(), n);
    scale_rows(sign, 0, 1);
    transpose(adjugate.data(), n, n, result<T>(0, index));
  }

  std::vector<T> w = std::vector<T>(batch.elements());
  std::vector<T> adjugate = w;
};

template <class T>
struct Cholesky : OnMatrices {
  using OnMatrices::OnMatrices;

  // To LAPACK a row-major matrix is the transpose, which has the same factor in its other triangle.
  void operator()(int64_t index) const {
    const bool upper = plan.settings<routine::Cholesky>().upper;
    const T* a = input<T>(0, index);
    T* factor = result<T>(0, index);
    for (int64_t i = 0; i < n; ++i) {
      for (int64_t j = 0; j < n; ++j) {
        factor[i * n + j] = (upper ? j >= i : j <= i) ? a[i * n + j] : 0;
      }
    }
    int minor = 0;
    NAUGHT_LAPACK(T, potrf, upper ? "L" : "U", &n, factor, &n, &minor);
    if (minor != 0) {
      fail<ValueError>("{} is not positive definite: its leading minor of order {} is not",
                       batch.name_of(index), minor);
    }
  }
};

bool order_rows(const RoutinePlan& plan) {
  const Array& pivots = *plan.inputs[0];
  const Array& orders = *plan.results[0];
  const int64_t exchanges = pivots.shape.back();
  const int64_t rows = orders.shape.back();
  const bool inverse = plan.settings<routine::RowOrder>().inverse;
  for (int64_t index = 0; index < orders.shape.product() / rows; ++index) {
    int64_t* order = orders.address().as<int64_t>() + index * rows;
    std::iota(order, order + rows, 0);
    for (int64_t done = 0; done < exchanges; ++done) {
      const int64_t i = inverse ? exchanges - 1 - done : done;
      const int pivot = pivots.address().as<int>()[index * exchanges + i];
      if (pivot < 1 || pivot > rows) {
        fail<IndexError>("pivots must be from 1 to {}, not {}", rows, pivot);
      }
      std::swap(order[i], order[pivot - 1]);
    }
  }
  return true;
}

const Offer kLu = offer_for_each_matrix<routine::Lu, Lu>();
const Offer kLuSolve = offer_for_each_matrix<routine::LuSolve, LuSolve>();
const Offer kCofactors = offer_for_each_matrix<routine::Cofactors, Cofactors>();
const Offer kTriangularSolve = offer_for_each_matrix<routine::TriangularSolve, TriangularSolve>();
const Offer kCholesky = offer_for_each_matrix<routine::Cholesky, Cholesky>();
const Offer kRowOrder(typeid(routine::RowOrder), order_rows);

}  // namespace
}  // namespace naught::cpu
