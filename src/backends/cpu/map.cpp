#include "backends/cpu/backend.h"
#include "backends/cpu/evaluator.h"
#include "backends/cpu/threads.h"

namespace naught::cpu {
namespace {

/// Outputs this large would not stay in the caches anyway, and streaming saves reading them first.
constexpr int64_t kStreamedBytes = 24 << 20;

}  // namespace

void map(const expr::Program& program, const Plan& plan) {
  const Schedule& schedule = Schedule::of(program);
  const auto outputs = static_cast<int>(program.outputs.size());
  const int64_t block = schedule.block;
  if (plan.count <= block) return Evaluator(schedule, plan, outputs).write(0, plan.count, false);

  const bool streams = plan.count * schedule.outputs[0].element_size >= kStreamedBytes;
  parallel_for(ceil_div(plan.count, block), plan.count * schedule.cost,
               [&](int64_t begin, int64_t end) {
                 Evaluator evaluator(schedule, plan, outputs);
                 for (int64_t start = begin * block; start < end * block; start += block) {
                   evaluator.write(start, std::min(block, plan.count - start), streams);
                 }
                 if (streams) finish_streaming();
               });
}

}  // namespace naught::cpu
