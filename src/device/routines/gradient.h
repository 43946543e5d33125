#pragma once

namespace naught::routine {

/// The way back through a routine. Its inputs are those of `Forward`, then the results of Forward,
/// then the gradient of the first of these. Its results are the gradients of the first
/// `Forward::kVariables` inputs, without those that were left out. It gets Forward's first result
/// only if `Forward::kReadsResult`.
template <class Forward>
struct Gradient {
  Forward forward;
};

}  // namespace naught::routine
