#pragma once

#include "core/node.h"
#include "core/routine.h"
#include "device/routines/gradient.h"

// Composites that have a fast kernel in both directions.

namespace naught {

/// What the node of such an operator knows of the tensors that it saved.
class RoutineRecord {
 public:
  RoutineRecord(const std::vector<Tensor>& inputs, size_t results, int variables,
                bool reads_result);

  void save(Node& node, const std::vector<Tensor>& inputs,
            const std::vector<Tensor>& results) const;
  /// By the kernel; by the composite where there is none, and for higher derivatives.
  void backward(Backward& step, const Routine& kernel, const Composite& composite) const;

 private:
  /// Which of the inputs, and then the results, are saved.
  std::bitset<16> saved_;
  size_t inputs_;
  size_t results_;
  int variables_;
};

/// The results of the kernel for `settings`, if it ran. The first has the history of
/// `composite(settings, inputs)`. See routine::Gradient for what Settings must state.
template <class Settings>
std::optional<std::vector<Tensor>> try_accelerated(
    const Settings& settings, const ResultForms& forms, const std::vector<Tensor>& inputs,
    Tensor (*composite)(const Settings&, const std::vector<Tensor>&)) {
  SmallVector<Operand, 8> operands;
  for (const Tensor& input : inputs) {
    operands.emplace_back(input.defined() ? Operand(input) : Operand(0));
  }
  // The kernel would have no gradient to give for these.
  const auto constants = std::span<const Operand>(operands).subspan(Settings::kVariables);
  if (is_recording(Operands(constants.data(), constants.size()))) return std::nullopt;
  auto results = try_routine(settings, forms, inputs);
  if (!results) return results;
  const RoutineRecord kept(inputs, forms.size(), Settings::kVariables, Settings::kReadsResult);
  Node* node = record(results->front(), operands, [settings, composite, kept](Backward& step) {
    kept.backward(step, routine::Gradient<Settings>{settings},
                  [&](const std::vector<Tensor>& own) { return composite(settings, own); });
  });
  if (node != nullptr) kept.save(*node, inputs, *results);
  return results;
}

}  // namespace naught
