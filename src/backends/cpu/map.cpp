#include <cstdlib>

#include "backends/cpu/backend.h"
#include "backends/cpu/copy.h"
#include "backends/cpu/evaluator.h"
#include "backends/cpu/threads.h"

namespace naught::cpu {
namespace {

constexpr int64_t kTileRows = 16;
constexpr int64_t kTileColumns = 64;

bool is_in_place(const Plan& plan, int outputs) {
  const auto is_destination = [&](const Plan::Operand& input) {
    return input.address.as() == plan.operands[0].address.as();
  };
  return std::ranges::any_of(std::span(plan.operands).first(plan.operand_count).subspan(outputs),
                             is_destination);
}

void run_blocks(const Schedule& schedule, const Plan& plan) {
  const auto outputs = static_cast<int>(schedule.outputs.size());
  const int64_t block = schedule.block;
  if (plan.count <= block) return Evaluator(schedule, plan, outputs).write(0, plan.count, false);

  const int64_t size = schedule.outputs[0].element_size;
  // What is updated in place has just been read, so streaming would save nothing. If it is small
  // it is also in this core's cache, from which another thread would have to take it and hand it
  // back.
  const bool in_place = is_in_place(plan, outputs);
  const bool streams = plan.count * size >= kUncachedBytes && !in_place;
  const int64_t work = plan.count * schedule.cost / (in_place ? 4 : 1);

  // A short first block makes the others start on a cache line.
  const int64_t lead = reinterpret_cast<intptr_t>(plan.operands[0].address.as()) % 64 / size;
  const auto run = [&](int64_t begin, int64_t end) {
    Evaluator evaluator(schedule, plan, outputs);
    for (int64_t index = begin; index < end; ++index) {
      const int64_t start = std::max<int64_t>(index * block - lead, 0);
      const int64_t stop = std::min((index + 1) * block - lead, plan.count);

      evaluator.write(start, stop - start, streams);
    }
    if (streams) finish_streaming();
  };
  parallel_for(ceil_div(plan.count + lead, block), work, run);
}

/// An axis along which some operand lies in memory, though it jumps along the last one.
std::optional<int> crossing_axis(const Plan& plan) {
  const int last = plan.rank - 1;
  if (plan.rank + 2 > kMaxRank || plan.extents[last] < kTileColumns) return std::nullopt;
  for (int k = 0; k < plan.operand_count; ++k) {
    const auto& strides = plan.operands[k].strides;
    for (int axis = 0; axis < last && std::abs(strides[last]) >= kTileRows; ++axis) {
      if (strides[axis] == 1 && plan.extents[axis] >= kTileRows) return axis;
    }
  }
  return std::nullopt;
}

/// Cuts `axis` into whole tiles, whose inside becomes a new last axis. Returns what is left over.
Plan split_off_tiles(Plan& plan, int axis, int64_t tile, const Schedule& schedule) {
  const int64_t tiles = plan.extents[axis] / tile;
  Plan rest = plan;
  rest.extents[axis] -= tiles * tile;
  rest.count = plan.count / plan.extents[axis] * rest.extents[axis];
  plan.count -= rest.count;
  plan.extents[axis] = tiles;
  plan.extents[plan.rank] = tile;
  for (size_t k = 0; k < static_cast<size_t>(plan.operand_count); ++k) {
    const size_t outputs = schedule.outputs.size();
    const int size =
        (k < outputs ? schedule.outputs[k] : schedule.inputs[k - outputs]).element_size;
    auto& strides = plan.operands[k].strides;
    rest.operands[k].address.offset += tiles * tile * strides[axis] * size;
    strides[plan.rank] = strides[axis];
    strides[axis] *= tile;
  }
  ++plan.rank;
  return rest;
}

}  // namespace

// A transposed operand is walked in tiles, so that each of its cache lines is fetched once. Only
// programs without tensor inputs read their position, so the order is free.
void map(const expr::Program& program, const Plan& plan) {
  const bool copies =
      plan.operand_count == 2 && program.code.size() <= 2 && program.copied_input(0) == 0;
  if (copies && try_copy(plan, size_of(program.outputs[0].dtype))) return;
  const Schedule& schedule = Schedule::of(program, plan);
  const std::optional<int> axis = plan.rank > 1 ? crossing_axis(plan) : std::nullopt;
  if (!axis) return run_blocks(schedule, plan);
  Plan tiled = plan;
  const Plan bottom = split_off_tiles(tiled, *axis, kTileRows, schedule);
  const Plan side = split_off_tiles(tiled, plan.rank - 1, kTileColumns, schedule);
  for (const Plan* part : std::array<const Plan*, 3>{&tiled, &side, &bottom}) {
    if (part->count > 0) run_blocks(schedule, *part);
  }
}

}  // namespace naught::cpu
