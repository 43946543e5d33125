#include "naught/ops/gradients.h"

#include <cmath>

#include "base/element.h"
#include "base/fail.h"
#include "core/map.h"
#include "core/sparse.h"
#include "naught/autograd.h"
#include "naught/device.h"
#include "ops/step.h"

namespace naught {
namespace {

/// The elements of each gradient, to read and write. Repeated rows are added up first.
Tensors elements_of_gradients(const Tensors& parameters) {
  Tensors elements;
  for (const Tensor& parameter : parameters) {
    const std::optional<Tensor> gradient = parameter.grad();
    if (!gradient) continue;
    if (!gradient->is_selected_rows()) {
      elements.push_back(*gradient);
      continue;
    }
    const SelectedRows sparse(*gradient);
    map_into(elements.emplace_back(sparse.value()), kIdentity, {merged_value(sparse)});
  }
  return elements;
}

/// The fold of `term(x)` over the tensors, on the device of the first; 0 over none.
template <class Term>
Tensor fold_over(const Tensors& tensors, const Formula& fold, const Term& term) {
  if (tensors.empty()) return filled({}, 0, get_default_dtype(), get_device());
  Tensor total = term(tensors[0]);
  for (const Tensor& x : std::span(tensors).subspan(1)) {
    total = map(fold, {total, term(x).to(total.place())});
  }
  return total;
}

/// The p-norm of the tensors' p-norms.
Tensor norm_of(const Tensors& tensors, double p) {
  static constinit const Formula kMagnitude(Domain::kInexact, [](Value x) { return abs(x); });
  static constinit const Formula kLarger(Domain::kFloating,
                                         [](Value a, Value b) { return max(a, b); });
  static constinit const Formula kIsNonzero(Domain::kAny, [](Value x) { return x != 0; });
  static constinit const Formula kPower(Domain::kInexact,
                                        [](Value x, Value power) { return pow(abs(x), power); });
  static constinit const Formula kRoot(Domain::kFloating, [](Value x) { return sqrt(x); });
  const auto largest = [](const Tensor& x) {
    return map(kLarger, {fold_all(kMagnitude, {x}, Reducer::max), 0});
  };
  if (p == 2) return map(kRoot, {fold_over(tensors, kSum, sum_of_squares)});
  if (p == kInfinity) return fold_over(tensors, kLarger, largest);
  if (p == 0) {
    return fold_over(tensors, kSum, [&](const Tensor& x) {
      const Tensor magnitude = largest(x);
      return map(kIsNonzero, {magnitude}, magnitude.dtype());
    });
  }
  const auto powers = [&](const Tensor& x) { return fold_all(kPower, {x, p}, Reducer::sum); };
  return map(kPower, {fold_over(tensors, kSum, powers), 1 / p});
}

/// Scales the tensors by limit / (norm + slack) if that is below 1, or NaN.
void scale_down(const Tensors& tensors, const Tensor& norm, double limit, double slack = 0) {
  static constinit const Formula kFactor(Domain::kFloating, [](Value size, Value most, Value more) {
    return select(size + more <= most, 1, most / (size + more));
  });
  static constinit const Formula kIsNotOne(Domain::kFloating, [](Value x) { return x != 1; });
  static constinit const Rule kScale([](Value& g, Value by) { g = g * cast(by, real(g).type()); });
  const Tensor factor = map(kFactor, {norm, limit, slack});
  // On the CPU a look costs no wait, and mostly saves a pass.
  if (factor.place().kind == DeviceKind::cpu && !map(kIsNotOne, {factor}).item().to_bool()) return;
  for (const Tensor& x : tensors) kScale.run({x, factor.to(x.place())});
}

void check_not_negative(std::string_view name, double value) {
  if (!(value >= 0)) fail<ValueError>("{} must be at least 0, not {}", name, value);
}

}  // namespace

void clip_grad_by_value(const Tensors& parameters, double min, double max) {
  static constinit const Rule kClip(
      [](Value& g, Value low, Value high) { g = expr::min(expr::max(g, low), high); });
  const Call call;
  const NoGrad no_grad;
  if (!(min <= max)) fail<ValueError>("min must be at most max, but they are {} and {}", min, max);
  if (min > 0 || max < 0) {
    // The rows that a SelectedRows leaves out change too.
    for (Tensor parameter : parameters) {
      const std::optional<Tensor> gradient = parameter.grad();
      if (gradient && gradient->is_selected_rows()) parameter.set_grad(densified(*gradient));
    }
  }
  for (const Tensor& x : elements_of_gradients(parameters)) kClip.run({x, min, max});
}

void clip_grad_by_norm(const Tensors& parameters, double clip_norm) {
  const Call call;
  const NoGrad no_grad;
  check_not_negative("clip_norm", clip_norm);
  for (const Tensor& x : elements_of_gradients(parameters)) {
    scale_down({x}, norm_of({x}, 2), clip_norm);
  }
}

void clip_grad_by_global_norm(const Tensors& parameters, double clip_norm) {
  const Call call;
  const NoGrad no_grad;
  check_not_negative("clip_norm", clip_norm);
  const Tensors elements = elements_of_gradients(parameters);
  scale_down(elements, norm_of(elements, 2), clip_norm);
}

Tensor clip_grad_norm(const Tensors& parameters, double max_norm, double norm_type,
                      bool error_if_nonfinite) {
  static constinit const Formula kIsBad(Domain::kFloating, [](Value x) { return ~is_finite(x); });
  const Call call;
  const NoGrad no_grad;
  check_not_negative("max_norm", max_norm);
  check_not_negative("norm_type", norm_type);
  const Tensors elements = elements_of_gradients(parameters);
  Tensor norm = norm_of(elements, norm_type);
  if (error_if_nonfinite && map(kIsBad, {norm}).item().to_bool()) {
    fail<Error>("the gradients' norm is {}, so they cannot be clipped", norm.item());
  }
  scale_down(elements, norm, max_norm, 1e-6);
  return norm;
}

Tensor unscale_grads(const Tensors& parameters, const Tensor& scale) {
  static constinit const Rule kUnscale(
      [](Value& g, Value by) { g = g * (1 / cast(by, real(g).type())); });
  // 0 for a finite number and else NaN, which a sum passes on.
  static constinit const Formula kTaint(Domain::kInexact, [](Value g) { return abs(g - g); });
  static constinit const Formula kIsNan(Domain::kFloating, [](Value x) { return is_nan(x); });
  const Call call;
  const NoGrad no_grad;
  const Tensor& divisor = single(scale, "scale");
  const Tensor taint = fold_over(elements_of_gradients(parameters), kSum, [&](const Tensor& x) {
    kUnscale.run({x, divisor.to(x.place())});
    return fold_all(kTaint, {x}, Reducer::sum);
  });
  return map(kIsNan, {taint}).to(scale.place());
}

void update_loss_scaling(const Tensor& scale, const Tensor& incr_count, const Tensor& decr_count,
                         const Tensor& found_inf, double incr_ratio, double decr_ratio,
                         int64_t incr_every_n_steps, int64_t decr_every_n_nan_or_inf) {
  static constinit const Rule kRule([](Value& size, Value& good, Value& bad, Value found, Value up,
                                       Value down, Value most_good, Value most_bad) {
    good = select(truth(found), 0, good + 1);
    bad = select(truth(found), bad + 1, 0);
    const Value grows = good >= most_good;
    const Value shrinks = bad >= most_bad;
    const Value next = select(grows, size * up, select(shrinks, size * down, size));
    size = select(is_finite(next) & is_finite(1 / next), next, size);
    good = select(grows, 0, good);
    bad = select(shrinks, 0, bad);
  });
  const Call call;
  const NoGrad no_grad;
  kRule.run({single(scale, "scale"), single(incr_count, "incr_count"),
             single(decr_count, "decr_count"), single(found_inf, "found_inf"), incr_ratio,
             decr_ratio, incr_every_n_steps, decr_every_n_nan_or_inf});
}

}  // namespace naught
