#include "base/fit.h"

#include <cmath>
#include <numbers>

namespace naught {

std::vector<double> fit_polynomial(const std::function<double(double)>& function, double low,
                                   double high, double centre, int degree) {
  std::vector<double> nodes(degree + 1);
  std::vector<double> terms(degree + 1);
  for (int k = 0; k <= degree; ++k) {
    const double turn = std::numbers::pi * (k + 0.5) / (degree + 1);
    const double x = std::lerp(low, high, (1 - std::cos(turn)) / 2);
    nodes[k] = x - centre;
    terms[k] = function(x);
  }
  // Björck and Pereyra: Newton's divided differences, which are then multiplied out.
  for (int order = 1; order <= degree; ++order) {
    for (int k = degree; k >= order; --k) {
      terms[k] = (terms[k] - terms[k - 1]) / (nodes[k] - nodes[k - order]);
    }
  }
  for (int first = degree - 1; first >= 0; --first) {
    for (int k = first; k < degree; ++k) terms[k] -= nodes[first] * terms[k + 1];
  }
  return terms;
}

}  // namespace naught
