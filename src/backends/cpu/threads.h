#pragma once

#include <cstdint>
#include <functional>

namespace naught::cpu {

/// Work is counted in elements times the simple passes over each. Below this much for each thread,
/// another costs more than it saves.
inline constexpr int64_t kWorkPerThread = 1 << 16;

using RangeFunction = std::function<void(int64_t begin, int64_t end)>;
void run_on_team(int64_t count, int64_t work, const RangeFunction& body);

/// Calls `body(begin, end)` on ranges that cover [0, count). If several throw, the caller gets the
/// exception of the earliest range. One caller at a time has the workers; others compute alone.
template <class Body>
void parallel_for(int64_t count, int64_t work, const Body& body) {
  if (count < 2 || work < 2 * kWorkPerThread) return body(int64_t{0}, count);
  run_on_team(count, work, std::cref(body));
}

}  // namespace naught::cpu
