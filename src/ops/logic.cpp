#include "naught/ops/logic.h"

#include "core/map.h"

namespace naught {
namespace {

constinit const Formula kClose(Domain::kInexact, [](Value x, Value y, Value rtol, Value atol,
                                                    Raw equal_nan) {
  const Value near = abs(x - y) <= atol + rtol * abs(y);
  return (x == y) | (near & is_finite(x) & is_finite(y)) | (equal_nan & is_nan(x) & is_nan(y));
});

Tensor everywhere(const Formula& test, Operands operands) {
  return reduce(test, operands, {.reducer = Reducer::min, .axes = AxisSet().set()});
}

}  // namespace

Tensor isclose(const Tensor& x, const Tensor& y, double rtol, double atol, bool equal_nan) {
  const Call call;
  return map(kClose, {x, y, rtol, atol, equal_nan});
}

Tensor allclose(const Tensor& x, const Tensor& y, double rtol, double atol, bool equal_nan) {
  const Call call;
  return everywhere(kClose, {x, y, rtol, atol, equal_nan});
}

Tensor equal_all(const Tensor& x, const Tensor& y) {
  static constinit const Formula kEqual(Domain::kComparison,
                                        [](Value x, Value y) { return x == y; });
  const Call call;
  if (x.shape() != y.shape()) return filled({}, false, DType::boolean, x.place());
  return everywhere(kEqual, {x, y});
}

}  // namespace naught
