#include "base/fail.h"
#include "core/leaf.h"
#include "core/map.h"

namespace naught {
namespace {

int position_in(const std::vector<Tensor>& tensors, const Tensor& tensor) {
  const auto found = std::ranges::find(tensors, tensor.impl(), &Tensor::impl);
  return found == tensors.end() ? -1 : static_cast<int>(found - tensors.begin());
}

class CustomNode final : public Node {
 public:
  CustomNode(std::string label, const std::vector<Tensor>& inputs, size_t saved_count,
             CustomBackward function)
      : label_(std::move(label)), saved_count_(saved_count), function_(std::move(function)) {
    name = label_.c_str();
    for (const Tensor& input : inputs) {
      connect(*this, {input});
      inputs_.push_back({input.shape(), input.dtype(), input.place()});
    }
  }

  void backward(Backward& step) override {
    OptionalTensors grads(output_count);
    for (int i = 0; i < output_count; ++i) {
      if (step.grad(i).defined()) grads[i] = exclusive(step.take_grad(i));  // It may be written to.
    }
    std::vector<Tensor> values;
    while (values.size() < saved_count_) {
      values.push_back(step.saved(static_cast<int>(values.size())));
    }

    const Call::Suspended user_code;
    const OptionalTensors results = function_(grads, values);
    const Call call(name);
    if (results.size() != inputs_.size()) {
      fail<ValueError>("backward returned {} gradients for {} inputs", results.size(),
                       inputs_.size());
    }
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (!step.wants(i)) continue;
      const auto& [shape, dtype, place] = inputs_[i];
      const std::optional<Tensor>& result = results[i];
      step.give(i, result ? checked_gradient(*result, shape, dtype, place)
                          : filled(shape, 0, dtype, place));
    }
  }

 private:
  struct Form {
    Shape shape;
    DType dtype;
    Place place;
  };

  std::string label_;
  std::vector<Form> inputs_;
  size_t saved_count_;
  CustomBackward function_;
};

}  // namespace

std::vector<Tensor> custom_gradient(std::string name, const std::vector<Tensor>& inputs,
                                    const std::vector<Tensor>& outputs,
                                    const std::vector<Tensor>& saved, CustomBackward backward) {
  std::vector<Tensor> results;
  for (const Tensor& output : outputs) {
    // An output that shares memory with an input would let a later write bypass the graph.
    const bool shared = std::ranges::any_of(inputs, [&](const Tensor& input) {
      return array_of(input).storage == array_of(output).storage;
    });
    results.push_back(shared ? copy(output.detach(), output.dtype()) : output.detach());
  }
  if (!is_recording(std::vector<Operand>(inputs.begin(), inputs.end()))) return results;

  const auto node =
      std::make_shared<CustomNode>(std::move(name), inputs, saved.size(), std::move(backward));
  node->output_count = static_cast<int>(outputs.size());
  for (const Tensor& value : saved) {
    const int input = position_in(inputs, value);
    input >= 0 ? node->save_input(value, input)
               : node->save_output(value, position_in(outputs, value));
  }
  for (int i = 0; i < node->output_count; ++i) {
    if (is_inexact(results[i].dtype())) impl_of(results[i]).history = {node, i};
  }
  return results;
}

}  // namespace naught
