#pragma once

namespace naught::routine {

/// x -> the distances
struct Pdist {
  double p;
};

/// The distances' gradient, the distances, x -> the gradient of x
struct PdistBackward {
  double p;
};

}  // namespace naught::routine
