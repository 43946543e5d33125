#include "naught/ops/special.h"

#include <numbers>

#include "base/fail.h"
#include "core/map.h"
#include "core/program_node.h"
#include "core/views.h"
#include "expr/builder.h"
#include "expr/rules.h"
#include "expr/special.h"

namespace naught {
namespace {

/// Near 1/2 the odds are near 1, and would lose the digits of their logarithm.
Value log_odds(const Value& x) {
  const Value near = abs(x - 0.5) < 0.25;
  const Value ratio = select(near, 2 * x - 1, x) / (1 - x);
  return with_slope(select(near, log1p(ratio), log(ratio)), x,
                    [](const Value& at, const Value&) { return 1 / (at * (1 - at)); });
}

}  // namespace

Tensor logit(const Tensor& x, std::optional<double> eps) {
  static constinit const Formula kLogit(Domain::kFloating, [](Value x) { return log_odds(x); });
  static constinit const Formula kLimited(Domain::kFloating, [](Value x, Value eps) {
    return log_odds(select(x < eps, eps, select(x > 1 - eps, 1 - eps, x)));
  });
  const Call call;
  return eps.value_or(0) == 0 ? map(kLogit, {x}) : map(kLimited, {x, *eps});
}

// Each order has a program of its own, so this cannot be a Formula.
Tensor polygamma(const Tensor& x, int64_t n) {
  static constinit const Memo<expr::Program> kPrograms;
  const Call call;
  if (n < 0 || n > expr::kHighestPolygamma) {
    fail<ValueError>("n must be from 0 to {}, not {}", expr::kHighestPolygamma, n);
  }
  if (is_complex(x.dtype())) fail<TypeError>("{} is not supported", x.dtype());
  const Tensor at = convert(x, is_floating(x.dtype()) ? x.dtype() : get_default_dtype());
  const expr::Program& program = kPrograms.get(n * kDTypeCount + static_cast<int>(at.dtype()), [&] {
    expr::Builder builder;
    const Value value = polygamma(builder.input(at.dtype()), static_cast<int>(n));
    return builder.finish({{value, at.dtype()}});
  });
  return run_map(program, space_of({at}), {at});
}

Tensor multigammaln(const Tensor& x, int64_t p) {
  static constinit const Formula kTerm(Domain::kFloating, [](Value x, Raw position) {
    const Value half = cast(position, x.type()) * 0.5;
    return log_gamma(x - half) + half * std::log(std::numbers::pi);
  });
  const Call call;
  if (p < 1) fail<ValueError>("p must be at least 1, not {}", p);
  const Tensor positions = reshaped(iota(p, x.place()), Shape{p} + Shape::filled(x.ndim(), 1));
  return reduce(kTerm, {x, positions}, {.axes = AxisSet().set(0)});
}

}  // namespace naught
