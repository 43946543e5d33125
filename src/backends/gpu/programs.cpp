#include "backends/gpu/geometry.h"
#include "base/element.h"
#include "expr/builder.h"

// Map and Reduce.

namespace naught::gpu {
namespace {

void add_inputs(OperandForms& forms, const expr::Program& program) {
  for (const expr::Input& input : program.inputs) {
    forms.emplace_back(OperandForm{size_of(input.dtype), input.by_value});
  }
}

int64_t origin() { return reinterpret_cast<intptr_t>(Call::current()); }

/// Reads the totals that a first Reduce left.
const expr::Program& totals_program(DType result) {
  static constinit const Memo<expr::Program> kPrograms;
  return kPrograms.get(static_cast<uint64_t>(result), [&] {
    expr::Builder builder;
    return builder.finish({{builder.input(computed_as(result)), result}});
  });
}

}  // namespace

void GpuBackend::map(const expr::Program& program, const Plan& plan) {
  const ProgramKernel& kernel = kernel_of(program, std::nullopt, rank_capacity(plan));
  OperandForms forms;
  for (const expr::Output& output : program.outputs) {
    forms.emplace_back(OperandForm{size_of(output.dtype)});
  }
  add_inputs(forms, program);
  Arguments arguments;
  arguments.add(origin(), 0);
  const bool plain = add_walk(arguments, plan, forms);
  const int64_t groups = ceil_div(plan.count, kGroupSize * kernel.width);
  const int64_t turns = arguments.words[1] =
      plain && groups >= kernel.turns * busy_groups_ ? kernel.turns : 1;
  run(kernel, ceil_div(groups, turns), arguments);
}

void GpuBackend::reduce(const expr::Program& program, const ReducePlan& plan) {
  const ProgramKernel& kernel = kernel_of(program, plan.reducer, rank_capacity(plan.inputs));
  const DType dtype = program.outputs[0].dtype;
  const auto [outer, length, inner] = plan.lanes;
  const Teams teams(plan.lanes, inner == 1 ? kernel.width : 1, kernel.width, busy_groups_);
  const int64_t totals = teams.chunks > 1 ? outer * teams.chunks * inner : 0;
  const Storage partials(*this, totals * size_of(computed_as(dtype)));

  OperandForms forms;
  add_inputs(forms, program);
  Arguments arguments;
  arguments.add(origin(), plan.divisor, plan.result.offset / size_of(dtype));
  teams.add_to(arguments);
  add_walk(arguments, plan.inputs, forms);
  arguments.bind(plan.result);
  arguments.bind({partials.buffer()});
  run(kernel, teams.groups, arguments);
  if (teams.chunks == 1) return;

  ReducePlan rest = plan;
  rest.lanes.length = teams.chunks;
  rest.inputs.rank = rest.inputs.operand_count = 1;
  rest.inputs.count = rest.inputs.extents[0] = totals;
  rest.inputs.operands[0] = {{partials.buffer()}, {1}};
  reduce(totals_program(dtype), rest);
}

}  // namespace naught::gpu
