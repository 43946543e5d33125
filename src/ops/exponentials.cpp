#include "ops/exponentials.h"

#include "base/element.h"
#include "base/fail.h"
#include "core/map.h"

namespace naught {

constinit const Formula kShiftedExp(Domain::kInexact,
                                    [](Value x, Value shift) { return exp(x - shift); });

Tensor shift_for(const Tensor& x, AxisSet axes) {
  static constinit const Formula kFinite(Domain::kInexact,
                                         [](Value x) { return select(is_inf(x), 0, x); });
  if (is_complex(x.dtype())) fail<TypeError>("{} is not supported", x.dtype());
  const DType dtype = computed_as(is_floating(x.dtype()) ? x.dtype() : get_default_dtype());
  return map(kFinite, {reduce(kIdentity, {x.detach()}, {Reducer::max, axes, true}, dtype)});
}

}  // namespace naught
