#include "core/accelerated.h"

namespace naught {

RoutineRecord::RoutineRecord(const std::vector<Tensor>& inputs, size_t results, int variables,
                             bool reads_result)
    : inputs_(inputs.size()), results_(results), variables_(variables) {
  for (size_t k = 0; k < inputs_; ++k) saved_[k] = inputs[k].defined();
  for (size_t k = 0; k < results_; ++k) saved_[inputs_ + k] = k > 0 || reads_result;
}

void RoutineRecord::save(Node& node, const std::vector<Tensor>& inputs,
                         const std::vector<Tensor>& results) const {
  for (size_t k = 0; k < inputs_; ++k) {
    if (saved_[k]) node.save_input(inputs[k], static_cast<int>(k));
  }
  for (size_t k = 0; k < results_; ++k) {
    if (saved_[inputs_ + k]) node.save_constant(results[k]);
  }
}

void RoutineRecord::backward(Backward& step, const Routine& kernel,
                             const Composite& composite) const {
  std::vector<Tensor> known(inputs_ + results_ + 1);
  for (int k = 0, slot = 0; k + 1 < std::ssize(known); ++k) {
    if (saved_[k]) known[k] = step.saved(slot++);
  }
  known.back() = step.grad();

  ResultForms forms;
  for (int k = 0; k < variables_; ++k) {
    if (saved_[k]) forms.push_back({known[k].shape(), known[k].dtype()});
  }
  if (auto fast = is_grad_enabled() ? std::nullopt : try_routine(kernel, forms, known)) {
    for (int k = 0, next = 0; k < variables_; next += saved_[k++] ? 1 : 0) {
      if (step.wants(k)) step.give(k, std::move((*fast)[next]));
    }
    return;
  }
  known.resize(inputs_);
  std::vector<Tensor> gradients = recomputed_gradients(composite, known, step.grad());
  for (int k = 0; k < variables_; ++k) {
    if (step.wants(k)) step.give(k, std::move(gradients[k]));
  }
}

}  // namespace naught
