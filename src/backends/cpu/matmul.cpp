#include <cblas.h>
#include <dnnl.h>

#include "backends/cpu/backend.h"
#include "backends/cpu/library.h"
#include "backends/cpu/simd/product.h"
#include "backends/cpu/threads.h"
#include "base/element.h"
#include "base/fail.h"
#include "naught/cpu.h"

// The products are cut into tiles for our own threads, and the libraries run each on one thread.

namespace naught::cpu {
namespace {

void multiply(const MatmulPlan& plan, const Tile<float>& tile) {
  const dnnl_status_t status =
      dnnl_sgemm(plan.left.transposed ? 'T' : 'N', plan.right.transposed ? 'T' : 'N', tile.rows,
                 tile.columns, plan.depth, 1, tile.left, plan.left.leading, tile.right,
                 plan.right.leading, plan.accumulates ? 1 : 0, tile.result, plan.columns);
  if (status == dnnl_out_of_memory) fail<MemoryError>("oneDNN ran out of memory");
  if (status != dnnl_success) fail<Error>("oneDNN failed with status {}", static_cast<int>(status));
}

template <class T>
void multiply(const MatmulPlan& plan, const Tile<T>& tile) {
  const auto form = [](const MatmulPlan::Matrix& matrix) {
    return matrix.transposed ? CblasTrans : CblasNoTrans;
  };
  const auto call = [&](auto gemm, auto one, auto kept) {
    gemm(CblasRowMajor, form(plan.left), form(plan.right), blas_size(tile.rows),
         blas_size(tile.columns), blas_size(plan.depth), one, tile.left,
         blas_size(plan.left.leading), tile.right, blas_size(plan.right.leading), kept, tile.result,
         blas_size(plan.columns));
  };
  const T one = 1;
  const T kept = plan.accumulates ? 1 : 0;
  if constexpr (kIsComplex<T>) {
    call(plan.dtype == DType::complex64 ? cblas_cgemm : cblas_zgemm, &one, &kept);
  } else {
    call(cblas_dgemm, one, kept);
  }
}

/// One size cut into nearly equal parts, at multiples of a vector.
struct Cuts {
  int64_t size;
  int64_t parts = 1;

  int64_t start(int64_t part) const { return std::min(round_up(size * part / parts, 16), size); }
};

/// oneDNN is as fast on large operands, and faster on a matrix and a vector.
bool suits_own_kernel(const MatmulPlan& plan) {
  constexpr int64_t kCached = 1 << 16;
  constexpr int64_t kTiny = 1 << 10;
  return plan.dtype == DType::float64 || plan.rows * plan.depth * plan.columns <= kTiny ||
         (plan.columns > 1 && plan.depth * plan.columns <= kCached);
}

template <class T>
void multiply_all(const MatmulPlan& plan, Multiplier<T> own) {
  constexpr int64_t kNarrowest = 32;
  const int64_t batches = plan.batches.count;
  const int64_t work =
      batches * plan.depth * (plan.rows * plan.columns / 16 + plan.rows + plan.columns);
  // Each tile packs its own operands, so there are few, and they are as square as can be.
  Cuts down{plan.rows};
  Cuts across{plan.columns};
  const int64_t threads =
      work < 2 * kWorkPerThread ? 1 : std::min<int64_t>(get_num_threads(), work / kWorkPerThread);
  for (int64_t left = ceil_div(threads, batches), factor = 2; left > 1;) {
    if (left % factor != 0) {
      ++factor;
      continue;
    }
    Cuts& longer = down.size / down.parts > across.size / across.parts ? down : across;
    longer.parts = std::clamp<int64_t>(longer.size / kNarrowest, 1, longer.parts * factor);
    left /= factor;
  }

  parallel_for(batches * down.parts * across.parts, work, [&](int64_t begin, int64_t end) {
    std::optional<WithoutOpenMp> single_threaded;
    if (own == nullptr) single_threaded.emplace();
    for (int64_t task = begin; task < end; ++task) {
      const auto at = [&](int operand) {
        return plan.batches.operands[operand].address.as<T>() +
               plan.batches.offset_at(operand, task / across.parts / down.parts);
      };
      const int64_t i = task / across.parts % down.parts;
      const int64_t j = task % across.parts;
      const int64_t row = down.start(i);
      const int64_t column = across.start(j);
      const Tile<T> tile{at(0) + row * plan.columns + column,
                         at(1) + row * (plan.left.transposed ? 1 : plan.left.leading),
                         at(2) + column * (plan.right.transposed ? plan.right.leading : 1),
                         down.start(i + 1) - row, across.start(j + 1) - column};
      own != nullptr ? own(plan, tile) : multiply(plan, tile);
    }
  });
}

}  // namespace

void matmul(const MatmulPlan& plan) {
  visit_computed(plan.dtype, [&]<class T>() {
    if constexpr (std::is_floating_point_v<T>) {
      const Multiplier<T> own = suits_own_kernel(plan) ? find_multiplier<T>() : nullptr;
      if (own != nullptr) return multiply_all(plan, own);
    }
    if constexpr (!std::is_integral_v<T>) {
      const InLibrary guard;
      multiply_all<T>(plan, nullptr);
    }
  });
}

}  // namespace naught::cpu
