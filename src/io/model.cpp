#include "naught/model.h"

#include "base/call.h"
#include "base/fail.h"
#include "io/saved_model.h"
#include "naught/autograd.h"

namespace naught {

void InputSpec::check(const Tensor& tensor) const {
  if (tensor.dtype() != dtype) {
    fail<TypeError>("the input '{}' must be {}, not {}", name, dtype, tensor.dtype());
  }
  if (!graph::suits(tensor.shape(), shape)) {
    fail<ValueError>("the input '{}' must have shape {}, not {}", name, shape, tensor.shape());
  }
}

InputSpec io::SavedModel::input(size_t position) const {
  const graph::Graph& graph = executable->graph();
  const graph::Type& type = graph.types[graph.body.parameters[position]];
  return {input_names[position], type.shape, type.dtype};
}

std::vector<Tensor> io::SavedModel::run(const std::vector<Tensor>& inputs,
                                        const std::vector<Tensor>& values) const {
  if (inputs.size() != input_names.size()) {
    fail<TypeError>("the model takes {} inputs, not {}", input_names.size(), inputs.size());
  }
  std::vector<graph::Datum> data(inputs.begin(), inputs.end());
  data.insert(data.end(), values.begin(), values.end());
  for (size_t k = 0; k < inputs.size(); ++k) input(k).check(inputs[k]);

  const DeviceGuard device(data.empty() ? get_device() : std::get<Tensor>(data[0]).place());
  const GradMode mode(is_grad_enabled() || executable->differentiates());
  std::vector<Tensor> results;
  for (graph::Datum& result : executable->run(data)) {
    results.push_back(std::get<Tensor>(std::move(result)));
  }
  return results;
}

Model Model::load(const std::filesystem::path& path, Place place) {
  Model model;
  model.saved_ = std::make_shared<const io::SavedModel>(io::read_model(path, place));
  for (size_t k = 0; k < model.saved_->input_names.size(); ++k) {
    model.inputs_.push_back(model.saved_->input(k));
  }
  for (const io::SavedModel::Weight& weight : model.saved_->weights) {
    model.weights_.push_back(weight.value);
  }
  return model;
}

std::vector<Tensor> Model::operator()(const std::vector<Tensor>& inputs) const {
  // A model may mark an input as taking gradients, which other threads must not see.
  std::vector<Tensor> own;
  own.reserve(inputs.size());
  for (const Tensor& input : inputs) own.push_back(input.detach());
  const NoGrad no_grad;
  return saved_->run(own, weights_);
}

}  // namespace naught
