#pragma once

#include "device/plan.h"

namespace naught::cpu {

/// routine::Attention in float32 and without dropout, one query at a time: for a step of decoding,
/// whose queries would not fill the lanes of a tile.
void attend_singly(const RoutinePlan& plan);

}  // namespace naught::cpu
