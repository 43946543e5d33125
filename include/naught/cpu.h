#pragma once

#include <cstdint>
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

/// Bytes in host buffers of more than 4 KiB. Freed ones are cached for reuse, up to `cache_limit`:
/// 64 MiB more than the peak, and at most an eighth of the machine's memory.
struct MemoryStats {
  int64_t live = 0;
  int64_t peak = 0;
  int64_t cached = 0;
  int64_t cache_limit = 0;
};

MemoryStats memory_stats();
void reset_peak_memory();
void empty_cache();

}  // namespace naught
