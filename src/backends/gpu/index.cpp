#include "backends/gpu/geometry.h"

// Gather and Scatter.

namespace naught::gpu {

void GpuBackend::run_indexed(const IndexPlan& plan, IndexMode mode, Reducer reducer) {
  const int indices = plan.strides.rank();
  void* indexer =
      kernel<index_source>(mode, reducer, plan.dtype, indices, rank_capacity(plan.walk));
  OperandForms forms;
  for (int k = 0; k < indices + 2; ++k) {
    forms.emplace_back(OperandForm{size_of(k < 2 ? plan.dtype : DType::int64)});
  }
  const bool writes = mode == IndexMode::write;
  const auto [low, high] = plan.span;
  const Storage writers(*this, writes ? (high - low) * size_of(DType::int64) : 0);
  for (int phase = 0; phase < (writes ? 3 : 1); ++phase) {
    Arguments arguments;
    arguments.add(phase, -low);
    for (const int64_t stride : plan.strides) arguments.add(stride);
    add_walk(arguments, plan.walk, forms);
    arguments.bind({writers.buffer()});
    arguments.bind({fault_});
    run(indexer, ceil_div(plan.walk.count, kGroupSize), arguments);
  }
}

void GpuBackend::gather(const IndexPlan& plan) { run_indexed(plan, IndexMode::gather); }

void GpuBackend::scatter(const IndexPlan& plan, std::optional<Reducer> reducer) {
  if (!reducer) return run_indexed(plan, IndexMode::write);
  run_indexed(plan, reducer == Reducer::sum ? IndexMode::add : IndexMode::fold, *reducer);
}

}  // namespace naught::gpu
