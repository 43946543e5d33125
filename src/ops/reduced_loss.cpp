#include "ops/reduced_loss.h"

#include "base/fail.h"
#include "core/map.h"

namespace naught {

Tensor reduced_loss(const Formula& formula, Operands operands, std::string_view mode, double empty,
                    std::optional<DType> result, bool has_batchmean) {
  if (mode == "none") return map(formula, operands, result);
  Reduction reduction{.axes = AxisSet().set()};
  if (mode == "mean" || (mode == "batchmean" && has_batchmean)) {
    reduction.average = {.empty = empty, .counted = mode == "mean" ? reduction.axes : AxisSet(1)};
  } else if (mode != "sum") {
    fail<ValueError>("reduction must be 'none', 'sum'{} or 'mean', not '{}'",
                     has_batchmean ? ", 'batchmean'" : "", mode);
  }
  return reduce(formula, operands, reduction, result);
}

}  // namespace naught
