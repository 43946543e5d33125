#pragma once

#include "base/element.h"
#include "base/fail.h"
#include "core/launch.h"

namespace naught {

/// A launch's operands, with the plain numbers converted to the dtypes that the program reads.
class Sources {
 public:
  Sources(const expr::Program& program, Operands operands, std::span<const Tensor> outputs) {
    if (outputs.size() + program.inputs.size() > kMaxOperands) {
      fail<ValueError>("one kernel takes at most {} operands", kMaxOperands);
    }
    for (const Tensor& output : outputs) sources_[count_++] = {&array_of(output), nullptr};
    for (const expr::Input& input : program.inputs) {
      const Operand& operand = operands[input.source];
      if (input.by_value) store_element(&numbers_[count_], input.dtype, operand.scalar());
      sources_[count_] = {input.by_value ? nullptr : &array_of(operand.tensor()),
                          &numbers_[count_]};
      ++count_;
    }
  }

  operator std::span<const PlanSource>() const { return {sources_.data(), count_}; }

 private:
  std::array<PlanSource, kMaxOperands> sources_;
  std::array<Element, kMaxOperands> numbers_;
  size_t count_ = 0;
};

}  // namespace naught
