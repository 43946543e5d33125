#include "naught/optimizer.h"

#include "core/map.h"
#include "core/sparse.h"

namespace naught {

void sgd_step(const std::vector<Tensor>& parameters, double learning_rate, double weight_decay) {
  static constinit const Formula kPlain(Domain::kInexact,
                                        [](Value w, Value g, Value rate) { return w - rate * g; });
  static constinit const Formula kDecayed(
      Domain::kInexact,
      [](Value w, Value g, Value rate, Value decay) { return w - rate * (g + decay * w); });
  const Call call;
  const NoGrad no_grad;
  for (const Tensor& parameter : parameters) {
    const std::optional<Tensor> gradient = parameter.grad();
    if (!gradient) continue;
    if (weight_decay == 0 && gradient->is_selected_rows()) {
      const SelectedRows sparse(*gradient);
      add_rows(parameter, sparse.with_value(map(kPlain, {0, sparse.value(), learning_rate})));
    } else if (weight_decay == 0) {
      map_into(parameter, kPlain, {parameter, *gradient, learning_rate});
    } else {
      map_into(parameter, kDecayed, {parameter, densified(*gradient), learning_rate, weight_decay});
    }
  }
}

}  // namespace naught
