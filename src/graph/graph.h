#pragma once

#include "ops/registry.h"

// A graph is a list of calls to public operators, in order. It holds no size that it was not given
// as a plain number: each run calls the operators with the sizes at hand.

namespace naught::graph {

/// A value's place in `Graph::types`, and in a Frame.
using Id = int;
inline constexpr Id kNoValue = -1;
inline constexpr int64_t kDynamic = -1;
/// Of blocks within blocks.
inline constexpr int kMaxNesting = 16;

/// Whether a shape is one that `declared` allows.
inline bool suits(const Shape& shape, const Shape& declared) {
  return std::ranges::equal(shape, declared, [](int64_t size, int64_t wanted) {
    return size == wanted || wanted == kDynamic;
  });
}

using Datum = std::variant<Tensor, Scalar>;
using Frame = std::vector<Datum>;

/// What was seen of a value while it was recorded. It guides fusion; runs do not rely on it.
struct Type {
  bool is_number = false;
  DType dtype = DType::float32;
  Shape shape{};
  Place place{};
  bool needs_gradient = false;
  /// The first value that had the same memory.
  Id memory = kNoValue;
};

/// Puts a value into an argument. `element` counts along a list; in a subscript each entry has
/// three, for a slice's start, stop and step.
struct Binding {
  int argument;
  int element;
  Id value;
};

struct Statement;

struct Block {
  std::vector<Id> parameters;
  std::vector<Statement> statements;
  std::vector<Id> results;
};

struct Statement {
  const Operator* op = nullptr;
  /// Those that a binding fills hold an undefined tensor, or any number.
  std::vector<Argument> arguments{};
  std::vector<Binding> bindings{};
  /// kNoValue where the result is None.
  std::vector<Id> results{};

  /// The tensor that takes the result instead: the first argument if `in_place`, or else `out`.
  Id destination = kNoValue;
  bool in_place = false;
  /// These two where they differ from the caller's.
  std::optional<bool> grad_mode{};
  std::optional<Place> device{};

  /// It must run, and in its turn, even if nobody reads its results.
  bool has_effect = false;
  /// The arguments whose elements it changes.
  std::vector<Id> writes{};
  /// Its place among the checks that choose between the traces of one function, or -1.
  int check = -1;
  /// It belongs to a backward pass or an update, which a program for testing leaves out.
  bool trains = false;

  /// For control flow. They may read any value before the statement.
  std::vector<Block> blocks{};
};

/// Weights and constants are parameters like any other, so a graph holds no tensor.
struct Graph {
  std::vector<Type> types;
  Block body;
  DType default_dtype = get_default_dtype();
  /// If not, each statement runs alone, and gives the very bits that it gives eagerly.
  bool fuses = true;
};

/// An undefined tensor stands for None.
inline bool is_none(const Datum& datum) {
  const auto* tensor = std::get_if<Tensor>(&datum);
  return tensor != nullptr && !tensor->defined();
}

Type type_of(const Datum& datum);
/// A tensor of the type that has no data, with `size` along each dynamic axis.
Tensor placeholder(const Type& type, int64_t size);

/// Whether `holds` is true of the statement, or of one in its blocks.
bool any_statement(const Statement& statement, const std::function<bool(const Statement&)>& holds);
/// The values from before a statement that it, or its blocks, read or write.
std::vector<Id> uses_of(const Statement& statement);
/// The statements that the block's results and effects need, in order.
std::vector<const Statement*> live_statements(const Block& block);

/// Calls `visit(element, tensor)` on each tensor in an argument, defined or not.
void for_each_tensor(Argument& argument, const std::function<void(int, Tensor&)>& visit);
/// Throws unless the argument has that element, and it is of the datum's kind.
void bind(Argument& argument, int element, const Datum& datum);

/// Text for people. `names` has one for some of the values, from 0 on, and may hold empty ones.
std::string listing(const Graph& graph, const std::vector<std::string>& names = {});

}  // namespace naught::graph
