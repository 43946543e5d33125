#pragma once

#include <cstdint>

// Host buffers. Large ones are kept for reuse, since faulting fresh pages in costs more than most
// operators do.

namespace naught::cpu {

void* allocate(int64_t bytes);
void release(void* buffer, int64_t bytes) noexcept;

/// For the time of a fork, so that the child does not find the cache half changed.
void lock_allocator();
void unlock_allocator();

}  // namespace naught::cpu
