#include "ops/registry.h"

#include <charconv>
#include <unordered_map>

#include "base/element.h"
#include "core/program_node.h"
#include "core/write.h"
#include "naught/in_place.h"
#include "naught/ops/creation.h"

namespace naught {
namespace {

template <class Entry>
std::vector<Entry>& table() {
  static auto* const entries = new std::vector<Entry>;
  return *entries;
}

std::unordered_map<std::string_view, const Operator*>& by_key() {
  static auto* const index = new std::unordered_map<std::string_view, const Operator*>;
  return *index;
}

/// The items of a list in brackets of any kind; commas in inner brackets and in quotes stay.
std::vector<std::string_view> split_list(std::string_view text) {
  std::vector<std::string_view> items;
  int depth = 0;
  bool quoted = false;
  for (size_t start = 1, at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    quoted ^= letter == '"';
    if (quoted) continue;
    depth += int{std::string_view("(<{").find(letter) != std::string_view::npos};
    depth -= int{std::string_view(")>}").find(letter) != std::string_view::npos};
    if (depth > 0 && (depth > 1 || letter != ',')) continue;
    start = text.find_first_not_of(' ', start);
    if (start < at) items.push_back(text.substr(start, at - start));
    start = at + 1;
  }
  return items;
}

Scalar parse_number(std::string_view text) {
  if (text == "true" || text == "false") return text == "true";
  if (text == "kNaN") return kNaN;
  if (text.ends_with("kInfinity")) return text.starts_with('-') ? -kInfinity : kInfinity;
  int64_t whole = 0;
  if (std::from_chars(text.begin(), text.end(), whole).ptr == text.end()) return whole;
  double number = 0;
  if (std::from_chars(text.begin(), text.end(), number).ptr == text.end()) return number;
  throw std::logic_error("a record has the unknown default " + std::string(text));
}

Argument parse_default(std::string_view text, const Parameter& parameter) {
  if (text == "{}") return {};
  if (text.starts_with('"')) return std::string(text.substr(1, text.size() - 2));
  if (text.starts_with("DType::")) return parse_dtype(text.substr(text.rfind(':') + 1));
  const bool single = !text.ends_with('}');
  if (single && parameter.accepts(Scalar())) return parse_number(text);
  Integers integers;
  Numbers numbers;
  integers.is_single = numbers.is_single = single;
  for (const auto item : single ? std::vector{text} : split_list(text.substr(text.find('{')))) {
    numbers.push_back(parse_number(item).to_double());
    if (!parameter.accepts(numbers)) integers.push_back(parse_number(item).to_int());
  }
  if (parameter.accepts(numbers)) return numbers;
  return parameter.accepts(integers) ? Argument(integers) : Shape(std::span(integers));
}

bool is_recorded(const Argument& argument) {
  const auto* tensor = std::get_if<Tensor>(&argument);
  return tensor != nullptr && is_recording({*tensor});
}

void parse_declaration(std::string_view text, Parameter& parameter) {
  if (const size_t equals = text.find(" = "); equals != std::string_view::npos) {
    const Argument fallback = parse_default(text.substr(equals + 3), parameter);
    parameter.nullable = std::holds_alternative<std::monostate>(fallback);
    parameter.fallback = fallback;
    text = text.substr(0, equals);
  }
  const auto marked = [&](const char* mark) { return text.find(mark) != std::string_view::npos; };
  parameter.name = text.substr(text.rfind(' ') + 1);
  parameter.nullable |= marked("optional<");
  parameter.keyword_only = marked("Keyword<");
  parameter.takes_rest = marked("Rest<");
}

}  // namespace

bool carries(const Argument& argument, Kind kind) {
  const auto* scalar = std::get_if<Scalar>(&argument);
  switch (kind) {
    case Kind::tensor: return std::holds_alternative<Tensor>(argument);
    case Kind::operand: return scalar != nullptr || std::holds_alternative<Tensor>(argument);
    case Kind::tensors: return std::holds_alternative<std::vector<Tensor>>(argument);
    case Kind::scalar: return scalar != nullptr;
    case Kind::number: return scalar != nullptr && !is_complex(scalar->dtype());
    case Kind::integer:
    case Kind::flag: return scalar != nullptr && !is_inexact(scalar->dtype());
    case Kind::shape: return std::holds_alternative<Shape>(argument);
    case Kind::integers: return std::holds_alternative<Integers>(argument);
    case Kind::numbers: return std::holds_alternative<Numbers>(argument);
    case Kind::dtype: return std::holds_alternative<DType>(argument);
    case Kind::text: return std::holds_alternative<std::string>(argument);
    default: return std::holds_alternative<std::vector<Index>>(argument);
  }
}

bool Parameter::accepts(const Argument& argument) const {
  if (std::holds_alternative<std::monostate>(argument)) return nullable;
  return std::ranges::any_of(kinds, [&](Kind kind) { return carries(argument, kind); });
}

void Operator::call_into(Tensor& destination, const Argument* arguments, bool in_place) const {
  const auto compute = [&](const Tensor& old) {
    Tensor value = std::get<Tensor>(call(arguments));
    // As in Paddle, `out` takes the result's shape; but not before a write that would be refused.
    if (!in_place && value.shape() != old.shape() && old.stop_gradient() &&
        value.place() == old.place() && category_of(value.dtype()) <= category_of(old.dtype())) {
      destination.set_data(empty_like(value, old.dtype()));
    }
    return value;
  };
  if (in_place && has(kReshapes)) return become_view(destination, compute);
  if (!in_place || !has(kFormula) ||
      std::any_of(arguments, arguments + parameters.size(), is_recorded)) {
    update(destination, compute);
    return;
  }
  Tensor result = [&] {
    const MapRedirection one_pass(destination, try_map_into);
    return compute(destination);
  }();
  if (result.impl() != destination.impl()) {
    update(destination, [&](const Tensor& /*old*/) { return result; });
  }
}

const Operator& add_operator(Operator record, std::string_view parameter_text,
                             std::initializer_list<std::span<const Kind>> kinds) {
  if (find_operator(record.key) != nullptr) {
    throw std::logic_error(std::string("two records are named ") + record.key);
  }
  const std::vector<std::string_view> declarations = split_list(parameter_text);
  bool after_rest = false;
  for (const std::span<const Kind> own : kinds) {
    Parameter& parameter = record.parameters.emplace_back(Parameter{{own.begin(), own.end()}});
    parse_declaration(declarations[record.parameters.size() - 1], parameter);
    parameter.keyword_only |= after_rest;
    after_rest |= parameter.takes_rest;
  }
  const Operator* kept = table<const Operator*>().emplace_back(new Operator(std::move(record)));
  return *(by_key()[kept->key] = kept);
}

bool add_alias(const Alias& alias) {
  table<Alias>().push_back(alias);
  return true;
}

const std::vector<const Operator*>& operators() { return table<const Operator*>(); }
const std::vector<Alias>& aliases() { return table<Alias>(); }

const Operator* find_operator(std::string_view key) {
  const auto found = by_key().find(key);
  return found == by_key().end() ? nullptr : found->second;
}

}  // namespace naught
