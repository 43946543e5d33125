#pragma once

#include <cstdint>
#include <functional>

namespace naught::cpu {

/// Work is counted in elements times the simple passes over each. Below this much for each thread,
/// waking one costs more than it saves.
inline constexpr int64_t kWorkPerThread = 1 << 16;

/// The right to use worker threads. One caller holds it at a time and the others compute alone,
/// so that the running workers never outnumber the allowed CPUs. While it lives, libraries that
/// use OpenMP on this thread get the same team.
class Team {
 public:
  explicit Team(int64_t work);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  int size() const { return size_; }

 private:
  int size_ = 1;
  int previous_size_;
  bool keeps_workers_ = false;
};

void run_on_team(int64_t count, int64_t work, const std::function<void(int64_t, int64_t)>& body);

/// Calls `body(begin, end)` on ranges that cover [0, count). If several throw, the exception of
/// the earliest range is the one that the caller gets.
template <class Body>
void parallel_for(int64_t count, int64_t work, const Body& body) {
  if (count < 2 || work < 2 * kWorkPerThread) return body(int64_t{0}, count);
  run_on_team(count, work, std::cref(body));
}

}  // namespace naught::cpu
