#pragma once

#include "device/plan.h"

namespace naught::cpu {

/// Serves a MaxPool of float32 whose 2x2 windows tile the last two axes, which most networks' do.
/// Returns false for any other, and on the portable target.
bool try_halving(const RoutinePlan& plan);

}  // namespace naught::cpu
