#include "expr/program.h"

#include "base/fail.h"

namespace naught::expr {
namespace {

constexpr auto kFirstStated = static_cast<size_t>(Fault::first_stated);

/// A device reports a fault as a number, so each message is given one. Takes no lock, like Memo.
std::array<std::atomic<const char*>, 1024> stated_messages;

}  // namespace

Fault stated_fault(const char* message) {
  for (size_t k = kFirstStated;; ++k) {
    const char* held = nullptr;
    if (stated_messages.at(k).compare_exchange_strong(held, message) || held == message) {
      return static_cast<Fault>(k);
    }
  }
}

void raise_fault(Fault fault, int64_t value, int64_t bound) {
  if (fault >= Fault::first_stated) {
    fail<ValueError>(stated_messages[static_cast<size_t>(fault)].load(), value, bound);
  }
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
