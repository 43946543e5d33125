#pragma once

#include <utility>
#include <vector>

#include "expr/program.h"
#include "expr/value.h"

namespace naught::expr {

/// Records a program, sharing repeated instructions and dropping needless ones.
class Builder {
 public:
  Value input(DType dtype, bool by_value = false);
  Value constant(double number, DType type);
  Value integer(int64_t number, DType type);
  Value position() { return emit({Op::position, DType::int64}); }
  Value emit(Instruction instruction);
  const Instruction& operator[](int id) const { return code_[id]; }

  /// Declares the inputs of `program`, repeats its code, and returns each instruction's value.
  /// It must come before any other input.
  std::vector<Value> replay(const Program& program);

  /// The output of `program`, rounded as if it had been stored, for a value of each input that was
  /// declared to it.
  Value splice(const Program& program, const std::vector<Value>& inputs);

  /// Each output is converted to the dtype beside it.
  Program finish(const std::vector<std::pair<Value, DType>>& outputs);

 private:
  bool is_constant(int id, double number) const;
  int simplify(const Instruction& instruction);
  std::vector<Value> repeat(const Program& program, const std::vector<Value>& inputs);

  std::weak_ptr<const Program> owner_;
  std::vector<Input> inputs_;
  std::vector<Instruction> code_;
};

}  // namespace naught::expr
