#pragma once

#include <span>

#include "backends/gpu/backend.h"

// The host's side of kernels/walk.cl and kernels/teams.cl.

namespace naught::gpu {

/// Kernels come in two sizes, so that the usual one has few arguments.
inline int rank_capacity(const Plan& plan) { return plan.rank <= 4 ? 4 : kMaxRank; }

struct OperandForm {
  int64_t element_size;
  bool by_value = false;
};
using OperandForms = SmallVector<OperandForm, kMaxOperands>;

/// Binds the operands that are in memory, and adds the Walk. Returns whether it is plain.
bool add_walk(Arguments& arguments, const Plan& plan, const OperandForms& forms);

struct Teams {
  /// A thread takes `rows` steps along a lane at a time, for `columns` lanes side by side.
  /// `busy_groups` is how many groups it takes to fill the device.
  Teams(Lanes lanes, int64_t rows, int64_t columns, int64_t busy_groups);

  void add_to(Arguments& arguments) const;

  Lanes lanes;
  int64_t strips;
  int64_t chunks;
  int64_t chunk;
  int64_t side;
  int64_t team;
  int64_t groups;
};

}  // namespace naught::gpu
