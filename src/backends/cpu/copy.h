#pragma once

#include "device/plan.h"

namespace naught::cpu {

/// Copies operand 1 of the plan to operand 0, without the detour through scratch memory that a
/// program takes. Returns false for the layouts that a program is as good at.
bool try_copy(const Plan& plan, int64_t element_size);

}  // namespace naught::cpu
