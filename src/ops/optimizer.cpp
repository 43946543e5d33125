#include "naught/ops/optimizer.h"

#include "base/element.h"
#include "base/fail.h"
#include "core/index.h"
#include "core/map.h"
#include "core/sparse.h"
#include "core/views.h"
#include "ops/step.h"

// The rules that are not kin of Adam. In each, w is a weight and g its gradient.

namespace naught {

void sgd_step(const Tensors& parameters, double learning_rate, double weight_decay, double l1_decay,
              const Tensors& masters, const std::optional<Tensor>& skip) {
  static constinit const Rule kRule([](Value& w, Value g, Value rate) { w = w - rate * g; });
  static constinit const Formula kChange(Domain::kInexact,
                                         [](Value g, Value rate) { return -rate * g; });
  const Step step{parameters, weight_decay, l1_decay, masters, skip, /*takes_complex=*/true};
  step.for_each({}, [&](Update& update, size_t /*k*/) {
    update.is_lazy = !update.decays();
    if (update.is_lazy && update.gradient.is_selected_rows() && masters.empty() && !skip) {
      // The rule is linear, so repeated rows need not be added up first.
      const SelectedRows sparse(update.gradient);
      add_rows(update.weight, sparse.with_value(map(kChange, {sparse.value(), learning_rate})));
    } else {
      update.run(kRule, {learning_rate});
    }
  });
}

void momentum_step(const Tensors& parameters, const Tensors& velocity, double learning_rate,
                   double momentum, bool use_nesterov, double rescale_grad, double weight_decay,
                   double l1_decay, const Tensors& masters, const std::optional<Tensor>& skip) {
  static constinit const Rule kPlain([](Value& w, Value g, Value& v, Value rate, Value mu) {
    v = mu * v + g;
    w = w - rate * v;
  });
  static constinit const Rule kNesterov([](Value& w, Value g, Value& v, Value rate, Value mu) {
    v = mu * v + g;
    w = w - rate * (g + mu * v);
  });
  const Step step{parameters, weight_decay, l1_decay, masters, skip, /*takes_complex=*/true};
  step.for_each({{"velocity", velocity}}, [&](Update& update, size_t k) {
    update.extras.gradient_scale = rescale_grad;
    update.run(use_nesterov ? kNesterov : kPlain, {velocity[k], learning_rate, momentum});
  });
}

void adagrad_step(const Tensors& parameters, const Tensors& moment, double learning_rate,
                  double epsilon, double weight_decay, double l1_decay, const Tensors& masters,
                  const std::optional<Tensor>& skip) {
  static constinit const Rule kRule([](Value& w, Value g, Value& sum, Value rate, Value eps) {
    sum = sum + g * g;
    w = w - rate * g / (sqrt(sum) + eps);
  });
  const Step step{parameters, weight_decay, l1_decay, masters, skip};
  step.for_each({{"moment", moment}}, [&](Update& update, size_t k) {
    update.is_lazy = !update.decays();
    update.run(kRule, {moment[k], learning_rate, epsilon});
  });
}

void adadelta_step(const Tensors& parameters, const Tensors& avg_squared_grad,
                   const Tensors& avg_squared_update, double learning_rate, double rho,
                   double epsilon, double weight_decay, double l1_decay, const Tensors& masters,
                   const std::optional<Tensor>& skip) {
  static constinit const Rule kRule(
      [](Value& w, Value g, Value& gradients, Value& changes, Value rate, Value keep, Value eps) {
        gradients = keep * gradients + (1 - keep) * g * g;
        const Value change = sqrt((changes + eps) / (gradients + eps)) * g;
        changes = keep * changes + (1 - keep) * change * change;
        w = w - rate * change;
      });
  const Step step{parameters, weight_decay, l1_decay, masters, skip};
  step.for_each(
      {{"avg_squared_grad", avg_squared_grad}, {"avg_squared_update", avg_squared_update}},
      [&](Update& update, size_t k) {
        update.run(kRule,
                   {avg_squared_grad[k], avg_squared_update[k], learning_rate, rho, epsilon});
      });
}

void rmsprop_step(const Tensors& parameters, const Tensors& velocity, const Tensors& mean_square,
                  const Tensors& mean_grad, double learning_rate, double rho, double epsilon,
                  double momentum, bool centered, double weight_decay, double l1_decay,
                  const Tensors& masters, const std::optional<Tensor>& skip) {
  static constinit const Rule kPlain([](Value& w, Value g, Value& v, Value& square, Value /*mean*/,
                                        Value rate, Value keep, Value eps, Value mu) {
    square = keep * square + (1 - keep) * g * g;
    v = mu * v + rate * g / sqrt(square + eps);
    w = w - v;
  });
  static constinit const Rule kCentered([](Value& w, Value g, Value& v, Value& square, Value& mean,
                                           Value rate, Value keep, Value eps, Value mu) {
    square = keep * square + (1 - keep) * g * g;
    mean = keep * mean + (1 - keep) * g;
    v = mu * v + rate * g / sqrt(max(square - mean * mean, 0) + eps);
    w = w - v;
  });
  const Step step{parameters, weight_decay, l1_decay, masters, skip};
  step.for_each({{"velocity", velocity}, {"mean_square", mean_square}, {"mean_grad", mean_grad}},
                [&](Update& update, size_t k) {
                  update.run(centered ? kCentered : kPlain,
                             {velocity[k], mean_square[k], mean_grad[k], learning_rate, rho,
                              epsilon, momentum});
                });
}

void rprop_step(const Tensors& parameters, const Tensors& prevs, const Tensors& learning_rates,
                double min_rate, double max_rate, double shrink, double grow, double weight_decay,
                double l1_decay, const Tensors& masters, const std::optional<Tensor>& skip) {
  static constinit const Rule kRule([](Value& w, Value g, Value& previous, Value& rate, Value low,
                                       Value high, Value down, Value up) {
    const Value agreement = g * previous;
    rate = select(agreement > 0, rate * up, select(agreement < 0, rate * down, rate));
    rate = min(max(rate, low), high);
    previous = select(agreement < 0, 0, g);
    w = w - sign(previous) * rate;
  });
  const Step step{parameters, weight_decay, l1_decay, masters, skip};
  step.for_each(
      {{"prevs", prevs}, {"learning_rates", learning_rates}}, [&](Update& update, size_t k) {
        update.run(kRule, {prevs[k], learning_rates[k], min_rate, max_rate, shrink, grow});
      });
}

void asgd_step(const Tensors& parameters, const Tensors& total, const Tensors& history,
               const Tensors& count, double learning_rate, double weight_decay, double l1_decay,
               const Tensors& masters, const std::optional<Tensor>& skip) {
  static constinit const Formula kSlot(Domain::kIntegral,
                                       [](Value steps, Value n) { return remainder(steps, n); });
  static constinit const Rule kRule(
      [](Value& w, Value g, Value& sum, Value& oldest, Value steps, Value n, Value rate) {
        sum = sum - oldest + g;
        oldest = g;
        w = w - rate / min(cast(steps + 1, n.type()), n) * sum;
      });
  static constinit const Rule kAdvance([](Value& steps) { steps = steps + 1; });
  const Step step{parameters, weight_decay, l1_decay, masters, skip};
  step.for_each({{"total", total}, {"history", history}, {"count", count}},
                [&](Update& update, size_t k) {
                  const Shape& shape = update.weight.shape();
                  const int64_t n = history[k].ndim() > 0 ? history[k].shape()[0] : 0;
                  if (n < 1 || history[k].shape() != Shape{n} + shape) {
                    fail<ValueError>("a history of shape {} holds no gradient of shape {}",
                                     history[k].shape(), shape);
                  }
                  const Tensor& steps = single(count[k], "a count");
                  const Tensor slot = checked_index(map(kSlot, {steps, n}), n);
                  const std::vector at{reshaped(slot, Shape::filled(shape.rank() + 1, 1))};
                  const Tensor oldest = lookup(history[k], at);
                  update.run(kRule, {total[k], reshaped(oldest, shape), steps, n, learning_rate});
                  scatter_into(history[k], at, oldest);
                  update.count(kAdvance, {steps});
                });
}

}  // namespace naught
