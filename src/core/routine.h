#pragma once

#include <functional>

#include "device/plan.h"
#include "naught/tensor.h"

// Fast kernels for composite operators, and the way back to the composite for their gradients. A
// routine is a struct of settings from device/routines/, whose type says what to compute.

namespace naught {

struct ResultForm {
  Shape shape;
  DType dtype;
};
using ResultForms = std::vector<ResultForm>;

/// The results of the backend's kernel, if it has one for this case and nothing is empty. They have
/// no history. An undefined input, which must not be the first, reaches the kernel as null.
std::optional<std::vector<Tensor>> try_routine(const Routine& routine, const ResultForms& results,
                                               const std::vector<Tensor>& inputs);

/// A primitive that only a library on the CPU serves; tensors on other devices go there and back.
/// If the first input is empty, `rule` fills the results, which are then on its device; those
/// beside an empty one may be empty too.
std::vector<Tensor> run_on_host(const Routine& routine, const ResultForms& results,
                                const std::vector<Tensor>& inputs,
                                const std::function<void(const std::vector<Tensor>&)>& rule);

using Composite = std::function<Tensor(const std::vector<Tensor>&)>;

/// In a backward pass, the gradients of `composite` at `inputs`, found by running it again. They
/// are undefined for inputs that are undefined, not floating, or unused.
std::vector<Tensor> recomputed_gradients(const Composite& composite,
                                         const std::vector<Tensor>& inputs, const Tensor& gradient);

}  // namespace naught
