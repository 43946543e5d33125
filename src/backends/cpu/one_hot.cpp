#include <cstring>

#include "backends/cpu/backend.h"
#include "backends/cpu/simd/loops.h"
#include "backends/cpu/threads.h"

namespace naught::cpu {

// The rows are cleared and marked a stretch at a time, while it is in the L1 cache.
void one_hot(const Array& rows, const Array& ids) {
  constexpr int64_t kStretch = 2048;
  const int64_t classes = rows.shape.back();
  const int64_t count = rows.shape.product();
  const bool streams = count * size_of(rows.dtype) >= kUncachedBytes;
  const auto* labels = ids.address().as<int64_t>();
  parallel_for(ceil_div(count, kStretch), count, [&](int64_t begin, int64_t end) {
    alignas(64) std::array<float, kStretch> buffer;
    for (int64_t first = begin * kStretch; first < end * kStretch; first += kStretch) {
      const int64_t length = std::min(kStretch, count - first);
      float* destination = rows.address().as<float>() + first;
      float* out = streams ? buffer.data() : destination;
      std::memset(out, 0, length * sizeof(float));
      for (int64_t row = first / classes; row * classes < first + length; ++row) {
        const int64_t id = labels[row];
        if (id < 0 || id >= classes) {
          expr::raise_fault(expr::Fault::index_out_of_range, id, classes);
        }
        const int64_t at = row * classes + id - first;
        if (at >= 0 && at < length) out[at] = 1;
      }
      if (streams) stream(destination, out, length * size_of(rows.dtype));
    }
    if (streams) finish_streaming();
  });
}

}  // namespace naught::cpu
