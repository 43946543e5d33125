#include "backends/cpu/routines/offer.h"

#include <unordered_map>

namespace naught::cpu {
namespace {

// Routines are named only inside this library, where a type has one type_info.
std::unordered_map<const std::type_info*, Kernel>& kernels() {
  static auto* const table = new std::unordered_map<const std::type_info*, Kernel>;
  return *table;
}

}  // namespace

Kernel find_kernel(const std::type_info& routine) {
  const auto found = kernels().find(&routine);
  return found == kernels().end() ? nullptr : found->second;
}

Offer::Offer(const std::type_info& routine, Kernel kernel) { kernels()[&routine] = kernel; }

}  // namespace naught::cpu
