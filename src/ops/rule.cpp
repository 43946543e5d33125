#include "ops/rule.h"

#include "base/element.h"
#include "base/fail.h"
#include "core/write.h"
#include "expr/builder.h"
#include "naught/autograd.h"

namespace naught {
namespace {

void check_operand(const Array& first, const Array& operand, bool is_written) {
  check_same_device(first.backend(), operand.backend());
  const bool is_single = operand.shape.product() == 1;
  if (operand.shape != first.shape && !(is_single && (!is_written || first.shape.product() == 1))) {
    fail<ValueError>("tensors of shapes {} and {} cannot be updated together", first.shape,
                     operand.shape);
  }
}

}  // namespace

expr::Program Rule::record(Operands operands, const Extras& extras) const {
  const DType number = real_of(computed_as(operands[0].tensor().dtype()));
  expr::Builder builder;
  std::vector<Value> old;
  for (const Operand& operand : operands) {
    old.push_back(operand.is_tensor() ? builder.input(operand.tensor().dtype())
                                      : builder.input(number, /*by_value=*/true));
  }
  const Value scale = builder.input(number, true);
  const Value l2 = builder.input(number, true);
  const Value l1 = builder.input(number, true);

  std::vector<Value> values = old;
  if (extras.gradient_scale != 1) values[1] = scale * values[1];
  if (extras.l2 != 0) values[1] = values[1] + l2 * values[0];
  if (extras.l1 != 0) values[1] = values[1] + l1 * sign(values[0]);
  body_(values.data());

  const Value skip = extras.skip != nullptr ? truth(builder.input(extras.skip->dtype())) : 0;
  std::vector<std::pair<Value, DType>> outputs;
  for (size_t k = 0; k < operands.size(); ++k) {
    if (!writes_[k]) continue;
    outputs.emplace_back(extras.skip != nullptr ? select(skip, old[k], values[k]) : values[k],
                         operands[k].tensor().dtype());
  }
  if (extras.rounded != nullptr) outputs.emplace_back(outputs[0].first, extras.rounded->dtype());
  return builder.finish(outputs);
}

const expr::Program& Rule::specialize(Operands operands, const Extras& extras) const {
  uint64_t key = uint64_t{extras.gradient_scale != 1} << 2 | uint64_t{extras.l2 != 0} << 1 |
                 uint64_t{extras.l1 != 0};
  const auto add = [&](const Tensor* tensor) {
    key = key << 4 |
          (tensor != nullptr ? static_cast<uint64_t>(array_of(*tensor).dtype) : kDTypeCount);
  };
  for (const Operand& operand : operands) add(operand.is_tensor() ? &operand.tensor() : nullptr);
  add(extras.rounded);
  add(extras.skip);
  return programs_.get(key, [&] { return record(operands, extras); });
}

void Rule::run(Operands operands, const Extras& extras) const {
  const NoGrad no_grad;
  const Array& first = array_of(operands[0].tensor());
  SmallVector<Operand, kMaxOperands> inputs;
  SmallVector<Tensor, kMaxOperands> outputs;
  for (size_t k = 0; k < operands.size(); ++k) {
    inputs.emplace_back(operands[k]);
    if (operands[k].is_tensor()) check_operand(first, array_of(operands[k].tensor()), writes_[k]);
    if (writes_[k]) outputs.emplace_back(operands[k].tensor());
  }
  for (const double number : {extras.gradient_scale, extras.l2, extras.l1}) {
    inputs.emplace_back(number);
  }
  if (extras.skip != nullptr) {
    check_operand(first, array_of(inputs.emplace_back(*extras.skip).tensor()), false);
  }
  if (extras.rounded != nullptr) {
    check_operand(first, array_of(outputs.emplace_back(*extras.rounded)), true);
  }

  const expr::Program& program = specialize(operands, extras);
  for (const Tensor& output : outputs) check_write(output, {});
  launch_map(program, {first.shape, &first.backend()}, {inputs.data(), inputs.size()},
             {outputs.data(), outputs.size()});
  for (const Tensor& output : outputs) array_of(output).storage->note_write();
}

}  // namespace naught
