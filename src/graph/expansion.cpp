#include "graph/expansion.h"

#include "core/program_node.h"
#include "graph/interpreter.h"
#include "graph/worlds.h"

namespace naught::graph {
namespace {

using expr::Op;

bool is_costly(const expr::Instruction& instruction) {
  const Op op = instruction.op;
  return (op >= Op::sqrt && op < Op::add) || (op >= Op::div && op <= Op::pow) || op == Op::atan2 ||
         op == Op::hypot || op == Op::random;
}

class Listener final : public LaunchListener {
 public:
  Listener(std::map<const TensorImpl*, Id> operands, std::map<double, Id> numbers)
      : operands_(std::move(operands)), numbers_(std::move(numbers)) {}

  void launched(const expr::Program& program, const Space& space, Operands operands,
                const Reduction* reduction, const Tensor& result) override {
    understood_ &= is_grad_enabled() && !expansion_.reduction &&
                   space.shape == space_of(operands).shape &&
                   std::ranges::count(program.code, Op::position, &expr::Instruction::op) == 0;
    Expansion::Launch& launch = expansion_.launches.emplace_back(Expansion::Launch{&program, {}});
    for (const Operand& operand : operands) {
      launch.operands.push_back(source_of(operand));
    }
    if (reduction != nullptr) expansion_.reduction = *reduction;
    expansion_.space = space.shape;
    expansion_.instructions += program.code.size();
    expansion_.costly_instructions += std::ranges::count_if(program.code, is_costly);
    results_.push_back({result, history_of(result).node});
  }

  /// The operator must have returned the last result, and changed none of them or their gradients.
  std::optional<Expansion> finish(const Tensor& returned) {
    understood_ &=
        numbers_.empty() && !results_.empty() && results_.back().tensor.impl() == returned.impl();
    for (const auto& [tensor, node] : results_) {
      understood_ &= history_of(tensor).node == node && array_of(tensor).storage->version() == 0;
    }
    std::ranges::replace(expansion_.space, kTrialSize, kDynamic);
    return understood_ ? std::optional(expansion_) : std::nullopt;
  }

 private:
  struct Result {
    Tensor tensor;
    std::shared_ptr<Node> node;
  };

  Expansion::Source source_of(const Operand& operand) {
    if (!operand.is_tensor()) {
      const auto found = numbers_.extract(operand.scalar().to_double());
      return found ? Expansion::Source{.value = found.mapped()}
                   : Expansion::Source{.constant = operand.scalar()};
    }
    const TensorImpl* impl = operand.tensor().impl().get();
    if (const auto found = operands_.find(impl); found != operands_.end()) {
      return {.value = found->second};
    }
    const auto made = std::ranges::find(
        results_, impl, [](const Result& result) { return result.tensor.impl().get(); });
    understood_ &= made != results_.end();
    return {.launch = static_cast<int>(made - results_.begin())};
  }

  std::map<const TensorImpl*, Id> operands_;
  /// Those that no launch has taken yet.
  std::map<double, Id> numbers_;
  std::vector<Result> results_;
  Expansion expansion_;
  bool understood_ = true;
};

}  // namespace

std::optional<Expansion> expand(const Graph& graph, const Statement& statement) try {
  const Operator& op = *statement.op;
  const bool one_result =
      statement.destination == kNoValue ? !statement.has_effect : statement.in_place;
  if (!op.has(kFusible) || op.returns != Returns::tensor || !one_result || statement.device) {
    return std::nullopt;
  }

  const Rehearsal rehearsal(kTrialSize);
  const GradMode recording(true);
  std::vector<Argument> arguments = statement.arguments;
  std::map<const TensorImpl*, Id> operands;
  std::map<double, Id> numbers;
  for (const auto& [argument, element, value] : statement.bindings) {
    Type type = graph.types[value];
    if (type.is_number) {
      // Any other operator might choose its formula by the number.
      const bool passes = op.has(kFormula) && op.parameters[argument].kinds[0] == Kind::operand;
      if (!passes || (type.dtype != DType::int64 && type.dtype != DType::float64)) {
        return std::nullopt;
      }
      const int64_t mark = 101 + argument;  // To know it by.
      numbers[static_cast<double>(mark)] = value;
      graph::bind(arguments[argument], element,
                  type.dtype == DType::int64 ? Scalar(mark) : Scalar(static_cast<double>(mark)));
      continue;
    }
    type.needs_gradient = true;
    type.place = {};
    const Tensor operand = placeholder(type, kTrialSize);
    operands[operand.impl().get()] = value;
    graph::bind(arguments[argument], element, operand);
  }
  const auto is_marked = [&](const Argument& each) {
    const auto* number = std::get_if<Scalar>(&each);
    return number != nullptr && numbers.contains(number->to_double());
  };
  if (operands.empty() || std::ranges::count_if(arguments, is_marked) != std::ssize(numbers)) {
    return std::nullopt;
  }

  const DeviceGuard on_host({});
  Listener listener(std::move(operands), std::move(numbers));
  return listener.finish(std::get<Tensor>(op.call(arguments.data())));
} catch (const Error&) {
  return std::nullopt;  // Running the statement will report it, if it happens at real sizes.
}

}  // namespace naught::graph
