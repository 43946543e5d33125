#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace naught {

/// The threads that one operator may use: NAUGHT_NUM_THREADS if set, or else the CPUs that
/// affinity and cgroup quotas allow. Our own kernels give the same bits for any count.
int get_num_threads();
void set_num_threads(int count);

/// The instruction sets that this build has and this machine can run, best first.
std::vector<std::string> simd_targets();
std::string get_simd_target();
void set_simd_target(std::string_view name);

}  // namespace naught
