#pragma once

#include <complex>
#include <string>
#include <vector>

#define lapack_complex_float std::complex<float>
#define lapack_complex_double std::complex<double>
#include <lapack.h>

#include "backends/cpu/library.h"
#include "backends/cpu/routines/offer.h"
#include "backends/cpu/threads.h"
#include "base/element.h"
#include "base/fail.h"
#include "device/routines/linalg.h"

// What the kernels of the factorisations share. Each matrix of a batch goes to one of our threads.

/// Calls the routine for the type T, such as LAPACK_dgetrf for getrf.
#define NAUGHT_LAPACK(T, name, ...)              \
  if constexpr (kIsComplex<T>) {                 \
    NAUGHT_LAPACK_COMPLEX(T, name, __VA_ARGS__); \
  } else                                         \
    NAUGHT_LAPACK_REAL(T, name, __VA_ARGS__)
#define NAUGHT_LAPACK_REAL(T, name, ...)    \
  if constexpr (std::is_same_v<T, float>) { \
    LAPACK_s##name(__VA_ARGS__);            \
  } else                                    \
    LAPACK_d##name(__VA_ARGS__)
#define NAUGHT_LAPACK_COMPLEX(T, name, ...)       \
  if constexpr (std::is_same_v<Real<T>, float>) { \
    LAPACK_c##name(__VA_ARGS__);                  \
  } else                                          \
    LAPACK_z##name(__VA_ARGS__)

namespace naught::cpu {

template <class T>
using Real = decltype(std::real(T()));

template <class T>
T conjugated(T x) {
  if constexpr (kIsComplex<T>) x = std::conj(x);
  return x;
}

/// The leading axes of a routine's arrays, and the sizes of the matrices in one of them.
struct Batch {
  explicit Batch(const Array& matrices)
      : shape(matrices.shape.slice(0, matrices.shape.rank() - 2)),
        rows(blas_size(matrices.shape[shape.rank()])),
        columns(blas_size(matrices.shape.back())) {}

  /// Where the part of `array` for position `index` starts. The array has `axes` axes of its own,
  /// and those before them broadcast.
  template <class T>
  T* part(const Array& array, int64_t index, int axes = 2) const {
    const int leading = array.shape.rank() - axes;
    int64_t offset = 0;
    int64_t stride = 1;
    for (int axis = leading; axis < array.shape.rank(); ++axis) stride *= array.shape[axis];
    for (int back = 1; back <= leading && index > 0; ++back) {
      const int64_t size = shape[shape.rank() - back];
      const int64_t own = array.shape[leading - back];
      if (own > 1) offset += (index < size ? index : index % size) * stride;
      index = index < size ? 0 : index / size;
      stride *= own;
    }
    return array.address().as<T>() + offset;
  }

  /// For error messages.
  std::string name_of(int64_t index) const {
    return shape.rank() == 0 ? "the matrix" : describe("matrix {} of the batch", index);
  }

  int64_t elements() const { return int64_t{rows} * columns; }

  Shape shape;
  int rows;
  int columns;
};

/// Offers a routine. Each thread makes a `Worker<T>`, which derives from OnMatrices and has scratch
/// memory of its own, and calls it with positions in the batch.
template <class Settings, template <class> class Worker>
Offer offer_for_each_matrix() {
  return {typeid(Settings), [](const RoutinePlan& plan) {
            return visit_computed(plan.inputs[0]->dtype, [&]<class T>() {
              if constexpr (!std::is_integral_v<T>) {
                constexpr int64_t kWorkPerCall = 256;
                const Batch batch = Worker<T>::batch_of(plan);
                const int64_t count = batch.shape.product();
                const int64_t work = kWorkPerCall + batch.elements() * (batch.rows / 4 + 8);
                const InLibrary guard;
                parallel_for(count, count * work, [&](int64_t begin, int64_t end) {
                  const WithoutOpenMp single_threaded;
                  Worker<T> worker(plan, batch);
                  for (int64_t index = begin; index < end; ++index) worker(index);
                });
              }
              return !std::is_integral_v<T>;
            });
          }};
}

/// The base of a Worker, whose batch is that of the first input.
struct OnMatrices {
  OnMatrices(const RoutinePlan& plan, const Batch& batch) : plan(plan), batch(batch) {}
  static Batch batch_of(const RoutinePlan& plan) { return Batch(*plan.inputs[0]); }

  template <class T>
  const T* input(int position, int64_t index, int axes = 2) const {
    return batch.part<T>(*plan.inputs[position], index, axes);
  }
  template <class T>
  T* result(int position, int64_t index, int axes = 2) const {
    return batch.part<T>(*plan.results[position], index, axes);
  }

  const RoutinePlan& plan;
  const Batch& batch;
  const int m = batch.rows;
  const int n = batch.columns;
  const int k = std::min(m, n);
};

/// From row-major [rows, columns] to LAPACK's column-major order; and with the sizes exchanged,
/// back.
template <class T>
void transpose(const T* from, int64_t rows, int64_t columns, T* to) {
  constexpr int64_t kTile = 16;
  for (int64_t top = 0; top < rows; top += kTile) {
    const int64_t bottom = std::min(top + kTile, rows);
    for (int64_t j = 0; j < columns; ++j) {
      for (int64_t i = top; i < bottom; ++i) to[j * rows + i] = from[i * columns + j];
    }
  }
}

/// The scratch memory of one LAPACK routine, which is first asked how much it wants.
template <class T>
class Workspace {
 public:
  /// `call(work, size)` must have the same sizes each time.
  template <class Call>
  void lend_to(const Call& call) {
    if (memory_.empty()) {
      T wanted{};
      call(&wanted, -1);
      // A float may have rounded the count down.
      memory_.resize(blas_size(static_cast<int64_t>(std::real(wanted) * 1.000001) + 1));
    }
    call(memory_.data(), static_cast<int>(memory_.size()));
  }

 private:
  std::vector<T> memory_;
};

}  // namespace naught::cpu
