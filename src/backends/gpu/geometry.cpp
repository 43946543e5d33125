#include "backends/gpu/geometry.h"

#include <bit>
#include <cstring>

namespace naught::gpu {
namespace {

int64_t power_of_two_above(int64_t count) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(count)));
}

}  // namespace

bool add_walk(Arguments& arguments, const Plan& plan, const OperandForms& forms) {
  const int capacity = rank_capacity(plan);
  const auto add_axes = [&](const auto& values) {
    for (int i = 0; i < capacity; ++i) arguments.add(i < plan.rank ? values[plan.rank - 1 - i] : 0);
  };
  arguments.add(plan.count, plan.rank, 0, 0);
  const size_t dense = arguments.words.size() - 2;
  bool plain = true;
  add_axes(plan.extents);
  for (int k = 0; k < plan.operand_count; ++k) {
    const auto& [address, strides] = plan.operands[k];
    const size_t base = arguments.words.size();
    arguments.add(forms[k].by_value ? 0 : arguments.bind(address, forms[k].element_size));
    add_axes(strides);
    if (forms[k].by_value) {
      std::memcpy(&arguments.words[base], address.buffer, forms[k].element_size);
      continue;
    }
    bool is_dense = (reinterpret_cast<intptr_t>(address.buffer) | address.offset) % 16 == 0;
    bool is_constant = true;
    int64_t expected = 1;
    for (int axis = plan.rank - 1; axis >= 0; expected *= plan.extents[axis--]) {
      is_dense &= strides[axis] == expected;
      is_constant &= strides[axis] == 0;
    }
    arguments.words[dense] |= int64_t{is_dense} << k;
    plain &= is_dense || is_constant;
  }
  // C has no array of length 0.
  for (int i = 0; plan.operand_count < 1 && i <= capacity; ++i) arguments.add(0);
  arguments.words[dense + 1] = int64_t{plain};
  return plain;
}

Teams::Teams(Lanes lanes, int64_t rows, int64_t columns, int64_t busy_groups)
    : lanes(lanes), strips(ceil_div(lanes.inner, columns)) {
  constexpr int64_t kWarp = 32;
  constexpr int64_t kFewestTurns = 8;   // Below this, a second launch costs more than it saves.
  constexpr int64_t kMostTurns = 1024;  // Above this, a thread's running sum loses digits.
  const int64_t total = lanes.outer * strips;
  const int64_t steps = ceil_div(lanes.length, rows);
  side = std::min(power_of_two_above(strips), kWarp);
  // Teams are as small as fills the device, but a warp should read neighbouring memory.
  const int64_t wanted = std::max(ceil_div(busy_groups * kGroupSize, total), kWarp / side);
  team = std::min(power_of_two_above(std::min(wanted, steps)), kGroupSize / side);

  const int64_t bands = ceil_div(total, kGroupSize / team);
  const int64_t turns = ceil_div(steps, team);
  const int64_t turns_each =
      std::clamp(ceil_div(turns, std::max<int64_t>(busy_groups / bands, 1)),
                 turns <= 4 * kFewestTurns ? turns : kFewestTurns, kMostTurns);
  chunk = turns_each * team * rows;
  chunks = ceil_div(lanes.length, chunk);
  groups = bands * chunks;
}

void Teams::add_to(Arguments& arguments) const {
  arguments.add(lanes.outer, lanes.length, lanes.inner, strips, chunks, chunk,
                std::countr_zero(static_cast<uint64_t>(side)),
                std::countr_zero(static_cast<uint64_t>(team)));
}

}  // namespace naught::gpu
