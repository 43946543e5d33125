#include "ops/pooling.h"

#include "base/fail.h"
#include "ops/floating.h"

namespace naught {

Pooling::Pooling(int rank, const Tensor& x, const Integers& kernel_size,
                 const std::optional<Integers>& stride, const Padding& padding, bool ceil_mode,
                 std::string_view data_format)
    : format(format_of(x, rank, data_format)) {
  require_floating(x, "x");
  sliding =
      sliding_over(format.spatial(x.shape()), per_axis("kernel_size", kernel_size, rank, 1),
                   {stride ? *stride : kernel_size, padding, 1, ceil_mode, format.channels_last});
}

std::optional<Tables> Pooling::tables(const Tensor& x) const {
  constexpr int64_t kSmall = 1 << 12;
  const int64_t room = std::max(x.numel() / 4, kSmall);
  Tables tables;
  for (int i = 0; i < sliding.rank; ++i) {
    const int64_t width = std::min(sliding[i].kernel, sliding[i].input + 1);
    if (sliding[i].output > room / width) return std::nullopt;
    tables.push_back(box_taps(format.first_axis() + i, sliding[i].input, sliding_runs(sliding[i])));
  }
  return tables;
}

Shape adaptive_sizes(const Shape& input, const Integers& output_size) {
  Shape output = per_axis("output_size", output_size, input.rank(), -1);
  for (int i = 0; i < input.rank(); ++i) {
    if (output[i] == -1) output[i] = input[i];
  }
  return output;
}

}  // namespace naught
