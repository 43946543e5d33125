#pragma once

#include <functional>
#include <vector>

namespace naught {

/// The coefficients, from the constant one up, of a polynomial in `x - centre` that is close to the
/// best fit of `function` on [low, high]: it agrees with it at the Chebyshev nodes.
std::vector<double> fit_polynomial(const std::function<double(double)>& function, double low,
                                   double high, double centre, int degree);

}  // namespace naught
