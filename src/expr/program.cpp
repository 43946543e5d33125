#include "expr/program.h"

#include "base/fail.h"

namespace naught::expr {

void raise_fault(Fault fault, int64_t value, int64_t bound) {
  if (fault == Fault::division_by_zero) fail<ValueError>("integer division by zero");
  fail<IndexError>("index {} is out of range for size {}", value, bound);
}

namespace {

void free_caches(Program& program) {
  program.derived.clear(free_caches);
  program.compiled.clear([](const auto& /*compiled*/) {});
}

}  // namespace

std::shared_ptr<const Program> make_owned(const std::function<Program()>& build) {
  const std::shared_ptr<Program> program(new Program(build()), [](Program* dead) {
    free_caches(*dead);
    delete dead;
  });
  program->owner = program;
  return program;
}

int Program::copied_input(int output) const {
  const auto& [dtype, parts] = outputs[output];
  const Instruction& real = code[parts[0]];
  if (real.op != Op::load || real.part() != 0 || inputs[real.input()].dtype != dtype) return kNone;
  if (parts[1] == kNone) return real.input();
  const Instruction& imag = code[parts[1]];
  return imag.op == Op::load && imag.literal == real.literal + 1 ? real.input() : kNone;
}

}  // namespace naught::expr
