#include "backends/cpu/threads.h"

#include <hwy/cache_control.h>
#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>

#include "base/call.h"
#include "base/small_vector.h"
#include "naught/cpu.h"

// Workers are offered a job and never awaited: the caller does whatever they have not begun. An
// OpenMP team waits for all its threads, which turned calls of 50 microseconds into 8 milliseconds
// whenever another program had one of the cores.

namespace naught::cpu {
namespace {

constexpr int kSpins = 4096;  // About 100 microseconds.

/// A range cut into a share for each thread, and each share into pieces. A thread does its own
/// share first, which finds its data where the previous operator left it, and then helps with the
/// others.
class Job {
 public:
  Job(int64_t count, int64_t work, int64_t threads, const RangeFunction& body)
      : body_(body),
        count_(count),
        threads_(threads),
        pieces_(
            std::clamp<int64_t>(std::min(work / (32 * kWorkPerThread), count) / threads, 1, 16)),
        taken_(threads) {}

  void take_part(int64_t own) {
    const Call call(caller_);
    for (int64_t turn = 0; turn < threads_; ++turn) {
      const int64_t share = (own + turn) % threads_;
      std::atomic<int64_t>& taken = taken_[share].count;
      for (int64_t piece = 0; taken < pieces_ && (piece = taken++) < pieces_;) {
        run(share * pieces_ + piece);
      }
    }
  }

  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

  const int caller_cpu = sched_getcpu();

 private:
  struct alignas(64) Taken {
    Taken() = default;
    Taken(Taken&& /*unused*/) noexcept {}
    std::atomic<int64_t> count = 0;
  };

  void run(int64_t piece) {
    const int64_t total = threads_ * pieces_;
    try {
      body_(count_ * piece / total, count_ * (piece + 1) / total);
    } catch (...) {
      const std::scoped_lock lock(error_mutex_);
      if (error_ && failed_piece_ < piece) return;
      failed_piece_ = piece;
      error_ = std::current_exception();
    }
  }

  const RangeFunction& body_;
  const char* caller_ = Call::current();
  int64_t count_;
  int64_t threads_;
  int64_t pieces_;
  SmallVector<Taken, 16> taken_;
  std::mutex error_mutex_;
  std::exception_ptr error_;
  int64_t failed_piece_ = 0;
};

/// Linux often wakes a thread on its waker's CPU, where the two would only take turns.
void leave_cpu(int cpu) {
  cpu_set_t allowed;
  if (sched_getcpu() != cpu || sched_getaffinity(0, sizeof(allowed), &allowed) != 0) return;
  cpu_set_t others = allowed;
  CPU_CLR(cpu, &others);
  if (sched_setaffinity(0, sizeof(others), &others) == 0) {
    sched_setaffinity(0, sizeof(allowed), &allowed);
  }
}

class alignas(64) Worker {
 public:
  explicit Worker(int64_t index) {
    std::thread([this, index] { serve(index); }).detach();
  }

  void offer(Job& job) {
    job_ = &job;
    caller_cpu_.store(job.caller_cpu, std::memory_order_relaxed);
    state_ = kOffered;
    state_.notify_one();
  }

  /// Takes the offer back, or else waits for the piece in hand.
  void dismiss() {
    for (int spins = 0;; ++spins) {
      int state = state_;
      if (state == kIdle || (state == kOffered && state_.compare_exchange_strong(state, kIdle))) {
        return;
      }
      spins < kSpins ? hwy::Pause() : std::this_thread::yield();
    }
  }

 private:
  enum State : int { kIdle, kOffered, kWorking };

  [[noreturn]] void serve(int64_t index) {
    for (;;) {
      for (int spins = 0; spins < kSpins && state_ == kIdle; ++spins) hwy::Pause();
      state_.wait(kIdle);
      leave_cpu(caller_cpu_.load(std::memory_order_relaxed));
      int expected = kOffered;
      if (!state_.compare_exchange_strong(expected, kWorking)) continue;
      job_->take_part(index);
      state_ = kIdle;
    }
  }

  std::atomic<int> state_ = kIdle;
  std::atomic<int> caller_cpu_ = -1;
  Job* job_ = nullptr;
};

struct Team {
  std::mutex mutex;
  std::deque<Worker> workers;

  /// Starts workers as they are needed, and makes do with fewer if the system allows no more.
  int64_t hire(int64_t wanted) try {
    while (std::ssize(workers) < wanted) workers.emplace_back(std::ssize(workers) + 1);
    return wanted;
  } catch (const std::system_error&) {
    return std::ssize(workers);
  }
};

// Never freed, as the workers run until the process ends. fork copies none of them, so a child
// starts again.
Team* team = new Team;
[[maybe_unused]] const int kForkHandler = pthread_atfork(nullptr, nullptr, [] { team = new Team; });
constinit thread_local bool leading = false;

}  // namespace

void run_on_team(int64_t count, int64_t work, const RangeFunction& body) {
  const int64_t wanted = std::min({count, work / kWorkPerThread, int64_t{get_num_threads()}}) - 1;
  if (wanted == 0 || leading || !team->mutex.try_lock()) return body(0, count);
  const std::scoped_lock lock(std::adopt_lock, team->mutex);
  const int64_t helpers = team->hire(wanted);
  Job job(count, work, helpers + 1, body);
  leading = true;
  for (int64_t i = 0; i < helpers; ++i) team->workers[i].offer(job);
  job.take_part(0);
  for (int64_t i = 0; i < helpers; ++i) team->workers[i].dismiss();
  leading = false;
  job.rethrow();
}

}  // namespace naught::cpu
