#include "graph/interpreter.h"

#include <cmath>

#include "base/call.h"
#include "base/fail.h"
#include "base/rehearsal.h"

namespace naught::graph {
namespace {

bool same_number(const Scalar& a, const Scalar& b) {
  if (a.dtype() != b.dtype()) return false;
  if (!is_inexact(a.dtype())) return a.to_int() == b.to_int();
  return a.to_complex() == b.to_complex() ||
         (std::isnan(a.to_double()) && std::isnan(b.to_double()));
}

void check_guard(const Statement& statement, const Frame& frame) {
  const Arguments arguments(statement, frame);
  const auto& found = std::get<Scalar>(arguments[0]);
  const auto& expected = std::get<Scalar>(arguments[1]);
  if (same_number(found, expected) || Rehearsal::active()) return;
  throw Miss(describe("the graph took {} for a number that is now {}, at {}", expected, found,
                      std::get<std::string>(arguments[2])),
             statement.check, found);
}

}  // namespace

Special special_of(const Statement& statement) {
  static const std::array kSpecials{find_operator("guard"), find_operator("branch"),
                                    find_operator("while_loop"), find_operator("call")};
  const auto* found = std::ranges::find(kSpecials, statement.op);
  return found == kSpecials.end() ? Special::none
                                  : static_cast<Special>(found - kSpecials.begin() + 1);
}

Arguments::Arguments(const Statement& statement, const Frame& frame) {
  for (const Argument& argument : statement.arguments) emplace_back(argument);
  for (const auto& [argument, element, value] : statement.bindings) {
    graph::bind((*this)[argument], element, frame[value]);
  }
}

Argument invoke(const Statement& statement, const Argument* arguments, Tensor destination) {
  const Call call(statement.op->name);
  const Context context(statement);
  if (statement.destination == kNoValue) return statement.op->call(arguments);
  statement.op->call_into(destination, arguments, statement.in_place);
  return {};
}

Argument invoke(const Statement& statement, const Frame& frame) {
  const Id destination = statement.destination;
  return invoke(statement, Arguments(statement, frame).data(),
                destination == kNoValue ? Tensor() : std::get<Tensor>(frame[destination]));
}

std::vector<Datum> data_of(Argument&& returned) {
  if (auto* tensor = std::get_if<Tensor>(&returned)) return {std::move(*tensor)};
  if (const auto* number = std::get_if<Scalar>(&returned)) return {*number};
  const auto* tensors = std::get_if<std::vector<Tensor>>(&returned);
  return tensors != nullptr ? Frame(tensors->begin(), tensors->end()) : Frame();
}

void execute(const Statement& statement, Frame& frame) {
  if (special_of(statement) == Special::guard) return check_guard(statement, frame);
  Argument returned = invoke(statement, frame);
  const std::vector<Id>& results = statement.results;
  if (auto* tensor = std::get_if<Tensor>(&returned);
      tensor != nullptr && results.size() == 1 && results[0] != kNoValue) {
    frame[results[0]] = std::move(*tensor);
    return;
  }
  std::vector<Datum> data = data_of(std::move(returned));
  const auto agrees = [&](const Datum& datum, Id value) {
    return statement.check < 0 || is_none(datum) == (value == kNoValue);
  };
  if (!std::ranges::equal(data, results, agrees)) {
    const auto count = std::ssize(data) - std::ranges::count_if(data, is_none);
    throw Miss(describe("{} gave {} results where the graph has {}", statement.op->name, count,
                        results.size()),
               statement.check, count);
  }
  for (size_t k = 0; k < data.size(); ++k) {
    if (results[k] != kNoValue) frame[results[k]] = std::move(data[k]);
  }
}

std::vector<Id> bound_values(const Statement& statement) {
  std::vector<Id> values(statement.bindings.size());
  std::ranges::transform(statement.bindings, values.begin(), &Binding::value);
  return values;
}

}  // namespace naught::graph
