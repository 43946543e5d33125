#include <cstring>

#include "backends/cpu/routines/offer.h"
#include "backends/cpu/simd/loops.h"
#include "backends/cpu/threads.h"
#include "device/routines/one_hot.h"

namespace naught::cpu {
namespace {

// The rows are cleared and marked a stretch at a time, while it is in the L1 cache.
bool one_hot(const RoutinePlan& plan) {
  const Array& rows = *plan.results[0];
  constexpr int64_t kStretch = 2048;
  const int64_t classes = rows.shape.back();
  const int64_t count = rows.shape.product();
  const bool streams = count * size_of(rows.dtype) >= kUncachedBytes;
  const auto* labels = plan.inputs[0]->address().as<int64_t>();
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
  return true;
}

const Offer kOneHot(typeid(routine::OneHot), one_hot);

}  // namespace
}  // namespace naught::cpu
