#include <pthread.h>
#include <sched.h>

#include <atomic>
#include <charconv>
#include <cstdlib>

#include "backends/cpu/cgroup.h"
#include "base/call.h"
#include "base/fail.h"
#include "naught/cpu.h"

namespace naught {
namespace {

constexpr int kMaxThreads = CPU_SETSIZE;

std::atomic<int> chosen_count = 0;
std::atomic<int> default_count = 0;

// A child may be given other CPUs.
[[maybe_unused]] const int kForkHandler =
    pthread_atfork(nullptr, nullptr, [] { default_count = 0; });

int find_default_count() {
  if (const char* setting = std::getenv("NAUGHT_NUM_THREADS"); setting && *setting != '\0') {
    const std::string_view text = setting;
    int count = 0;
    if (std::from_chars(text.begin(), text.end(), count).ptr != text.end() || count < 1 ||
        count > kMaxThreads) {
      fail<ValueError>("NAUGHT_NUM_THREADS must be from 1 to {}, not '{}'", kMaxThreads, text);
    }
    return count;
  }
  cpu_set_t allowed;
  const bool known = sched_getaffinity(0, sizeof(allowed), &allowed) == 0;  // Or there are more.
  return std::min(known ? CPU_COUNT(&allowed) : kMaxThreads,
                  cpu::cgroup_cpu_quota().value_or(kMaxThreads));
}

}  // namespace

int get_num_threads() {
  if (const int count = chosen_count) return count;
  if (default_count == 0) default_count = find_default_count();
  return default_count;
}

void set_num_threads(int count) {
  const Call call;
  if (count < 1 || count > kMaxThreads) {
    fail<ValueError>("the count must be from 1 to {}, not {}", kMaxThreads, count);
  }
  chosen_count = count;
}

}  // namespace naught
