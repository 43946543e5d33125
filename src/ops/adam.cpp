#include "device/routines/adam.h"
#include "base/element.h"
#include "naught/ops/optimizer.h"
#include "ops/step.h"

// Adam and its kin. In each rule w is a weight, g its gradient, m and v the moments, and p1 and p2
// the powers of the betas b1 and b2.

namespace naught {
namespace {

void average(Value& m, Value& v, const Value& g, const Value& b1, const Value& b2) {
  m = m + (1 - b1) * (g - m);
  v = b2 * v + (1 - b2) * g * g;
}

/// scale * m over the root of v, corrected for its start at 0. All but one root and one division
/// are the same for every element.
Value normalized(const Value& scale, const Value& m, const Value& v, const Value& p2,
                 const Value& eps) {
  const Value root = sqrt(1 - p2);
  return scale * root * m / (sqrt(v) + eps * root);
}

constinit const Rule kAdvancePowers([](Value& p1, Value& p2, Value b1, Value b2) {
  p1 = p1 * b1;
  p2 = p2 * b2;
});

/// The weight of the momentum in NAdam, at the step where 0.96^step is `power`.
Value momentum_at(const Value& power, const Value& b1, const Value& decay) {
  return b1 * (1 - 0.5 * pow(power, decay));
}
constexpr double kMomentumBase = 0.96;

}  // namespace

void adam_step(const Tensors& parameters, const Tensors& moment1, const Tensors& moment2,
               const Tensors& beta1_pow, const Tensors& beta2_pow, double learning_rate,
               double beta1, double beta2, double epsilon, double decoupled_decay, bool lazy_mode,
               const Tensors& moment2_max, double weight_decay, double l1_decay,
               const Tensors& masters, const std::optional<Tensor>& skip) {
  static constinit const Rule kPlain([](Value& w, Value g, Value& m, Value& v, Value /*largest*/,
                                        Value p1, Value p2, Value rate, Value b1, Value b2,
                                        Value eps, Value keep) {
    average(m, v, g, b1, b2);
    w = keep * w - normalized(rate / (1 - p1), m, v, p2, eps);
  });
  static constinit const Rule kAmsGrad([](Value& w, Value g, Value& m, Value& v, Value& largest,
                                          Value p1, Value p2, Value rate, Value b1, Value b2,
                                          Value eps, Value keep) {
    average(m, v, g, b1, b2);
    largest = max(largest, v);
    w = keep * w - normalized(rate / (1 - p1), m, largest, p2, eps);
  });
  const bool amsgrad = !moment2_max.empty();
  const routine::Adam settings{learning_rate, beta1, beta2, epsilon,
                               1 - learning_rate * decoupled_decay};
  const auto adam = [&](Update& update, size_t k) {
    const Tensor& p1 = single(beta1_pow[k], "a beta1_pow");
    const Tensor& p2 = single(beta2_pow[k], "a beta2_pow");
    update.is_lazy = lazy_mode;
    if (!amsgrad && update.try_kernel(settings, {moment1[k], moment2[k]}, {p1, p2})) return;
    update.run(amsgrad ? kAmsGrad : kPlain,
               {moment1[k], moment2[k], amsgrad ? Operand(moment2_max[k]) : 0, p1, p2,
                learning_rate, beta1, beta2, epsilon, settings.keep});
    update.count(kAdvancePowers, {p1, p2, beta1, beta2});
  };
  const Step step{parameters, weight_decay, l1_decay, masters, skip};
  step.for_each({{"moment1", moment1},
                 {"moment2", moment2},
                 {"moment2_max", amsgrad ? moment2_max : moment2},
                 {"beta1_pow", beta1_pow},
                 {"beta2_pow", beta2_pow}},
                adam);
}

void adamax_step(const Tensors& parameters, const Tensors& moment, const Tensors& inf_norm,
                 const Tensors& beta1_pow, double learning_rate, double beta1, double beta2,
                 double epsilon, double weight_decay, double l1_decay, const Tensors& masters,
                 const std::optional<Tensor>& skip) {
  static constinit const Rule kRule([](Value& w, Value g, Value& m, Value& norm, Value p1,
                                       Value rate, Value b1, Value b2, Value eps) {
    m = b1 * m + (1 - b1) * g;
    norm = max(abs(g), b2 * norm + eps);
    w = w - rate / (1 - p1) * m / norm;
  });
  static constinit const Rule kAdvance([](Value& p1, Value b1) { p1 = p1 * b1; });
  const Step step{parameters, weight_decay, l1_decay, masters, skip};
  step.for_each(
      {{"moment", moment}, {"inf_norm", inf_norm}, {"beta1_pow", beta1_pow}},
      [&](Update& update, size_t k) {
        const Tensor& p1 = single(beta1_pow[k], "a beta1_pow");
        update.run(kRule, {moment[k], inf_norm[k], p1, learning_rate, beta1, beta2, epsilon});
        update.count(kAdvance, {p1, beta1});
      });
}

void lamb_step(const Tensors& parameters, const Tensors& moment1, const Tensors& moment2,
               const Tensors& beta1_pow, const Tensors& beta2_pow, double learning_rate,
               double beta1, double beta2, double epsilon, double lamb_weight_decay,
               bool always_adapt, double weight_decay, double l1_decay, const Tensors& masters,
               const std::optional<Tensor>& skip) {
  // The weight is only read here, but it comes first for the sake of the extras.
  static constinit const Rule kDirection([](Value w, Value g, Value& m, Value& v, Value& direction,
                                            Value p1, Value p2, Value b1, Value b2, Value eps,
                                            Value decay) {
    average(m, v, g, b1, b2);
    direction = normalized(1 / (1 - p1), m, v, p2, eps) + decay * w;
  });
  static constinit const Rule kMove(
      [](Value& w, Value direction, Value weights, Value directions, Value rate) {
        const Value trust = select((weights > 0) & (directions > 0), sqrt(weights / directions), 1);
        w = w - rate * trust * direction;
      });
  const Step step{parameters, weight_decay, l1_decay, masters, skip};
  const auto lamb = [&](Update& update, size_t k) {
    const Tensor& weight = update.weight;
    const Tensor& p1 = single(beta1_pow[k], "a beta1_pow");
    const Tensor& p2 = single(beta2_pow[k], "a beta2_pow");
    const Tensor direction =
        make_tensor(array_of(weight).backend(), weight.shape(), computed_as(weight.dtype()));
    const Extras writing{.rounded = std::exchange(update.extras.rounded, nullptr),
                         .skip = update.extras.skip};
    update.run(kDirection, {moment1[k], moment2[k], direction, p1, p2, beta1, beta2, epsilon,
                            lamb_weight_decay});
    if (lamb_weight_decay > 0 || always_adapt) {
      kMove.run(
          {weight, direction, sum_of_squares(weight), sum_of_squares(direction), learning_rate},
          writing);
    } else {
      kMove.run({weight, direction, 1, 1, learning_rate}, writing);
    }
    update.count(kAdvancePowers, {p1, p2, beta1, beta2});
  };
  step.for_each({{"moment1", moment1},
                 {"moment2", moment2},
                 {"beta1_pow", beta1_pow},
                 {"beta2_pow", beta2_pow}},
                lamb);
}

void nadam_step(const Tensors& parameters, const Tensors& moment1, const Tensors& moment2,
                const Tensors& momentum_decay_pow, const Tensors& beta2_pow,
                const Tensors& mu_product, double learning_rate, double beta1, double beta2,
                double epsilon, double momentum_decay, double weight_decay, double l1_decay,
                const Tensors& masters, const std::optional<Tensor>& skip) {
  static constinit const Rule kAdvance(
      [](Value& power, Value& p2, Value& product, Value b1, Value b2, Value decay) {
        power = power * kMomentumBase;
        p2 = p2 * b2;
        product = product * momentum_at(power, b1, decay);
      });
  static constinit const Rule kRule([](Value& w, Value g, Value& m, Value& v, Value power, Value p2,
                                       Value product, Value rate, Value b1, Value b2, Value eps,
                                       Value decay) {
    average(m, v, g, b1, b2);
    const Value now = momentum_at(power, b1, decay);
    const Value next = momentum_at(power * kMomentumBase, b1, decay);
    const Value ahead = next / (1 - product * next) * m + (1 - now) / (1 - product) * g;
    w = w - normalized(rate, ahead, v, p2, eps);
  });
  const Step step{parameters, weight_decay, l1_decay, masters, skip};
  step.for_each({{"moment1", moment1},
                 {"moment2", moment2},
                 {"momentum_decay_pow", momentum_decay_pow},
                 {"beta2_pow", beta2_pow},
                 {"mu_product", mu_product}},
                [&](Update& update, size_t k) {
                  const Tensor& power = single(momentum_decay_pow[k], "a momentum_decay_pow");
                  const Tensor& p2 = single(beta2_pow[k], "a beta2_pow");
                  const Tensor& product = single(mu_product[k], "a mu_product");
                  update.count(kAdvance, {power, p2, product, beta1, beta2, momentum_decay});
                  update.run(kRule, {moment1[k], moment2[k], power, p2, product, learning_rate,
                                     beta1, beta2, epsilon, momentum_decay});
                });
}

void radam_step(const Tensors& parameters, const Tensors& moment1, const Tensors& moment2,
                const Tensors& beta1_pow, const Tensors& beta2_pow, const Tensors& rho,
                double learning_rate, double beta1, double beta2, double epsilon,
                double weight_decay, double l1_decay, const Tensors& masters,
                const std::optional<Tensor>& skip) {
  // `gap` is step * p2 / (1 - p2).
  static constinit const Rule kAdvance([](Value& p1, Value& p2, Value& gap, Value b1, Value b2) {
    p1 = p1 * b1;
    p2 = p2 * b2;
    gap = (gap * (b2 - p2) + p2) / (1 - p2);
  });
  static constinit const Rule kRule([](Value& w, Value g, Value& m, Value& v, Value p1, Value p2,
                                       Value gap, Value rate, Value b1, Value b2, Value eps) {
    average(m, v, g, b1, b2);
    // The length of the simple average that is as steady as v, in the limit and now.
    const Value limit = 2 / (1 - b2) - 1;
    const Value length = limit - 2 * gap;
    const Value rectifier =
        sqrt((length - 4) * (length - 2) * limit / ((limit - 4) * (limit - 2) * length) * (1 - p2));
    w = w - rate / (1 - p1) * m * select(length > 5, rectifier / (sqrt(v) + eps), 1);
  });
  const Step step{parameters, weight_decay, l1_decay, masters, skip};
  step.for_each({{"moment1", moment1},
                 {"moment2", moment2},
                 {"beta1_pow", beta1_pow},
                 {"beta2_pow", beta2_pow},
                 {"rho", rho}},
                [&](Update& update, size_t k) {
                  const Tensor& p1 = single(beta1_pow[k], "a beta1_pow");
                  const Tensor& p2 = single(beta2_pow[k], "a beta2_pow");
                  const Tensor& gap = single(rho[k], "a rho");
                  update.count(kAdvance, {p1, p2, gap, beta1, beta2});
                  update.run(kRule, {moment1[k], moment2[k], p1, p2, gap, learning_rate, beta1,
                                     beta2, epsilon});
                });
}

}  // namespace naught
