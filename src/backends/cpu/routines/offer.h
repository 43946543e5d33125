#pragma once

#include <typeinfo>

#include "device/plan.h"

namespace naught::cpu {

/// Returns false to leave a case to the composite.
using Kernel = bool (*)(const RoutinePlan& plan);

/// Null if there is none.
Kernel find_kernel(const std::type_info& routine);

/// A constant of this type makes `kernel` the CPU's way to run a routine.
struct Offer {
  Offer(const std::type_info& routine, Kernel kernel);
};

}  // namespace naught::cpu
