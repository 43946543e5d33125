#include <cblas.h>
#include <dnnl.h>

#include <utility>

#include "backends/cpu/backend.h"
#include "backends/cpu/threads.h"
#include "base/fail.h"

namespace naught::cpu {
namespace {

void multiply_floats(const MatmulPlan& plan, float* result, const float* left, const float* right) {
  const dnnl_status_t status =
      dnnl_sgemm(plan.left.transposed ? 'T' : 'N', plan.right.transposed ? 'T' : 'N', plan.rows,
                 plan.columns, plan.depth, 1, left, plan.left.leading, right, plan.right.leading,
                 plan.accumulates ? 1 : 0, result, plan.columns);
  if (status == dnnl_out_of_memory) fail<MemoryError>("oneDNN ran out of memory");
  if (status != dnnl_success) fail<Error>("oneDNN failed with status {}", static_cast<int>(status));
}

int blas_size(int64_t size) {
  if (!std::in_range<int>(size)) fail<ValueError>("BLAS takes sizes below 2^31, not {}", size);
  return static_cast<int>(size);
}

template <class Gemm, class Factor, class T>
void multiply_blas(Gemm gemm, Factor one, Factor kept, const MatmulPlan& plan, T* result,
                   const T* left, const T* right) {
  const auto form = [](const MatmulPlan::Matrix& matrix) {
    return matrix.transposed ? CblasTrans : CblasNoTrans;
  };
  gemm(CblasRowMajor, form(plan.left), form(plan.right), blas_size(plan.rows),
       blas_size(plan.columns), blas_size(plan.depth), one, left, blas_size(plan.left.leading),
       right, blas_size(plan.right.leading), kept, result, blas_size(plan.columns));
}

template <class T>
void multiply_batch(const MatmulPlan& plan, int64_t batch) {
  const auto at = [&](int operand) {
    return plan.batches.operands[operand].address.as<T>() + plan.batches.offset_at(operand, batch);
  };
  const T one = 1;
  const T kept = plan.accumulates ? 1 : 0;
  if constexpr (std::is_same_v<T, float>) {
    multiply_floats(plan, at(0), at(1), at(2));
  } else if constexpr (std::is_same_v<T, double>) {
    multiply_blas(cblas_dgemm, one, kept, plan, at(0), at(1), at(2));
  } else {
    multiply_blas(sizeof(T) == 8 ? cblas_cgemm : cblas_zgemm, &one, &kept, plan, at(0), at(1),
                  at(2));
  }
}

void multiply_batches(const MatmulPlan& plan, int64_t begin, int64_t end) {
  for (int64_t batch = begin; batch < end; ++batch) {
    switch (plan.dtype) {
      case DType::float32: multiply_batch<float>(plan, batch); break;
      case DType::float64: multiply_batch<double>(plan, batch); break;
      case DType::complex64: multiply_batch<std::complex<float>>(plan, batch); break;
      default: multiply_batch<std::complex<double>>(plan, batch);
    }
  }
}

}  // namespace

void matmul(const MatmulPlan& plan) {
  constexpr int64_t kManyBatches = 8;
  const int64_t batches = plan.batches.count;
  const int64_t work =
      plan.rows * plan.columns * plan.depth / 4 + plan.depth * (plan.rows + plan.columns);
  if (batches < kManyBatches) {
    const Team team(work);
    return multiply_batches(plan, 0, batches);
  }
  parallel_for(batches, batches * work, [&](int64_t begin, int64_t end) {
    const Team alone(0);
    multiply_batches(plan, begin, end);
  });
}

}  // namespace naught::cpu
