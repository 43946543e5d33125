#include "graph/worlds.h"

#include <set>

#include "base/fail.h"
#include "base/rehearsal.h"
#include "core/journal.h"
#include "core/map.h"
#include "graph/interpreter.h"
#include "naught/ops/arithmetic.h"
#include "naught/ops/reduction.h"

namespace naught::graph {
namespace {

bool same_form(const Datum& a, const Datum& b) {
  if (is_none(a) || is_none(b)) return is_none(a) == is_none(b);
  return type_of(a).shape.rank() == type_of(b).shape.rank();
}

/// The sizes that a statement could be asking for: those of its static operands and in its
/// arguments, and what divides them.
std::set<int64_t> sizes_named(const Graph& graph, const Statement& statement) {
  constexpr int64_t kLargestDivisor = 32;
  std::set<int64_t> sizes;
  for (const Id value : uses_of(statement)) {
    sizes.insert(graph.types[value].shape.begin(), graph.types[value].shape.end());
  }
  for (const Argument& argument : statement.arguments) {
    if (const auto* shape = std::get_if<Shape>(&argument)) {
      sizes.insert(shape->begin(), shape->end());
    }
    if (const auto* list = std::get_if<Integers>(&argument)) {
      sizes.insert(list->begin(), list->end());
    }
    if (carries(argument, Kind::integer)) sizes.insert(std::get<Scalar>(argument).to_int());
  }
  sizes.erase(sizes.begin(), sizes.upper_bound(0));
  for (const int64_t size : std::set(sizes)) {
    for (int64_t divisor = 2; divisor <= kLargestDivisor; ++divisor) {
      if (size % divisor == 0) sizes.insert(size / divisor);
    }
  }
  return sizes;
}

bool has_data(const Datum& datum) {
  const auto* tensor = std::get_if<Tensor>(&datum);
  return tensor == nullptr || !impl_of(*tensor).array.storage->blank();
}

bool could_be_sizes(const Datum& datum) {
  constexpr int64_t kMostSizes = 32;
  const auto* tensor = std::get_if<Tensor>(&datum);
  return tensor == nullptr || (tensor->defined() && !tensor->is_selected_rows() &&
                               tensor->numel() <= kMostSizes && tensor->stop_gradient());
}

/// In memory that nothing has written to.
Datum fresh_copy(const Datum& datum) {
  const Rehearsal none(-1);
  const auto* tensor = std::get_if<Tensor>(&datum);
  return tensor != nullptr ? copy(*tensor, tensor->dtype()) : datum;
}

/// A number that was read from a tensor with no data is made up, so others are tried if it does
/// not suit: it may be an index, or a count that has a limit.
std::vector<Datum> rehearse_call(const Statement& statement, const Frame& frame,
                                 const std::set<Id>& guesses, int64_t small) {
  std::exception_ptr first;
  for (const int64_t guess : {int64_t{-1}, small, int64_t{1}, int64_t{0}}) {
    Arguments arguments(statement, frame);
    bool differs = guess < 0;
    for (const auto& [argument, element, value] : statement.bindings) {
      if (guess < 0 || !guesses.contains(value)) continue;
      graph::bind(arguments[argument], element, Scalar(guess));
      differs = true;
    }
    const Id destination = statement.destination;
    try {
      if (differs) {
        return data_of(
            invoke(statement, arguments.data(),
                   destination == kNoValue ? Tensor() : std::get<Tensor>(frame[destination])));
      }
    } catch (const Error&) {
      if (!first) first = std::current_exception();
    }
  }
  std::rethrow_exception(first);
}

void store(Frame& frame, std::vector<bool>& known, const std::vector<Id>& values,
           const std::vector<Datum>& data) {
  if (values.size() != data.size()) fail<ValueError>("the number of results depends on a size");
  for (size_t k = 0; k < values.size(); ++k) {
    if (values[k] == kNoValue) continue;
    frame.resize(std::max<size_t>(frame.size(), values[k] + 1));
    known.resize(frame.size());
    frame[values[k]] = data[k];
    known[values[k]] = true;
  }
}

}  // namespace

Worlds::Worlds(bool sizes_are_real) : sizes_are_real_(sizes_are_real) {
  worlds_ = {{kTrialSize, false}, {1440, true}};
  if (sizes_are_real) return;
  worlds_.insert(worlds_.end(), {{kTrialSize, false, -480, 0},
                                 {kTrialSize, true, -96, -384},
                                 {960, false, 96, 384},
                                 {1, false},
                                 {0, true}});
}

Datum Worlds::from_outside(const Graph& graph, const World& world, Id value) const {
  const bool fills = sizes_are_real_ && world.turns;
  if (const auto told = told_.find(value); told != told_.end() && could_be_sizes(told->second)) {
    const auto* number = std::get_if<Scalar>(&told->second);
    if (number == nullptr) return fresh_copy(told->second);
    return fills && number->dtype() == DType::int64 && number->to_int() == 0 ? world.size : *number;
  }
  const auto position =
      std::ranges::find(graph.body.parameters, value) - graph.body.parameters.begin();
  Type type = graph.types[value];
  for (int axis = 0; axis < type.shape.rank(); ++axis) {
    if (type.shape[axis] == kDynamic) {
      const auto pin = pins_.find({value, axis});
      type.shape[axis] = pin != pins_.end() ? pin->second
                                            : world.size + world.per_axis * (axis % 4) +
                                                  world.per_input * (position % 7);
    }
    if (fills && type.shape[axis] == 0) type.shape[axis] = kDynamic;
  }
  return placeholder(type, world.size);
}

void Worlds::provide(const Graph& graph, World& world, const std::vector<Id>& values) const {
  for (const Id value : values) {
    if (value >= std::ssize(world.known) || !world.known[value]) {
      store(world.frame, world.known, {value}, {from_outside(graph, world, value)});
    }
    // A rehearsed write leaves the old data behind.
    auto* tensor = std::get_if<Tensor>(&world.frame[value]);
    if (tensor != nullptr && has_data(*tensor) && impl_of(*tensor).array.storage->version() > 0) {
      *tensor = placeholder(type_of(*tensor), world.size);
    }
  }
}

std::vector<Datum> Worlds::run_call(World& world, const Statement& statement) {
  const size_t changes = Journal::current()->size();
  std::vector<Datum> results =
      rehearse_call(statement, world.frame, world.guesses, world.turns ? 2 : 1);
  const std::string_view key = statement.op->key;
  const bool reads_only_shape =
      key == "shape" || key == "numel" || key == "size_along" || key == "count_axes";
  const auto is_certain = [&](Id value) {
    return has_data(world.frame[value]) && !world.guesses.contains(value);
  };
  world.has_guessed =
      !reads_only_shape && !std::ranges::all_of(bound_values(statement), is_certain);
  // A write gives no result, or else its argument; a draw has left a note in the journal.
  const bool is_pure =
      !results.empty() && !works_in_place(*statement.op) && Journal::current()->size() == changes;
  if (world.has_guessed || !is_pure || !std::ranges::all_of(results, could_be_sizes)) {
    return results;
  }
  try {
    const Rehearsal none(-1);
    results = data_of(invoke(statement, world.frame));
    std::ranges::transform(results, results.begin(), fresh_copy);
  } catch (const Error&) {
    world.has_guessed = true;  // The data may yet change before the graph runs.
  }
  return results;
}

void Worlds::keep(World& world, const std::vector<Id>& values, const std::vector<Datum>& data) {
  store(world.frame, world.known, values, data);
  for (size_t k = 0; k < values.size(); ++k) {
    if (world.has_guessed && std::holds_alternative<Scalar>(data[k])) {
      world.guesses.insert(values[k]);
    }
  }
}

std::vector<Datum> Worlds::run(const Graph& graph, World& world, const Block& block,
                               const std::vector<Datum>& inputs) const {
  store(world.frame, world.known, block.parameters, inputs);
  for (const Statement& statement : block.statements) {
    keep(world, statement.results, run(graph, world, statement));
  }
  provide(graph, world, block.results);
  std::vector<Datum> results;
  for (const Id value : block.results) results.push_back(world.frame[value]);
  return results;
}

std::vector<Datum> Worlds::run(const Graph& graph, World& world, const Statement& statement) const {
  const Rehearsal rehearsal(world.size);
  provide(graph, world, uses_of(statement));
  if (statement.blocks.empty()) return run_call(world, statement);

  const Context context(statement);
  std::vector<Datum> inputs;
  for (const Id value : bound_values(statement)) inputs.push_back(world.frame[value]);
  const Special special = special_of(statement);
  if (special == Special::call) return run(graph, world, statement.blocks[0], inputs);
  if (special == Special::branch) return run_branches(graph, world, statement);

  for (Datum& input : inputs) {
    if (has_data(input)) input = placeholder(type_of(input), world.size);
  }
  try {
    for (int turn = 0; turn < (world.turns ? 2 : 1); ++turn) {
      inputs = run(graph, world, statement.blocks[1], inputs);
    }
  } catch (
      const Error&) {  // NOLINT(bugprone-empty-catch): at these sizes the loop must have ended.
  }
  return inputs;
}

/// The results have the shapes of one branch, and the histories of both.
std::vector<Datum> Worlds::run_branches(const Graph& graph, World& world,
                                        const Statement& statement) const {
  std::vector<std::vector<Datum>> outcomes;
  for (const int way : {0, 1}) {
    try {
      outcomes.push_back(run(graph, world, statement.blocks[world.turns ? 1 - way : way], {}));
    } catch (const Error&) {
      if (way == 1 && outcomes.empty()) throw;
    }
  }
  const GradMode recording(true);
  std::vector<Datum> results;
  for (size_t k = 0; k < outcomes[0].size(); ++k) {
    const auto& taken = std::get<Tensor>(outcomes[0][k]);
    results.emplace_back(add(taken, sum(std::get<Tensor>(outcomes.back()[k]), {}, taken.dtype())));
  }
  return results;
}

std::exception_ptr Worlds::run_all(const Graph& graph, const Statement& statement) {
  std::exception_ptr first;
  for (World& world : worlds_) {
    if (!world.alive) continue;
    try {
      world.results = run(graph, world, statement);
    } catch (const TypeError&) {
      throw;  // No other sizes would mend it.
    } catch (const Error&) {
      world.alive = false;
      if (!first) first = std::current_exception();
    }
  }
  return first;
}

bool Worlds::try_pins(const Graph& graph, const Statement& statement, const Pins& more) {
  Worlds trial(sizes_are_real_);
  trial.told_ = told_;
  trial.pins_ = pins_;
  trial.pins_.insert(more.begin(), more.end());
  for (const Statement& earlier : graph.body.statements) {
    trial.run_all(graph, earlier);
    if (!trial.has_general_world()) return false;
    trial.keep(earlier.results);
  }
  trial.run_all(graph, statement);
  if (trial.has_general_world()) *this = std::move(trial);
  return has_general_world();
}

// An axis that was declared dynamic may have to match a weight: alone, or with those at its
// position in the other inputs.
bool Worlds::try_repair(const Graph& graph, const Statement& statement) {
  std::vector<std::pair<Id, int>> free;
  for (const Id input : graph.body.parameters) {
    for (int axis = 0; axis < graph.types[input].shape.rank(); ++axis) {
      if (graph.types[input].shape[axis] == kDynamic && !pins_.contains({input, axis})) {
        free.emplace_back(input, axis);
      }
    }
  }
  const std::set<int64_t> sizes = sizes_named(graph, statement);
  for (auto size = sizes.rbegin(); size != sizes.rend(); ++size) {
    std::map<int, Pins> by_position;
    for (auto axis = free.rbegin(); axis != free.rend(); ++axis) {
      if (try_pins(graph, statement, {{*axis, *size}})) return true;
      by_position[axis->second][*axis] = *size;
    }
    for (const auto& [position, pins] : by_position) {
      if (pins.size() > 1 && try_pins(graph, statement, pins)) return true;
    }
  }
  return false;
}

std::vector<std::optional<Type>> Worlds::rehearse(const Graph& graph, const Statement& statement,
                                                  bool repair) {
  const std::vector<bool> before = living();
  const bool was_general = has_general_world();
  const std::exception_ptr error = run_all(graph, statement);
  if (repair && was_general && !has_general_world()) try_repair(graph, statement);
  if (std::ranges::none_of(worlds_, &World::alive)) {
    revive(before);
    std::rethrow_exception(error);
  }
  return agreed_types(graph, statement);
}

std::vector<std::optional<Type>> Worlds::agreed_types(const Graph& graph,
                                                      const Statement& statement) {
  const std::vector<Datum>& first = results();
  if (!sizes_are_real_ && worlds_[1].alive && worlds_[1].results.size() != first.size()) {
    fail<ValueError>(
        "{} would give a result for each position of a dynamic axis, which a graph cannot hold",
        statement.op->name);
  }
  for (World& world : worlds_) {
    world.alive = world.alive && std::ranges::equal(world.results, first, same_form);
  }

  // Worlds of sizes 0 and 1 agree on much that is not static. Where only those are left, a size
  // counts as static only if the statement names it.
  const bool is_doubtful = std::ranges::none_of(
      worlds_, [](const World& world) { return world.alive && world.size > 1; });
  const std::set<int64_t> named = is_doubtful ? sizes_named(graph, statement) : std::set<int64_t>();
  std::vector<std::optional<Type>> types(first.size());
  for (size_t k = 0; k < first.size(); ++k) {
    if (is_none(first[k])) continue;
    Type& type = types[k].emplace(type_of(first[k]));
    for (const World& world : worlds_) {
      if (!world.alive) continue;
      const Type own = type_of(world.results[k]);
      type.needs_gradient |= own.needs_gradient;
      for (int axis = 0; axis < own.shape.rank(); ++axis) {
        const int64_t size = own.shape[axis];
        const bool is_pinned = std::ranges::count(pins_, size, &Pins::value_type::second) > 0;
        if (size != type.shape[axis] || is_pinned ||
            (is_doubtful && (size < 2 || !named.contains(size)))) {
          type.shape[axis] = kDynamic;
        }
      }
    }
  }
  return types;
}

void Worlds::keep(const std::vector<Id>& results) {
  for (World& world : worlds_) {
    world.alive = world.alive && world.results.size() == results.size();
    if (world.alive) keep(world, results, world.results);
  }
}

const std::vector<Datum>& Worlds::results() const {
  return std::ranges::find(worlds_, true, &World::alive)->results;
}

Datum Worlds::read(const Graph& graph, Id value) {
  World& world = *std::ranges::find(worlds_, true, &World::alive);
  provide(graph, world, {value});
  return world.frame[value];
}

void Worlds::pass(const Graph& graph, const std::vector<Id>& from, const std::vector<Id>& to) {
  for (World& world : worlds_) {
    if (!world.alive) continue;
    provide(graph, world, from);
    for (size_t k = 0; k < to.size(); ++k) {
      store(world.frame, world.known, {to[k]},
            {placeholder(type_of(world.frame[from[k]]), world.size)});
    }
  }
}

std::vector<bool> Worlds::living() const {
  std::vector<bool> living;
  for (const World& world : worlds_) living.push_back(world.alive);
  return living;
}

void Worlds::revive(const std::vector<bool>& living) {
  for (size_t k = 0; k < worlds_.size(); ++k) worlds_[k].alive = living[k];
}

}  // namespace naught::graph
