#include "naught/ops/sorting.h"

#include "base/fail.h"
#include "core/map.h"
#include "core/scan.h"
#include "core/views.h"
#include "naught/ops/selection.h"

namespace naught {

Tensor argsort(const Tensor& x, int64_t axis, bool descending, bool /*stable*/) {
  const Call call;
  if (is_complex(x.dtype())) fail<TypeError>("{} is not supported", x.dtype());
  const int along = normalize_axis(axis, x.ndim());
  if (x.ndim() == 0) return filled({}, 0, DType::int64, x.place());
  const int last = x.ndim() - 1;
  return dense_copy_if_needed(
      swapped(sorted_positions(swapped(x, along, last), descending), along, last));
}

Tensor sort(const Tensor& x, int64_t axis, bool descending, bool stable) {
  const Call call;
  return take_along_axis(x, argsort(x, axis, descending, stable), axis);
}

}  // namespace naught
