// Fits y = 3x - 1 to the samples that pass a filter. In many batches none does, and nothing here
// has to check for that.

#include <naught/naught.h>

#include <cmath>
#include <cstdlib>
#include <iostream>

int main() {
  using naught::Tensor;
  constexpr double kSlope = 3;
  constexpr double kIntercept = -1;
  constexpr int kSteps = 400;

  naught::seed(0);
  Tensor slope = naught::zeros({});
  Tensor intercept = naught::zeros({});
  slope.set_stop_gradient(false);
  intercept.set_stop_gradient(false);

  int empty_batches = 0;
  for (int step = 0; step < kSteps; ++step) {
    const Tensor x = naught::masked_select(naught::randn({8}), naught::rand({8}) < 0.15);
    const Tensor y = kSlope * x + kIntercept + 0.01 * naught::randn(x.shape());
    empty_batches += x.numel() == 0;

    // The loss of an empty batch is NaN, and its gradients are exactly zero.
    naught::mse_loss(slope * x + intercept, y).backward();
    naught::sgd_step({slope, intercept}, /*learning_rate=*/0.05);
    slope.clear_grad();
    intercept.clear_grad();
  }

  const double fitted_slope = slope.item().to_double();
  const double fitted_intercept = intercept.item().to_double();
  std::cout << "slope " << fitted_slope << ", intercept " << fitted_intercept << "; "
            << empty_batches << " of " << kSteps << " batches were empty\n";
  const double error = std::hypot(fitted_slope - kSlope, fitted_intercept - kIntercept);
  return error < 0.02 ? EXIT_SUCCESS : EXIT_FAILURE;
}
