#pragma once

#include <array>
#include <cstddef>
#include <vector>

namespace naught::cpu {

/// The calling thread's own aligned memory for one `User`, valid until that user's next request.
template <class User>
std::byte* thread_scratch(size_t bytes) {
  struct alignas(64) Line {
    std::array<std::byte, 64> bytes;
  };
  thread_local std::vector<Line> lines;
  if (lines.size() * sizeof(Line) < bytes) lines.resize(bytes / sizeof(Line) + 1);
  return reinterpret_cast<std::byte*>(lines.data());
}

}  // namespace naught::cpu
