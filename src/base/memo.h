#pragma once

#include <atomic>
#include <cstdint>

namespace naught {

/// A small cache that only grows. It takes no lock, so it is quick to read and safe across fork;
/// two threads that miss together each build a value.
template <class T>
class Memo {
 public:
  constexpr Memo() = default;
  Memo(const Memo&) = delete;
  Memo& operator=(const Memo&) = delete;
  // The entries are not freed here: threads may still be using them while the process exits.
  ~Memo() = default;

  template <class Build>
  const T& get(uint64_t key, const Build& build) const {
    for (Entry* entry = head_.load(std::memory_order_acquire); entry; entry = entry->next) {
      if (entry->key == key) return entry->value;
    }
    return insert(key, build);
  }

  /// Calls `retire` on each value, and frees it. Nobody else may be using the cache.
  template <class Retire>
  void clear(const Retire& retire) {
    while (Entry* entry = head_.load()) {
      head_ = entry->next;
      retire(entry->value);
      delete entry;
    }
  }

 private:
  struct Entry {
    uint64_t key;
    Entry* next;
    T value;
  };

  template <class Build>
  [[gnu::noinline]] const T& insert(uint64_t key, const Build& build) const {
    auto* entry = new Entry{key, head_.load(), build()};
    while (!head_.compare_exchange_weak(entry->next, entry)) {
    }
    return entry->value;
  }

  mutable std::atomic<Entry*> head_ = nullptr;
};

}  // namespace naught
