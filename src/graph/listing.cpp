#include <fmt/format.h>

#include "base/fail.h"
#include "graph/graph.h"

namespace naught::graph {
namespace {

using Texts = std::vector<std::string>;

std::string joined(const Texts& texts) { return fmt::format("{}", fmt::join(texts, ", ")); }

class Lister {
 public:
  Lister(const Graph& graph, const Texts& names) : graph_(graph), names_(names) {}

  std::string block(const Block& block, const std::string& indent) const {
    std::string text = describe("({}) {{\n", declared(block.parameters));
    for (const Statement& each : block.statements) {
      text += indent + "  " + statement(each, indent + "  ") + "\n";
    }
    Texts results;
    for (const Id value : block.results) results.push_back(name(value));
    if (!results.empty()) text += describe("{}  return {}\n", indent, joined(results));
    return text + indent + "}";
  }

 private:
  /// The text of each element of an argument that a binding fills.
  using Bound = std::function<std::string(int element, const std::string& otherwise)>;

  std::string name(Id value) const {
    return value < std::ssize(names_) && !names_[value].empty() ? "%" + names_[value]
                                                                : describe("%{}", value);
  }

  std::string declared(const std::vector<Id>& values) const {
    Texts texts;
    for (const Id value : values) {
      if (value == kNoValue) {
        texts.emplace_back("_");
        continue;
      }
      const Type& type = graph_.types[value];
      texts.push_back(
          describe("{}: {}{}", name(value), type.dtype, type.is_number ? "" : name_of(type.shape)));
    }
    return joined(texts);
  }

  static std::string entry(const Index& index, int first, const Bound& bound) {
    if (const auto* slice = std::get_if<Slice>(&index)) {
      const auto part = [&](int k, std::optional<int64_t> at) {
        return bound(first + k, at ? std::to_string(*at) : "");
      };
      const std::string step = part(2, slice->step);
      return part(0, slice->start) + ":" + part(1, slice->stop) + (step == "1" ? "" : ":" + step);
    }
    if (const auto* at = std::get_if<int64_t>(&index)) return bound(first, std::to_string(*at));
    return bound(first, std::holds_alternative<NewAxis>(index) ? "None" : "...");
  }

  static std::string argument(const Argument& argument, const Bound& bound) {
    const auto text = [&]<class T>(const T& held) -> std::string {
      if constexpr (std::is_same_v<T, std::monostate> || std::is_same_v<T, Tensor>) {
        return bound(0, "None");
      } else if constexpr (std::is_same_v<T, Scalar>) {
        const bool is_flag = held.dtype() == DType::boolean;
        return bound(0, !is_flag ? name_of(held) : held.to_bool() ? "True" : "False");
      } else if constexpr (std::is_same_v<T, DType>) {
        return bound(0, describe("{}", held));
      } else if constexpr (std::is_same_v<T, std::string>) {
        return "'" + held + "'";
      } else {
        Texts items;
        for (const auto& item : held) {
          const auto k = static_cast<int>(items.size());
          if constexpr (std::is_same_v<T, std::vector<Index>>) {
            items.push_back(entry(item, 3 * k, bound));
          } else if constexpr (std::is_same_v<T, std::vector<Tensor>>) {
            items.push_back(bound(k, "None"));
          } else {
            items.push_back(bound(k, describe("{}", item)));
          }
        }
        return "[" + joined(items) + "]";
      }
    };
    return std::visit(text, argument);
  }

  std::string statement(const Statement& statement, const std::string& indent) const {
    Texts texts;
    for (int k = 0; k < std::ssize(statement.arguments); ++k) {
      const std::string text =
          argument(statement.arguments[k], [&](int element, const std::string& otherwise) {
            const auto found =
                std::ranges::find_if(statement.bindings, [&](const Binding& binding) {
                  return binding.argument == k && binding.element == element;
                });
            return found != statement.bindings.end() ? name(found->value) : otherwise;
          });
      const Parameter& parameter = statement.op->parameters[k];
      const auto unbound = [](int /*element*/, const std::string& otherwise) { return otherwise; };
      if (!parameter.fallback) {
        texts.push_back(text);
      } else if (text != argument(*parameter.fallback, unbound)) {
        texts.push_back(parameter.name + "=" + text);
      }
    }
    if (statement.destination != kNoValue && !statement.in_place) {
      texts.push_back("out=" + name(statement.destination));
    }
    if (statement.device) texts.push_back(describe("device='{}'", *statement.device));

    std::string text = statement.results.empty() ? "" : declared(statement.results) + " = ";
    text += describe("{}{}({})", statement.op->name, statement.in_place ? "_" : "", joined(texts));
    if (statement.grad_mode) text += *statement.grad_mode ? " with enable_grad" : " with no_grad";
    for (const Block& inner : statement.blocks) text += " " + block(inner, indent);
    return text;
  }

  const Graph& graph_;
  const Texts& names_;
};

}  // namespace

std::string listing(const Graph& graph, const std::vector<std::string>& names) {
  return "graph" + Lister(graph, names).block(graph.body, "");
}

}  // namespace naught::graph
