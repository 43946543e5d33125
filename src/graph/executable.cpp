#include "graph/executable.h"

#include "base/default_dtype.h"
#include "base/fail.h"
#include "core/journal.h"
#include "graph/interpreter.h"
#include "graph/plan.h"

namespace naught::graph {

Executable::Executable(Graph graph) : graph_(std::move(graph)) {
  for (const Statement& statement : graph_.body.statements) {
    differentiates_ |= any_statement(statement, [](const Statement& each) {
      return each.op->has(kStateful) || each.grad_mode == true;
    });
  }
}

Executable::~Executable() {
  for (const auto& plan : plans_) delete plan.load();
}

// No lock, which a fork could copy while it is held: threads that come together each make one.
const Plan& Executable::plan() const {
  const bool gradients = differentiates_ || is_grad_enabled();
  std::atomic<const Plan*>& slot = plans_[gradients ? 1 : 0];
  const Plan* plan = slot.load(std::memory_order_acquire);
  if (plan != nullptr) return *plan;
  const DefaultDTypeGuard dtype(graph_.default_dtype);
  auto made = std::make_unique<const Plan>(graph_, graph_.body, gradients);
  return slot.compare_exchange_strong(plan, made.get()) ? *made.release() : *plan;
}

size_t Executable::step_count() const { return plan().size(); }

std::vector<Datum> Executable::run(std::span<const Datum> inputs) const {
  const Block& body = graph_.body;
  if (inputs.size() != body.parameters.size()) {
    fail<ValueError>("the graph takes {} values, not {}", body.parameters.size(), inputs.size());
  }
  const Plan& steps = plan();
  const DefaultDTypeGuard dtype(graph_.default_dtype);
  Frame frame(graph_.types.size());
  for (size_t k = 0; k < inputs.size(); ++k) frame[body.parameters[k]] = inputs[k];

  if (steps.undoable_steps() > 0) {
    Journal journal;
    try {
      steps.run(frame, 0, steps.undoable_steps());
    } catch (Miss& miss) {
      if (!journal.reversible()) miss.check = -1;
      if (miss.check >= 0) journal.undo();
      throw;
    }
  }
  steps.run(frame, steps.undoable_steps(), steps.size());

  std::vector<Datum> results;
  results.reserve(body.results.size());
  for (const Id value : body.results) results.push_back(frame[value]);
  return results;
}

}  // namespace naught::graph
