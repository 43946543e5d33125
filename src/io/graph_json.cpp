#include "io/graph_json.h"

#include "graph/interpreter.h"

namespace naught::io {
namespace {

using graph::Block;
using graph::Id;
using graph::kNoValue;
using graph::Special;
using graph::Statement;

Json from_block(const Block& block);

Json from_statement(const Statement& statement) {
  const std::vector<Parameter>& parameters = statement.op->parameters;
  Json json{{"op", statement.op->key},
            {"arguments", Json::object()},
            {"bindings", Json::array()},
            {"results", statement.results}};
  for (size_t k = 0; k < parameters.size(); ++k) {
    json["arguments"][parameters[k].name] = to_json(statement.arguments[k]);
  }
  for (const auto& [argument, element, value] : statement.bindings) {
    json["bindings"].push_back({parameters[argument].name, element, value});
  }
  if (statement.destination != kNoValue) {
    json[statement.in_place ? "in_place" : "out"] = statement.destination;
  }
  if (statement.grad_mode) json["grad_mode"] = *statement.grad_mode;
  if (statement.device) json["device"] = name_of(*statement.device);
  if (statement.has_effect) json["writes"] = statement.writes;
  for (const Block& block : statement.blocks) json["blocks"].push_back(from_block(block));
  return json;
}

Json from_block(const Block& block) {
  Json json{
      {"parameters", block.parameters}, {"statements", Json::array()}, {"results", block.results}};
  for (const Statement& statement : block.statements) {
    json["statements"].push_back(from_statement(statement));
  }
  return json;
}

class Reader {
 public:
  explicit Reader(const std::vector<graph::Type>& types) : types_(types), states_(types.size()) {}

  Block block(const Json& json, int depth) {
    if (depth > graph::kMaxNesting) {
      fail<ValueError>("blocks nest more than {} deep", graph::kMaxNesting);
    }
    Block block;
    for (const Json& each : read_array(json.at("parameters"))) {
      block.parameters.push_back(define(each));
    }
    for (const Json& each : read_array(json.at("statements"))) {
      block.statements.push_back(statement(each, depth));
    }
    for (const Json& each : read_array(json.at("results"))) block.results.push_back(use(each));

    for (const Id value : block.parameters) states_[value] = kOutOfScope;
    for (const Statement& each : block.statements) {
      for (const Id value : each.results) {
        if (value != kNoValue) states_[value] = kOutOfScope;
      }
    }
    return block;
  }

 private:
  enum State : uint8_t { kUndefined, kDefined, kOutOfScope };

  Id id(const Json& json) const {
    return static_cast<Id>(read_integer(json, 0, std::ssize(types_) - 1));
  }

  Id define(const Json& json) {
    if (std::exchange(states_[id(json)], kDefined) != kUndefined) {
      fail<ValueError>("value {} is defined twice", id(json));
    }
    return id(json);
  }

  Id use(const Json& json) const {
    if (states_[id(json)] != kDefined) {
      fail<ValueError>("value {} is used where it is not defined", id(json));
    }
    return id(json);
  }

  static int position_of(const Operator& op, const std::string& name) {
    const auto found = std::ranges::find(op.parameters, name, &Parameter::name);
    if (found == op.parameters.end()) {
      throw Unknown(describe("the parameter '{}' of {}", name, op.name));
    }
    return static_cast<int>(found - op.parameters.begin());
  }

  /// A parameter that was added since the file was written takes its default.
  void read_arguments(const Json& json, Statement& statement) const {
    const Operator& op = *statement.op;
    for (const Parameter& parameter : op.parameters) {
      statement.arguments.push_back(parameter.fallback.value_or(Argument()));
    }
    for (const auto& [name, value] : json.at("arguments").get_ref<const Json::object_t&>()) {
      statement.arguments[position_of(op, name)] = read_argument(value);
    }
    for (size_t k = 0; k < op.parameters.size(); ++k) {
      if (!op.parameters[k].accepts(statement.arguments[k])) {
        fail<ValueError>("{} cannot take that {}", op.name, op.parameters[k].name);
      }
    }
    for (const Json& each : read_array(json.at("bindings"))) {
      const graph::Binding binding{position_of(op, each.at(0).get<std::string>()),
                                   static_cast<int>(read_integer(each.at(1), 0, INT32_MAX)),
                                   use(each.at(2))};
      graph::bind(statement.arguments[binding.argument], binding.element,
                  types_[binding.value].is_number ? graph::Datum(Scalar(0)) : Tensor());
      statement.bindings.push_back(binding);
    }
  }

  Statement statement(const Json& json, int depth) {
    const auto key = json.at("op").get<std::string>();
    Statement statement{find_operator(key)};
    if (statement.op == nullptr) throw Unknown(describe("the operator '{}'", key));
    read_arguments(json, statement);
    statement.in_place = json.contains("in_place");
    if (statement.in_place || json.contains("out")) {
      statement.destination = use(json.at(statement.in_place ? "in_place" : "out"));
    }
    if (json.contains("grad_mode")) statement.grad_mode = json["grad_mode"].get<bool>();
    if (json.contains("device")) statement.device = parse_place(json["device"].get<std::string>());
    statement.has_effect = json.contains("writes");
    if (statement.has_effect) {
      for (const Json& each : read_array(json["writes"])) statement.writes.push_back(use(each));
    }
    if (json.contains("blocks")) {
      for (const Json& each : read_array(json["blocks"])) {
        statement.blocks.push_back(block(each, depth + 1));
      }
    }
    for (const Json& each : read_array(json.at("results"))) {
      statement.results.push_back(each == kNoValue ? kNoValue : define(each));
    }
    if (!counts_agree(statement)) {
      fail<ValueError>("{} has the wrong number of blocks or results", key);
    }
    return statement;
  }

  static bool counts_agree(const Statement& statement) {
    const size_t results = statement.results.size();
    const bool complete = std::ranges::count(statement.results, kNoValue) == 0;
    const Special special = special_of(statement);
    const bool gives_tensor = statement.op->returns == Returns::tensor;
    if (statement.destination != kNoValue) {
      return gives_tensor && results == 0 && statement.blocks.empty();
    }
    if (special == Special::none || special == Special::guard) {
      return statement.blocks.empty() && (!gives_tensor || (results == 1 && complete));
    }
    const auto* list = std::get_if<std::vector<Tensor>>(&statement.arguments[0]);
    const size_t inputs = list != nullptr ? list->size() : 0;
    if (!complete || statement.blocks.size() != (special == Special::call ? 1 : 2)) return false;
    if (special != Special::branch && statement.bindings.size() != inputs) return false;
    const bool loops = special == Special::while_loop;
    return (!loops || inputs == results) &&
           std::ranges::all_of(statement.blocks, [&](const Block& block) {
             const bool tests = loops && &block == statement.blocks.data();
             return block.parameters.size() == inputs &&
                    block.results.size() == (tests ? 1 : results);
           });
  }

  const std::vector<graph::Type>& types_;
  std::vector<State> states_;
};

}  // namespace

Json to_json(const graph::Graph& graph) {
  Json json{{"default_dtype", name_of(graph.default_dtype)},
            {"values", Json::array()},
            {"body", from_block(graph.body)}};
  for (const graph::Type& type : graph.types) {
    json["values"].push_back({{"dtype", name_of(type.dtype)},
                              {"shape", type.is_number ? Json() : to_json(type.shape)},
                              {"needs_gradient", type.needs_gradient},
                              {"memory", type.memory}});
  }
  return json;
}

graph::Graph read_graph(const Json& json) {
  graph::Graph graph;
  graph.default_dtype = parse_dtype(json.at("default_dtype").get<std::string>());
  if (!is_floating(graph.default_dtype)) fail<ValueError>("the default dtype must be floating");
  const Json::array_t& values = read_array(json.at("values"));
  for (const Json& value : values) {
    const Json& shape = value.at("shape");
    graph.types.push_back(
        {.is_number = shape.is_null(),
         .dtype = parse_dtype(value.at("dtype").get<std::string>()),
         .shape = shape.is_null() ? Shape() : read_shape(shape, graph::kDynamic),
         .needs_gradient = value.at("needs_gradient").get<bool>(),
         .memory = static_cast<Id>(read_integer(value.at("memory"), 0, std::ssize(values) - 1))});
  }
  graph.body = Reader(graph.types).block(json.at("body"), 0);
  return graph;
}

}  // namespace naught::io
