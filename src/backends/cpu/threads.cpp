#include "backends/cpu/threads.h"

#include <omp.h>
#include <pthread.h>

#include <atomic>
#include <charconv>
#include <cstdlib>
#include <exception>
#include <thread>

#include "backends/cpu/cgroup.h"
#include "base/call.h"
#include "base/fail.h"
#include "naught/cpu.h"

namespace naught {
namespace {

constexpr int kMaxThreads = 1024;

std::atomic<int> chosen_count = 0;
std::atomic<int> default_count = 0;
std::atomic<bool> team_taken = false;
std::atomic<int> forks_waiting = 0;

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
  // OpenMP counts the CPUs in the affinity mask.
  return std::min(omp_get_num_procs(), cpu::cgroup_cpu_quota().value_or(kMaxThreads));
}

/// OpenMP keeps workers for each thread that has led a team. Only one caller, the keeper, keeps
/// its own; the others end theirs after each use. A caller that has been the only one for a while
/// takes the role over.
class Caller {
 public:
  static Caller& current() {
    thread_local Caller caller;
    return caller;
  }
  ~Caller() {
    Caller* self = this;
    keeper_.compare_exchange_strong(self, nullptr);
  }

  /// Notes a request for the team.
  bool asks_as_keeper() {
    constexpr int kTakeover = 256;
    streak_ = latest_.exchange(this) == this ? std::min(streak_ + 1, kTakeover) : 0;
    if (keeper_ == nullptr || streak_ == kTakeover) keeper_ = this;
    return keeper_ == this;
  }
  static void forget_others() { keeper_ = nullptr; }

 private:
  static inline std::atomic<Caller*> keeper_ = nullptr;
  static inline std::atomic<Caller*> latest_ = nullptr;
  int streak_ = 0;
};

// A child would wait for ever on workers that fork did not copy, or on a library that another
// thread was inside, so fork takes the team and stops its workers. The child finds its own count,
// as it may be given other CPUs.
[[maybe_unused]] const int kForkHandlers = [] {
  memory_stats();  // The buffer cache must lock after us, since the team's holder may allocate.
  return pthread_atfork(
      [] {
        ++forks_waiting;
        while (team_taken.exchange(true)) std::this_thread::yield();
        --forks_waiting;
        omp_pause_resource_all(omp_pause_hard);
      },
      [] { team_taken = false; },
      [] {
        team_taken = false;
        forks_waiting = 0;
        default_count = 0;
        Caller::forget_others();
      });
}();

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

namespace cpu {

Team::Team(int64_t work) : previous_size_(omp_get_max_threads()) {
  constexpr int64_t kWorkToStartThread = 32 * kWorkPerThread;
  // A team of any other size would make OpenMP end workers and start them again.
  const int size = work >= 2 * kWorkPerThread ? get_num_threads() : 1;
  if (size > 1) {
    keeps_workers_ = Caller::current().asks_as_keeper();
    const bool worthwhile = keeps_workers_ || work >= size * kWorkToStartThread;
    if (worthwhile && forks_waiting == 0 && !team_taken.exchange(true)) size_ = size;
  }
  omp_set_num_threads(size_);
}

Team::~Team() {
  omp_set_num_threads(previous_size_);
  if (size_ == 1) return;
  if (!keeps_workers_) omp_pause_resource_all(omp_pause_hard);
  team_taken = false;
}

void run_on_team(int64_t count, int64_t work, const std::function<void(int64_t, int64_t)>& body) {
  const Team team(work);
  if (team.size() == 1) return body(0, count);
  const int64_t shares = std::min({count, work / kWorkPerThread, int64_t{team.size()}});
  const char* caller = Call::current();
  std::exception_ptr error;
  int64_t failed_share = shares;
#pragma omp parallel for schedule(static, 1)
  for (int64_t share = 0; share < shares; ++share) {
    try {
      const Call call(caller);
      body(count * share / shares, count * (share + 1) / shares);
    } catch (...) {
#pragma omp critical(naught_error)
      if (share < failed_share) {
        failed_share = share;
        error = std::current_exception();
      }
    }
  }
  if (error) std::rethrow_exception(error);
}

}  // namespace cpu
}  // namespace naught
