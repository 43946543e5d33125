#include "backends/cpu/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <bit>
#include <cstdlib>
#include <mutex>
#include <vector>

#include "base/fail.h"
#include "base/shapes.h"
#include "naught/cpu.h"

namespace naught::cpu {
namespace {

constexpr int64_t kLargestUncached = 4096;
constexpr int64_t kHugePage = 2 << 20;
constexpr int64_t kCacheSlack = 64 << 20;
constexpr size_t kMaxCachedBuffers = 1024;

/// Eight sizes to each doubling, so that nearby sizes share buffers.
int64_t size_class(int64_t bytes) {
  return round_up(bytes, static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(bytes)) / 8));
}

void* system_allocate(int64_t bytes) {
  if (bytes < kHugePage) return std::aligned_alloc(64, bytes);
  // Huge pages need their alignment: map more, and give back the ends.
  const int64_t length = round_up(bytes, kHugePage);
  void* mapped =
      mmap(nullptr, length + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;  // NOLINT(performance-no-int-to-ptr)
  const int64_t lead = -reinterpret_cast<intptr_t>(mapped) & (kHugePage - 1);
  auto* start = static_cast<std::byte*>(mapped) + lead;
  if (lead > 0) munmap(mapped, lead);
  munmap(start + length, kHugePage - lead);
  madvise(start, bytes, MADV_HUGEPAGE);
  return start;
}

void system_release(void* buffer, int64_t bytes) {
  if (bytes < kHugePage) return std::free(buffer);
  munmap(buffer, round_up(bytes, kHugePage));
}

class BufferCache {
 public:
  static BufferCache& instance() {
    static auto* const cache = new BufferCache;
    return *cache;
  }

  /// Null if the system has no more.
  void* take(int64_t bytes) {
    const std::scoped_lock lock(mutex_);
    void* buffer = reuse(bytes);
    if (buffer == nullptr) buffer = system_allocate(bytes);
    if (buffer == nullptr) {
      shrink_to(0);
      buffer = system_allocate(bytes);
    }
    if (buffer != nullptr) stats_.live += bytes;
    stats_.peak = std::max(stats_.peak, stats_.live);
    stats_.cache_limit =
        std::min(std::max(stats_.cache_limit, stats_.peak + kCacheSlack), ceiling_);
    return buffer;
  }

  void give(void* buffer, int64_t bytes) {
    const std::scoped_lock lock(mutex_);
    stats_.live -= bytes;
    stats_.cached += bytes;
    free_.push_back({buffer, bytes});
    shrink_to(stats_.cache_limit);
  }

  MemoryStats stats() {
    const std::scoped_lock lock(mutex_);
    return stats_;
  }
  void reset_peak() {
    const std::scoped_lock lock(mutex_);
    stats_.peak = stats_.live;
  }
  void clear() {
    const std::scoped_lock lock(mutex_);
    shrink_to(0);
  }

  std::mutex& mutex() { return mutex_; }

 private:
  struct Free {
    void* buffer;
    int64_t bytes;
  };

  BufferCache() { free_.reserve(kMaxCachedBuffers + 1); }

  /// The one freed last, which is the likeliest to be in the CPU's caches.
  void* reuse(int64_t bytes) {
    const auto found = std::ranges::find(free_.rbegin(), free_.rend(), bytes, &Free::bytes);
    if (found == free_.rend()) return nullptr;
    void* buffer = found->buffer;
    free_.erase(std::next(found).base());
    stats_.cached -= bytes;
    return buffer;
  }

  void shrink_to(int64_t limit) {
    while (stats_.cached > limit || free_.size() > kMaxCachedBuffers) {
      system_release(free_.front().buffer, free_.front().bytes);
      stats_.cached -= free_.front().bytes;
      free_.erase(free_.begin());
    }
  }

  const int64_t ceiling_ = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 8;
  std::mutex mutex_;
  std::vector<Free> free_;  ///< Oldest first
  MemoryStats stats_{.cache_limit = kCacheSlack};
};

}  // namespace

void* allocate(int64_t bytes) {
  void* buffer = bytes <= kLargestUncached ? std::malloc(bytes)
                                           : BufferCache::instance().take(size_class(bytes));
  if (buffer == nullptr) fail<MemoryError>("cannot allocate {} bytes on cpu", bytes);
  return buffer;
}

void release(void* buffer, int64_t bytes) noexcept {
  if (bytes <= kLargestUncached) return std::free(buffer);
  BufferCache::instance().give(buffer, size_class(bytes));
}

void lock_allocator() { BufferCache::instance().mutex().lock(); }
void unlock_allocator() { BufferCache::instance().mutex().unlock(); }

}  // namespace naught::cpu

namespace naught {

MemoryStats memory_stats() { return cpu::BufferCache::instance().stats(); }
void reset_peak_memory() { cpu::BufferCache::instance().reset_peak(); }
void empty_cache() { cpu::BufferCache::instance().clear(); }

}  // namespace naught
