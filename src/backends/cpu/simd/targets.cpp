#include <hwy/targets.h>

#include <algorithm>

#include "backends/cpu/simd/loops.h"
#include "base/fail.h"
#include "naught/cpu.h"

namespace naught {
namespace {

std::string name_of_target(int64_t target) {
  if (target == HWY_AVX3) return "AVX-512";
  return target == HWY_SCALAR || target == HWY_EMU128 ? "portable" : hwy::TargetName(target);
}

/// Read once, before any is switched off.
const std::vector<int64_t>& runnable_targets() {
  static const std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();
  return targets;
}

}  // namespace

std::vector<std::string> simd_targets() {
  std::vector<std::string> names;
  std::ranges::transform(runnable_targets(), std::back_inserter(names), name_of_target);
  return names;
}

std::string get_simd_target() {
  return name_of_target(static_cast<int64_t>(cpu::simd_target_id()));
}

void set_simd_target(std::string_view name) {
  const Call call;
  const auto& targets = runnable_targets();
  const auto found = std::ranges::find(targets, name, name_of_target);
  if (found == targets.end()) fail<ValueError>("'{}' is not one of simd_targets()", name);
  hwy::DisableTargets(*found - 1);  // Better targets have lower bits.
}

}  // namespace naught
