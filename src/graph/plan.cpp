#include "graph/plan.h"

#include <set>

#include "graph/interpreter.h"

namespace naught::graph {

Plan::Plan(const Graph& graph, const Block& block, bool gradients) : block_(&block) {
  bool has_changed_state = false;
  for (const Group& group : fuse(graph, block, gradients)) {
    const auto& [root, expansion] = group.members.back();
    Step& step = steps_.emplace_back();
    for (const auto& [statement, own] : group.members) {
      step.statements.push_back(statement);
      if (statement != root &&
          std::ranges::count(group.extra_outputs, statement->results[0]) == 0) {
        step.inner_values.push_back(statement->results[0]);
      }
    }
    if (group.members.size() > 1 || (expansion && root->in_place)) {
      step.kernel.emplace(graph, group);
    }
    step.blocks = plan_blocks(graph, *root, gradients);

    if (root->check >= 0 && has_changed_state) undoable_steps_ = steps_.size();
    has_changed_state |= root->has_effect && root->check < 0;
  }
  find_last_uses();
}

std::vector<Plan> Plan::plan_blocks(const Graph& graph, const Statement& statement,
                                    bool gradients) {
  std::vector<Plan> plans;
  for (const Block& block : statement.blocks) plans.emplace_back(graph, block, gradients);
  return plans;
}

void Plan::find_last_uses() {
  std::map<Id, Step*> last_use;
  for (Step& step : steps_) {
    for (const Statement* statement : step.statements) {
      for (const Id value : statement->results) last_use[value] = &step;
      for (const Id value : uses_of(*statement)) {
        if (const auto own = last_use.find(value); own != last_use.end()) own->second = &step;
      }
    }
    for (const Id value : step.inner_values) last_use.erase(value);
  }
  last_use.erase(kNoValue);
  for (const Id value : block_->results) last_use.erase(value);
  for (const auto& [value, step] : last_use) step->dead_after.push_back(value);
}

void Plan::run(Frame& frame, size_t first, size_t last) const {
  for (const Step& step : std::span(steps_).subspan(first, last - first)) {
    if (!step.blocks.empty()) {
      const Statement& statement = *step.statements[0];
      std::vector<Datum> results = run_control(statement, step.blocks, frame);
      for (size_t k = 0; k < results.size(); ++k) {
        frame[statement.results[k]] = std::move(results[k]);
      }
    } else if (!step.kernel || !step.kernel->try_run(frame)) {
      for (const Statement* statement : step.statements) execute(*statement, frame);
      for (const Id value : step.inner_values) frame[value] = Tensor();
    }
    for (const Id value : step.dead_after) frame[value] = Tensor();
  }
}

std::vector<Datum> Plan::call(const std::vector<Datum>& inputs, Frame& frame) const {
  for (size_t k = 0; k < inputs.size(); ++k) frame[block_->parameters[k]] = inputs[k];
  run(frame, 0, size());
  std::vector<Datum> results;
  for (const Id value : block_->results) results.push_back(frame[value]);
  return results;
}

std::vector<Datum> Plan::run_control(const Statement& statement, const std::vector<Plan>& blocks,
                                     Frame& frame) {
  const Context context(statement);
  Argument argument = Arguments(statement, frame)[0];
  const Special special = special_of(statement);
  if (special == Special::branch) {
    return blocks[std::get<Scalar>(argument).to_bool() ? 0 : 1].call({}, frame);
  }
  std::vector<Datum> data = data_of(std::move(argument));
  if (special == Special::call) return blocks[0].call(data, frame);
  constexpr int64_t kTurnsPerPoll = 256;
  for (int64_t turn = 1; std::get<Scalar>(blocks[0].call(data, frame)[0]).to_bool(); ++turn) {
    data = blocks[1].call(data, frame);
    if (turn % kTurnsPerPoll == 0) LongCall::poll();
  }
  return data;
}

std::vector<Datum> Plan::run_alone(const Graph& graph, const Statement& statement, Frame& frame) {
  return run_control(statement, plan_blocks(graph, statement, true), frame);
}

}  // namespace naught::graph
