#include "graph/recorder.h"

#include "base/fail.h"
#include "core/journal.h"
#include "core/tensor_impl.h"
#include "graph/interpreter.h"
#include "graph/plan.h"
#include "graph/rewrite.h"

namespace naught::graph {
namespace {

std::vector<std::optional<Type>> types_of(const std::vector<Datum>& data) {
  std::vector<std::optional<Type>> types;
  types.reserve(data.size());
  for (const Datum& datum : data) {
    types.push_back(is_none(datum) ? std::nullopt : std::optional(type_of(datum)));
  }
  return types;
}

/// Tells whether a tensor has been written since.
struct Witness {
  Witness(Id value, const Tensor& tensor) : value(value), tensor(tensor), version(current()) {}
  uint64_t current() const { return impl_of(tensor).array.storage->version(); }

  Id value;
  Tensor tensor;
  uint64_t version;
};

}  // namespace

Recorder::Recorder(bool runs, bool fuses) : runs_(runs), grad_mode_(!runs || is_grad_enabled()) {
  graph_.fuses = fuses;
  if (!runs) worlds_.emplace(false);
}

Id Recorder::add_value(Type type, const Datum* datum) {
  const auto value = static_cast<Id>(graph_.types.size());
  type.memory = value;
  if (const auto* tensor = std::get_if<Tensor>(datum)) {
    type.memory = memories_.try_emplace(impl_of(*tensor).array.storage, value).first->second;
  } else if (datum != nullptr) {
    numbers_[value] = std::get<Scalar>(*datum);
  }
  graph_.types.push_back(type);
  return value;
}

Id Recorder::add_input(const Type& type) {
  return graph_.body.parameters.emplace_back(add_value(type, nullptr));
}

Id Recorder::add_input(const Datum& datum) {
  const Id value = graph_.body.parameters.emplace_back(add_value(type_of(datum), &datum));
  if (worlds_) worlds_->tell(value, datum);
  return value;
}

Id Recorder::capture(const Tensor& tensor) {
  if (const auto found = captured_.find(tensor.impl().get()); found != captured_.end()) {
    return found->second;
  }
  if (impl_of(tensor).array.storage->blank()) Storage::refuse_blank();
  const Id value = add_input(Datum(tensor));
  captures_.emplace_back(value, tensor);
  return captured_[tensor.impl().get()] = value;
}

void Recorder::note_context(Statement& statement) const {
  if (is_grad_enabled() != grad_mode_) statement.grad_mode = is_grad_enabled();
  if (get_device() != device_) statement.device = get_device();
}

Recorder::Results Recorder::record(Statement statement, const Tensor& destination) {
  note_context(statement);
  const std::vector<Argument> given = statement.arguments;
  std::vector<Witness> witnesses;
  for (int k = 0; k < std::ssize(given); ++k) {
    for_each_tensor(statement.arguments[k], [&](int element, Tensor& tensor) {
      const auto bound = std::ranges::find_if(statement.bindings, [&](const Binding& binding) {
        return binding.argument == k && binding.element == element;
      });
      const Id value =
          bound != statement.bindings.end()
              ? bound->value
              : statement.bindings.emplace_back(Binding{k, element, capture(tensor)}).value;
      witnesses.emplace_back(value, worlds_ ? std::get<Tensor>(rehearsed(value)) : tensor);
      tensor = {};
    });
  }
  if (const Id value = statement.destination; value != kNoValue) statement.writes.push_back(value);

  std::vector<Datum> data;
  std::vector<std::optional<Type>> types;
  {
    std::optional<Rehearsal> rehearsal;
    std::optional<Journal> own;
    if (worlds_) rehearsal.emplace(0);
    const Journal& journal =
        worlds_ || Journal::current() == nullptr ? own.emplace() : *Journal::current();
    const size_t changes = journal.size();
    if (worlds_) {
      types = worlds_->rehearse(graph_, statement, open_.empty());
      data = worlds_->results();
    } else {
      data = data_of(invoke(statement, given.data(), destination));
      types = types_of(data);
    }
    statement.has_effect =
        journal.size() > changes || (statement.op->has(kStateful) && data.empty());
  }
  for (const Witness& witness : witnesses) {
    // Such an operator may also give its first argument other memory, which no version tells.
    const bool is_target = &witness == witnesses.data() && works_in_place(*statement.op);
    if (is_target || witness.current() != witness.version) {
      statement.writes.push_back(witness.value);
    }
  }
  statement.has_effect |= !statement.writes.empty() || special_of(statement) == Special::guard;

  // Whether a fusible operator returns its argument depends on dtypes alone.
  for (const Witness& witness : witnesses) {
    if (statement.op->has(kFusible) && statement.writes.empty() && data.size() == 1 &&
        std::get<Tensor>(data[0]).impl() == witness.tensor.impl()) {
      return {{witness.value, data[0]}};
    }
  }
  return append(std::move(statement), data, types);
}

Recorder::Results Recorder::append(Statement statement, const std::vector<Datum>& data,
                                   const std::vector<std::optional<Type>>& types) {
  Results results;
  for (size_t k = 0; k < data.size(); ++k) {
    const std::optional<Type>& type = types[k];
    statement.results.push_back(type ? add_value(*type, &data[k]) : kNoValue);
    results.emplace_back(statement.results.back(), data[k]);
  }
  if (worlds_) worlds_->keep(statement.results);
  statement.trains = trains;
  current().statements.push_back(std::move(statement));
  return results;
}

void Recorder::mark_check(int check) {
  current().statements.back().check = check;
  current().statements.back().has_effect = true;
}

std::vector<Id> Recorder::open_block(const std::vector<Id>& inputs) {
  if (std::ssize(open_) == kMaxNesting) {
    fail<ValueError>("control flow may nest {} deep at most", kMaxNesting);
  }
  if (!worlds_) {
    worlds_.emplace(true);
    for (const auto& [value, number] : numbers_) worlds_->tell(value, number);
    for (const auto& [value, tensor] : captures_) worlds_->tell(value, tensor);
  }
  Worlds& worlds = *worlds_;
  Block block;
  for (const Id input : inputs) block.parameters.push_back(add_value(graph_.types[input], nullptr));
  worlds.pass(graph_, inputs, block.parameters);
  return open_.emplace_back(OpenBlock{std::move(block), worlds.living()}).block.parameters;
}

Block Recorder::close_block(const std::vector<Id>& results) {
  OpenBlock closed = std::move(open_.back());
  open_.pop_back();
  worlds_.value().revive(closed.living);
  if (runs_ && open_.empty()) worlds_.reset();
  closed.block.results = results;
  return std::move(closed.block);
}

Block Recorder::adopt(const Graph& other) {
  if (other.default_dtype != graph_.default_dtype) {
    fail<ValueError>("a model that was saved with the default dtype {} cannot be recorded under {}",
                     other.default_dtype, graph_.default_dtype);
  }
  const auto offset = static_cast<Id>(graph_.types.size());
  for (Type type : other.types) {
    type.memory += offset;
    graph_.types.push_back(type);
  }
  Block body = other.body;
  rename(body, [offset](Id value) { return value + offset; });
  return body;
}

Recorder::Results Recorder::record_control(Statement statement,
                                           const std::map<Id, Tensor>& tensors) {
  // The statements of a branch or a loop have noted their own.
  if (special_of(statement) == Special::call) note_context(statement);
  statement.has_effect = any_statement(statement, &Statement::has_effect);
  const auto writes = [](const Statement& inner) { return !inner.writes.empty(); };
  if (any_statement(statement, writes)) statement.writes = uses_of(statement);
  if (worlds_) {
    const Rehearsal rehearsal(0);
    const Journal discarded;
    const auto types = worlds_->rehearse(graph_, statement, open_.empty());
    return append(std::move(statement), worlds_->results(), types);
  }

  Frame frame(graph_.types.size());
  for (const auto& [value, number] : numbers_) frame[value] = number;
  for (const auto& [value, tensor] : captures_) frame[value] = tensor;
  for (const auto& [value, tensor] : tensors) frame[value] = tensor;
  const GradMode mode(special_of(statement) == Special::call ? is_grad_enabled() : grad_mode_);
  const std::vector<Datum> data = Plan::run_alone(graph_, statement, frame);
  return append(std::move(statement), data, types_of(data));
}

}  // namespace naught::graph
