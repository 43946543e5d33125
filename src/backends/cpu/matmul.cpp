#include <cblas.h>
#include <dnnl.h>

#include <cstring>

#include "backends/cpu/backend.h"
#include "backends/cpu/library.h"
#include "backends/cpu/routines/offer.h"
#include "backends/cpu/simd/product.h"
#include "backends/cpu/threads.h"
#include "base/element.h"
#include "base/fail.h"
#include "device/routines/linear.h"
#include "naught/cpu.h"

// The products are cut into tiles for our own threads, and the libraries run each on one thread.

namespace naught::cpu {
namespace {

void multiply(const MatmulPlan& plan, const Tile<float>& tile) {
  for (int64_t i = 0; tile.bias != nullptr && i < tile.rows; ++i) {
    std::copy_n(tile.bias, tile.columns, tile.result + i * plan.columns);
  }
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

/// A copy of `lines` rows of the left operand, or columns of the right one, with each two
/// neighbours along the inner axis in one word. It is laid out as the original is.
class Paired {
 public:
  Paired(const BFloat16* from, MatmulPlan::Matrix matrix, bool inner_is_contiguous, int64_t lines,
         int64_t depth)
      : form{matrix.transposed, inner_is_contiguous ? ceil_div(depth, 2) : lines},
        storage_(backend(), lines * ceil_div(depth, 2) * size_of(DType::float32)) {
    auto* to = static_cast<uint32_t*>(storage_.buffer());
    for (int64_t i = 0; i < lines && inner_is_contiguous; ++i, to += form.leading) {
      to[form.leading - 1] = 0;
      std::memcpy(to, from + i * matrix.leading, depth * sizeof(BFloat16));
    }
    for (int64_t k = 0; k < depth && !inner_is_contiguous; k += 2, to += lines) {
      const BFloat16* even = from + k * matrix.leading;
      const BFloat16* odd = k + 1 < depth ? even + matrix.leading : even;
      const uint32_t mask = k + 1 < depth ? ~0U : 0xffffU;
      for (int64_t i = 0; i < lines; ++i) {
        to[i] = (even[i].bits | uint32_t{odd[i].bits} << 16) & mask;
      }
    }
  }

  const float* words() const { return static_cast<const float*>(storage_.buffer()); }

  const MatmulPlan::Matrix form;

 private:
  Storage storage_;
};

/// The sums are kept in float32, and rounded once.
void multiply_bfloat16(const MatmulPlan& plan, const Tile<BFloat16>& tile,
                       Multiplier<float> multiply_pairs) {
  const Paired left(tile.left, plan.left, !plan.left.transposed, tile.rows, plan.depth);
  const Paired right(tile.right, plan.right, plan.right.transposed, tile.columns, plan.depth);
  const Storage storage(backend(), tile.rows * tile.columns * size_of(DType::float32));
  auto* sums = static_cast<float*>(storage.buffer());
  const auto each_element = [&](auto move) {
    for (int64_t i = 0, columns = tile.columns; i < tile.rows; ++i) {
      BFloat16* row = tile.result + i * plan.columns;
      for (int64_t j = 0; j < columns; ++j) move(row[j], sums[i * columns + j]);
    }
  };
  if (plan.accumulates) each_element([](BFloat16 addend, float& sum) { sum = addend; });
  multiply_pairs({plan.batches, DType::float32, tile.rows, tile.columns, ceil_div(plan.depth, 2),
                  left.form, right.form, plan.accumulates},
                 {sums, left.words(), right.words(), tile.rows, tile.columns});
  each_element([](BFloat16& result, float sum) { result = BFloat16(sum); });
}

/// One size cut into nearly equal parts, at multiples of a vector.
struct Cuts {
  int64_t size;
  int64_t parts = 1;

  int64_t start(int64_t part) const { return std::min(round_up(size * part / parts, 16), size); }
};

/// oneDNN is as fast on large operands, and faster on a matrix and a vector. Its first call makes
/// megabytes of code, which a small model is spared.
bool suits_own_kernel(const MatmulPlan& plan) {
  constexpr int64_t kCached = 1 << 16;
  constexpr int64_t kTiny = 1 << 10;
  const int64_t right = plan.depth * plan.columns;
  const bool is_small = right <= kCached || (plan.rows >= 16 && plan.rows * right <= 128 * kCached);
  return plan.dtype == DType::float64 || plan.rows * right <= kTiny ||
         (plan.columns > 1 && is_small);
}

template <class T, class Function>
void for_each_tile(const MatmulPlan& plan, const T* bias, const Function& multiply_tile) {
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
    const int64_t tiles = down.parts * across.parts;
    for (int64_t task = begin; task < end; ++task) {
      // A tiny product is over sooner than a few divisions.
      const int64_t batch = tiles == 1 ? task : task / tiles;
      const auto at = [&](int operand) {
        return plan.batches.operands[operand].address.as<T>() +
               plan.batches.offset_at(operand, batch);
      };
      if (tiles == 1) {
        multiply_tile({at(0), at(1), at(2), plan.rows, plan.columns, bias});
        continue;
      }
      const int64_t i = task % tiles / across.parts;
      const int64_t j = task % across.parts;
      const int64_t row = down.start(i);
      const int64_t column = across.start(j);
      multiply_tile({at(0) + row * plan.columns + column,
                     at(1) + row * (plan.left.transposed ? 1 : plan.left.leading),
                     at(2) + column * (plan.right.transposed ? plan.right.leading : 1),
                     down.start(i + 1) - row, across.start(j + 1) - column,
                     bias != nullptr ? bias + column : nullptr});
    }
  });
}

template <class T>
void multiply_all(const MatmulPlan& plan, const T* bias = nullptr) {
  if constexpr (std::is_floating_point_v<T>) {
    if (const Multiplier<T> own = suits_own_kernel(plan) ? find_multiplier<T>() : nullptr) {
      return for_each_tile<T>(plan, bias, [&](const Tile<T>& tile) { own(plan, tile); });
    }
  }
  const InLibrary guard;
  for_each_tile<T>(plan, bias, [&](const Tile<T>& tile) {
    const WithoutOpenMp single_threaded;
    multiply(plan, tile);
  });
}

/// Spares a pass that fills the result with the bias, in the cache of only one of the threads.
bool linear(const RoutinePlan& plan) {
  const std::array<PlanSource, 3> sources{{{nullptr, plan.results[0]->address().as()},
                                           {nullptr, plan.inputs[0]->address().as()},
                                           {nullptr, plan.inputs[1]->address().as()}}};
  const int64_t depth = plan.inputs[1]->shape[0];
  const int64_t columns = plan.inputs[1]->shape[1];
  multiply_all({Plan(plan.proof, {}, sources),
                DType::float32,
                plan.inputs[0]->shape[0],
                columns,
                depth,
                {false, depth},
                {false, columns},
                /*accumulates=*/true},
               plan.inputs[2]->address().as<const float>());
  return true;
}

const Offer kLinear(typeid(routine::Linear), linear);

/// A kernel that `multiplies` has found.
template <class T>
Multiplier<T> promised(Multiplier<T> kernel) {
  if (kernel == nullptr) fail<Error>("the SIMD target was changed during the call");
  return kernel;
}

}  // namespace

bool multiplies(DType dtype) {
  if (dtype == DType::bfloat16) return find_pair_multiplier() != nullptr;
  if (dtype == DType::int32 || dtype == DType::int64) return find_multiplier<int64_t>() != nullptr;
  return is_inexact(dtype) && computed_as(dtype) == dtype;
}

void matmul(const MatmulPlan& plan) {
  if (plan.dtype == DType::bfloat16) {
    const Multiplier<float> own = promised(find_pair_multiplier());
    return for_each_tile<BFloat16>(
        plan, nullptr, [&](const Tile<BFloat16>& tile) { multiply_bfloat16(plan, tile, own); });
  }
  visit_computed(plan.dtype, [&]<class T>() {
    if constexpr (std::is_same_v<T, int32_t> || std::is_same_v<T, int64_t>) {
      const Multiplier<T> own = promised(find_multiplier<T>());
      for_each_tile<T>(plan, nullptr, [&](const Tile<T>& tile) { own(plan, tile); });
    } else if constexpr (!std::is_integral_v<T>) {
      multiply_all<T>(plan);
    }
  });
}

}  // namespace naught::cpu
