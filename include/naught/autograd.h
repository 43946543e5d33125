#pragma once

#include <optional>
#include <vector>

#include "naught/tensor.h"

namespace naught {

/// Whether operators on the calling thread record their history.
bool is_grad_enabled();
void set_grad_enabled(bool enabled);

/// Sets the calling thread's recording mode while it lives.
class GradMode {
 public:
  explicit GradMode(bool enabled) : previous_(is_grad_enabled()) { set_grad_enabled(enabled); }
  GradMode(const GradMode&) = delete;
  GradMode& operator=(const GradMode&) = delete;
  ~GradMode() { set_grad_enabled(previous_); }

 private:
  bool previous_;
};

struct NoGrad : GradMode {
  NoGrad() : GradMode(false) {}
};

using OptionalTensors = std::vector<std::optional<Tensor>>;

/// Adds the gradients of `tensors` to every leaf behind them. Missing seeds are ones.
void backward(const std::vector<Tensor>& tensors, const OptionalTensors& grad_tensors = {},
              bool retain_graph = false);

struct GradOptions {
  OptionalTensors grad_outputs{};
  /// Defaults to `create_graph`.
  std::optional<bool> retain_graph{};
  /// Makes the gradients differentiable in turn.
  bool create_graph = false;
  /// An input that the outputs do not depend on gets nothing, instead of an error.
  bool allow_unused = false;
  /// No gradient flows through these.
  std::vector<Tensor> no_grad_vars{};
};

/// The gradients of `outputs` for `inputs`. No tensor's `grad()` changes.
OptionalTensors grad(const std::vector<Tensor>& outputs, const std::vector<Tensor>& inputs,
                     const GradOptions& options = {});

/// Takes a gradient for each output (nothing where none flowed) and the saved tensors, and
/// returns a gradient for each input (nothing means zeros).
using CustomBackward =
    std::function<OptionalTensors(const OptionalTensors& grads, const std::vector<Tensor>& saved)>;

/// Gives a hand-written gradient to `outputs`, which were computed from `inputs` under NoGrad.
/// Returns the outputs with their new history.
std::vector<Tensor> custom_gradient(std::string name, const std::vector<Tensor>& inputs,
                                    const std::vector<Tensor>& outputs,
                                    const std::vector<Tensor>& saved, CustomBackward backward);

}  // namespace naught
