#pragma once

namespace naught::routine {

/// gradient, or the value and rows of a SelectedRows -> in place: weight, moment1, moment2,
/// beta1_pow, beta2_pow. All are float32, but the rows.
struct Adam {
  double learning_rate;
  double beta1;
  double beta2;
  double epsilon;
  /// The factor that decoupled decay puts on the weight.
  double keep;
};

}  // namespace naught::routine
