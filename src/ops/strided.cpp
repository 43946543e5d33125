#include "naught/ops/strided.h"

#include "core/map.h"
#include "core/part.h"
#include "core/views.h"
#include "ops/axes.h"

namespace naught {

Tensor unfold(const Tensor& x, int64_t axis, int64_t size, int64_t step) {
  const Call call;
  const int along = normalize_axis(axis, x.ndim());
  if (x.ndim() == 0) return reshaped(unfold(unsqueezed(x, 0), 0, size, step), {size});
  const int64_t length = x.shape()[along];
  if (size < 0 || size > length) {
    fail<ValueError>("size must be from 0 to the {} of axis {}, not {}", length, along, size);
  }
  if (step <= 0) fail<ValueError>("step must be positive, not {}", step);
  return part_of(x, [&](Layout layout) {
    layout.shape.push_back(size);
    layout.strides.push_back(layout.strides[along]);
    layout.shape[along] = (length - size) / step + 1;
    layout.strides[along] *= std::min(step, length + 1);
    checked_count(layout.shape);
    return layout;
  });
}

}  // namespace naught
