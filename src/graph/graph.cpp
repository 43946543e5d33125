#include "graph/graph.h"

#include <set>

#include "base/fail.h"
#include "core/node.h"

namespace naught::graph {
namespace {

constexpr int kSliceParts = 3;

template <class List>
auto& element_of(List& list, int element) {
  if (element < 0 || element >= std::distance(list.begin(), list.end())) {
    fail<ValueError>("the graph fills element {} of a shorter list", element);
  }
  return *(list.begin() + element);
}

template <class T, class Variant>
const T& as(const Variant& datum) {
  const auto* held = std::get_if<T>(&datum);
  if (held == nullptr) fail<ValueError>("the graph takes a tensor for a number, or the reverse");
  return *held;
}

void bind_index(Index& index, int part, const Datum& datum) {
  if (auto* slice = std::get_if<Slice>(&index)) {
    const int64_t bound = as<Scalar>(datum).to_int();
    if (part == 2) {
      slice->step = bound;
    } else {
      (part == 0 ? slice->start : slice->stop) = bound;
    }
  } else if (std::holds_alternative<Tensor>(index)) {
    index = as<Tensor>(datum);
  } else {
    index = as<Scalar>(datum).to_int();
  }
}

}  // namespace

Type type_of(const Datum& datum) {
  const auto* tensor = std::get_if<Tensor>(&datum);
  if (tensor == nullptr) return {.is_number = true, .dtype = std::get<Scalar>(datum).dtype()};
  return {.dtype = tensor->dtype(),
          .shape = tensor->shape(),
          .place = tensor->place(),
          .needs_gradient = needs_gradient(*tensor)};
}

Tensor placeholder(const Type& type, int64_t size) {
  const Rehearsal rehearsal(size);
  Shape shape = type.shape;
  std::ranges::replace(shape, kDynamic, size);
  Tensor tensor = make_tensor(backend_for(type.place), shape, type.dtype);
  if (type.needs_gradient) tensor.set_stop_gradient(false);
  return tensor;
}

bool any_statement(const Statement& statement, const std::function<bool(const Statement&)>& holds) {
  return holds(statement) || std::ranges::any_of(statement.blocks, [&](const Block& block) {
           return std::ranges::any_of(block.statements, [&](const Statement& inner) {
             return any_statement(inner, holds);
           });
         });
}

std::vector<Id> uses_of(const Statement& statement) {
  std::vector<Id> uses;
  for (const Binding& binding : statement.bindings) uses.push_back(binding.value);
  if (statement.destination != kNoValue) uses.push_back(statement.destination);
  for (const Block& block : statement.blocks) {
    std::set<Id> own(block.parameters.begin(), block.parameters.end());
    const auto is_outer = [&](Id value) { return !own.contains(value); };
    for (const Statement* inner : live_statements(block)) {
      std::ranges::copy_if(uses_of(*inner), std::back_inserter(uses), is_outer);
      own.insert(inner->results.begin(), inner->results.end());
    }
    std::ranges::copy_if(block.results, std::back_inserter(uses), is_outer);
  }
  return uses;
}

std::vector<const Statement*> live_statements(const Block& block) {
  std::set<Id> needed(block.results.begin(), block.results.end());
  std::vector<const Statement*> live;
  for (auto each = block.statements.rbegin(); each != block.statements.rend(); ++each) {
    const auto is_needed = [&](Id value) { return needed.contains(value); };
    if (!each->has_effect && std::ranges::none_of(each->results, is_needed)) continue;
    live.push_back(&*each);
    for (const Id value : uses_of(*each)) needed.insert(value);
  }
  std::ranges::reverse(live);
  return live;
}

void for_each_tensor(Argument& argument, const std::function<void(int, Tensor&)>& visit) {
  if (auto* tensor = std::get_if<Tensor>(&argument)) {
    visit(0, *tensor);
  } else if (auto* tensors = std::get_if<std::vector<Tensor>>(&argument)) {
    for (int k = 0; k < std::ssize(*tensors); ++k) visit(k, (*tensors)[k]);
  } else if (auto* subscript = std::get_if<std::vector<Index>>(&argument)) {
    for (int k = 0; k < std::ssize(*subscript); ++k) {
      if (auto* index = std::get_if<Tensor>(&(*subscript)[k])) visit(k * kSliceParts, *index);
    }
  }
}

void bind(Argument& argument, int element, const Datum& datum) {
  const auto put = [&]<class T>(T& held) {
    if constexpr (std::is_same_v<T, Tensor> || std::is_same_v<T, Scalar>) {
      held = as<T>(datum);
    } else if constexpr (std::is_same_v<T, Shape> || std::is_same_v<T, Integers>) {
      element_of(held, element) = as<Scalar>(datum).to_int();
    } else if constexpr (std::is_same_v<T, Numbers>) {
      element_of(held, element) = as<Scalar>(datum).to_double();
    } else if constexpr (std::is_same_v<T, std::vector<Tensor>>) {
      element_of(held, element) = as<Tensor>(datum);
    } else if constexpr (std::is_same_v<T, std::vector<Index>>) {
      bind_index(element_of(held, element / kSliceParts), element % kSliceParts, datum);
    } else {
      fail<ValueError>("the graph fills an argument that takes no value");
    }
  };
  std::visit(put, argument);
}

}  // namespace naught::graph
