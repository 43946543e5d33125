#include <algorithm>
#include <cmath>

#include "backends/cpu/routines/matrices.h"

// The decompositions by orthogonal transformations: QR, singular values and eigenvalues.

namespace naught::cpu {
namespace {

template <class T>
struct Qr : OnMatrices {
  using OnMatrices::OnMatrices;

  void operator()(int64_t index) {
    int info = 0;
    transpose(input<T>(0, index), m, n, a.data());
    reflecting.lend_to([&](T* work, int size) {
      NAUGHT_LAPACK(T, geqrf, &m, &n, a.data(), &m, tau.data(), work, &size, &info);
    });
    T* r = result<T>(0, index);
    for (int64_t i = 0; i < inner; ++i) {
      for (int64_t j = 0; j < n; ++j) r[i * n + j] = i <= j ? a[j * m + i] : 0;
    }
    if (plan.results.size() == 1) return;
    multiplying.lend_to([&](T* work, int size) {
      if constexpr (kIsComplex<T>) {
        NAUGHT_LAPACK_COMPLEX(T, ungqr, &m, &inner, &k, a.data(), &m, tau.data(), work, &size,
                              &info);
      } else {
        NAUGHT_LAPACK_REAL(T, orgqr, &m, &inner, &k, a.data(), &m, tau.data(), work, &size, &info);
      }
    });
    transpose(a.data(), inner, m, result<T>(1, index));
  }

  const int inner = Batch(*plan.results[0]).rows;
  std::vector<T> a = std::vector<T>(int64_t{m} * std::max(n, inner));
  std::vector<T> tau = std::vector<T>(k);
  Workspace<T> reflecting;
  Workspace<T> multiplying;
};

/// A Worker that iterates towards values, and towards vectors if there are results for them.
struct OnSpectra : OnMatrices {
  using OnMatrices::OnMatrices;

  /// LAPACK may never return from a matrix that is not finite, so its results are made NaN here.
  template <class T>
  bool spoils(const std::vector<T>& a, int64_t index) const {
    const auto finite = [](T x) {
      return std::isfinite(std::real(x)) && std::isfinite(std::imag(x));
    };
    if (std::ranges::all_of(a, finite)) return false;
    for (const Array* array : plan.results) {
      const int64_t parts =
          array->shape.product() / batch.shape.product() * (is_complex(array->dtype) ? 2 : 1);
      std::fill_n(array->address().as<Real<T>>() + index * parts, parts, kNaN);
    }
    return true;
  }

  void check_converged(int64_t index) const {
    if (info != 0) fail<ValueError>("LAPACK did not converge on {}", batch.name_of(index));
  }

  const bool vectors = plan.results.size() > 1;
  int info = 0;
};

template <class T>
struct Svd : OnSpectra {
  using OnSpectra::OnSpectra;

  void operator()(int64_t index) {
    transpose(input<T>(0, index), m, n, a.data());
    if (spoils(a, index)) return;
    const char* job = !vectors ? "N" : left == k && right == k ? "S" : "A";
    auto* values = result<Real<T>>(0, index, 1);
    workspace.lend_to([&](T* work, int size) {
      if constexpr (kIsComplex<T>) {
        NAUGHT_LAPACK_COMPLEX(T, gesdd, job, &m, &n, a.data(), &m, values, u.data(), &m, vh.data(),
                              &right, work, &size, reals.data(), integers.data(), &info);
      } else {
        NAUGHT_LAPACK_REAL(T, gesdd, job, &m, &n, a.data(), &m, values, u.data(), &m, vh.data(),
                           &right, work, &size, integers.data(), &info);
      }
    });
    check_converged(index);
    if (!vectors) return;
    transpose(u.data(), left, m, result<T>(1, index));
    transpose(vh.data(), n, right, result<T>(2, index));
  }

  /// The numbers of vectors.
  const int left = vectors ? Batch(*plan.results[1]).columns : 1;
  const int right = vectors ? Batch(*plan.results[2]).rows : 1;
  /// A bound on what LAPACK counts in 32 bits.
  const int scratch = blas_size(int64_t{k} * (vectors ? 5L * k + 2L * std::max(m, n) + 7 : 7));
  std::vector<T> a = std::vector<T>(batch.elements());
  Workspace<T> workspace;
  std::vector<T> u = std::vector<T>(int64_t{m} * left);
  std::vector<T> vh = std::vector<T>(int64_t{n} * right);
  std::vector<Real<T>> reals = std::vector<Real<T>>(kIsComplex<T> ? scratch : 0);
  std::vector<int> integers = std::vector<int>(8L * k);
};

template <class T>
struct Eigh : OnSpectra {
  using OnSpectra::OnSpectra;

  void operator()(int64_t index) {
    const bool upper = plan.settings<routine::Eigh>().upper;
    transpose(input<T>(0, index), n, n, a.data());
    for (int64_t j = 0; j < n; ++j) {  // The other triangle may hold anything.
      std::fill_n(a.data() + j * n + (upper ? j + 1 : 0), upper ? n - j - 1 : j, 0);
    }
    if (spoils(a, index)) return;
    const char* job = vectors ? "V" : "N";
    const char* triangle = upper ? "U" : "L";
    auto* values = result<Real<T>>(0, index, 1);
    workspace.lend_to([&](T* work, int size) {
      if constexpr (kIsComplex<T>) {
        NAUGHT_LAPACK_COMPLEX(T, heevd, job, triangle, &n, a.data(), &n, values, work, &size,
                              reals.data(), &real_count, integers.data(), &integer_count, &info);
      } else {
        NAUGHT_LAPACK_REAL(T, syevd, job, triangle, &n, a.data(), &n, values, work, &size,
                           integers.data(), &integer_count, &info);
      }
    });
    check_converged(index);
    if (vectors) transpose(a.data(), n, n, result<T>(1, index));
  }

  const int real_count = blas_size(vectors ? (2L * n + 6) * n + 1 : n);
  const int integer_count = 5 * n + 3;
  std::vector<T> a = std::vector<T>(batch.elements());
  Workspace<T> workspace;
  std::vector<Real<T>> reals = std::vector<Real<T>>(kIsComplex<T> ? real_count : 0);
  std::vector<int> integers = std::vector<int>(integer_count);
};

template <class T>
struct Eig : OnSpectra {
  using OnSpectra::OnSpectra;
  using Complex = std::complex<Real<T>>;

  void operator()(int64_t index) {
    transpose(input<T>(0, index), n, n, a.data());
    if (spoils(a, index)) return;
    const char* job = vectors ? "V" : "N";
    auto* values = result<Complex>(0, index, 1);
    workspace.lend_to([&](T* work, int size) {
      if constexpr (kIsComplex<T>) {
        NAUGHT_LAPACK_COMPLEX(T, geev, "N", job, &n, a.data(), &n, values, nullptr, &n, v.data(),
                              &n, work, &size, reals.data(), &info);
      } else {
        NAUGHT_LAPACK_REAL(T, geev, "N", job, &n, a.data(), &n, reals.data(), reals.data() + n,
                           nullptr, &n, v.data(), &n, work, &size, &info);
        for (int j = 0; j < n; ++j) values[j] = {reals[j], reals[n + j]};
      }
    });
    check_converged(index);
    if (!vectors) return;
    auto* out = result<Complex>(1, index);
    for (int64_t j = 0; j < n; ++j) {
      for (int64_t i = 0; i < n; ++i) out[i * n + j] = component(v.data() + j * n + i, values[j]);
    }
  }

  /// Of a real matrix, a conjugate pair of vectors comes as a column for each part.
  Complex component(const T* at, Complex value) const {
    if constexpr (!kIsComplex<T>) {
      if (value.imag() > 0) return {at[0], at[n]};
      if (value.imag() < 0) return {at[-n], -at[0]};
    }
    return *at;
  }

  std::vector<T> a = std::vector<T>(batch.elements());
  Workspace<T> workspace;
  std::vector<T> v = std::vector<T>(vectors ? a.size() : 1);
  std::vector<Real<T>> reals = std::vector<Real<T>>(2L * n);
};

const Offer kQr = offer_for_each_matrix<routine::Qr, Qr>();
const Offer kSvd = offer_for_each_matrix<routine::Svd, Svd>();
const Offer kEigh = offer_for_each_matrix<routine::Eigh, Eigh>();
const Offer kEig = offer_for_each_matrix<routine::Eig, Eig>();

}  // namespace
}  // namespace naught::cpu
