#include "graph/rewrite.h"

#include <map>
#include <set>

#include "base/fail.h"

namespace naught::graph {
namespace {

void enforce_assumptions(Block& block) {
  std::set<Id> computed(block.parameters.begin(), block.parameters.end());
  for (const Statement* statement : live_statements(block)) {
    computed.insert(statement->results.begin(), statement->results.end());
  }
  for (Statement& statement : block.statements) {
    statement.has_effect |= std::string_view(statement.op->key) == "assume_shape" &&
                            computed.contains(statement.bindings[0].value);
    std::ranges::for_each(statement.blocks, enforce_assumptions);
  }
}

void prune(Block& block) {
  std::vector<Statement> kept;
  for (const Statement* statement : live_statements(block)) {
    std::ranges::for_each(kept.emplace_back(*statement).blocks, prune);
  }
  block.statements = std::move(kept);
}

}  // namespace

void rename(Block& block, const std::function<Id(Id)>& renamed) {
  const auto replace = [&](Id& value) { value = value == kNoValue ? kNoValue : renamed(value); };
  std::ranges::for_each(block.parameters, replace);
  for (Statement& statement : block.statements) {
    for (Binding& binding : statement.bindings) replace(binding.value);
    std::ranges::for_each(statement.writes, replace);
    replace(statement.destination);
    for (Block& inner : statement.blocks) rename(inner, renamed);
    std::ranges::for_each(statement.results, replace);
  }
  std::ranges::for_each(block.results, replace);
}

void drop_training(Block& block) {
  std::set<Id> dropped;
  std::erase_if(block.statements, [&](const Statement& statement) {
    const auto is_dropped = [&](Id value) { return dropped.contains(value); };
    if (!statement.trains && std::ranges::none_of(uses_of(statement), is_dropped)) return false;
    dropped.insert(statement.results.begin(), statement.results.end());
    return true;
  });
}

void stop_training(Block& block) {
  for (Statement& statement : block.statements) {
    for (size_t k = 0; k < statement.arguments.size(); ++k) {
      if (statement.op->parameters[k].name == "training") statement.arguments[k] = Scalar(false);
    }
    std::ranges::for_each(statement.blocks, stop_training);
  }
}

Graph without_idle_numbers(Graph graph) {
  const auto is_tensor = [&](Id value) {
    return value != kNoValue && !graph.types[value].is_number;
  };
  Block& body = graph.body;
  const size_t own_results = body.results.size();
  for (const Statement& statement : body.statements) {
    std::ranges::copy_if(statement.results, std::back_inserter(body.results), is_tensor);
  }
  prune(body);
  body.results.resize(own_results);
  return graph;
}

Extract extract(const Graph& graph, const std::vector<Id>& inputs, const std::vector<Id>& results) {
  Statement whole{.blocks = {{inputs, graph.body.statements, results}}};
  Block& body = whole.blocks[0];
  enforce_assumptions(body);
  prune(body);
  const std::vector<Id> uses = uses_of(whole);
  for (const Id value : std::set(uses.begin(), uses.end())) {
    if (std::ranges::count(graph.body.parameters, value) == 0) {
      fail<ValueError>("a result belongs to the backward pass, which this program leaves out");
    }
    body.parameters.push_back(value);
  }

  Extract made{
      {.types = {}, .body = {}, .default_dtype = graph.default_dtype, .fuses = graph.fuses},
      body.parameters};
  std::map<Id, Id> numbers;
  std::map<Id, Id> memories;
  rename(body, [&](Id old) {
    const auto [entry, is_new] = numbers.try_emplace(old, static_cast<Id>(numbers.size()));
    if (is_new) {
      Type& type = made.graph.types.emplace_back(graph.types[old]);
      type.memory = memories.try_emplace(type.memory, entry->second).first->second;
    }
    return entry->second;
  });
  made.graph.body = std::move(body);
  return made;
}

}  // namespace naught::graph
