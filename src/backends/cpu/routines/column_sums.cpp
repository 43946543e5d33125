#include "backends/cpu/routines/column_sums.h"

#include "backends/cpu/backend.h"
#include "backends/cpu/simd/loops.h"
#include "backends/cpu/threads.h"

namespace naught::cpu {

std::vector<float> column_sums(int64_t rows, int64_t width, int64_t length, const RowsAdder& add) {
  constexpr int64_t kPasses = 3;
  const int64_t height = std::clamp<int64_t>((1 << 15) / width, 32, 128);
  const int64_t chunks = ceil_div(rows, height);
  const int64_t stride = round_up(length, 16);
  const Storage storage(backend(), chunks * stride * size_of(DType::float32));
  auto* partial = static_cast<float*>(storage.buffer());
  parallel_for(chunks, rows * width * kPasses, [&](int64_t begin, int64_t end) {
    for (int64_t chunk = begin; chunk < end; ++chunk) {
      std::fill_n(partial + chunk * stride, stride, 0);
      add(chunk * height, std::min((chunk + 1) * height, rows), partial + chunk * stride);
    }
    finish_streaming();
  });
  // Pairwise, to keep the digits.
  for (int64_t left = chunks; left > 1; left -= left / 2) {
    const float* upper = partial + (left - left / 2) * stride;
    for (int64_t i = 0; i < left / 2 * stride; ++i) partial[i] += upper[i];
  }
  return {partial, partial + length};
}

}  // namespace naught::cpu
