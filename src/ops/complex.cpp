#include "naught/ops/complex.h"

#include "core/map.h"

namespace naught {

Tensor complex(const Tensor& real, const Tensor& imag) {
  static constinit const Formula kComplex(Domain::kInexact,
                                          [](Value a, Value b) { return make_complex(a, b); });
  const Call call;
  return map(kComplex, {real, imag});
}

Tensor polar(const Tensor& abs, const Tensor& angle) {
  static constinit const Formula kPolar(Domain::kInexact, [](Value radius, Value angle) {
    return make_complex(radius * cos(angle), radius * sin(angle));
  });
  const Call call;
  return map(kPolar, {abs, angle});
}

}  // namespace naught
