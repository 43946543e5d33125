#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

namespace naught::cpu {

/// The tables that a thread has lately used for its Fourier transforms. Each thread has its own, as
/// KISS FFT's plans hold scratch memory; so there is no lock, and `fork` is safe.
class PlanCache {
 public:
  /// A `Plan` is made from a length and a direction, and tells its `bytes()`.
  template <class Plan>
  static std::shared_ptr<const Plan> get(int64_t length, bool inverse) {
    static constexpr char kKind = 0;
    const Key key{&kKind, length, inverse};
    if (auto found = mine().find(key)) return std::static_pointer_cast<const Plan>(found);
    auto plan = std::make_shared<const Plan>(length, inverse);
    mine().keep({key, plan->bytes(), plan});
    return plan;
  }

 private:
  static constexpr size_t kMostPlans = 32;
  static constexpr int64_t kMostBytes = int64_t{32} << 20;

  struct Key {
    const void* kind;
    int64_t length;
    bool inverse;

    bool operator==(const Key&) const = default;
  };
  struct Entry {
    Key key;
    int64_t bytes;
    std::shared_ptr<const void> plan;
  };

  static PlanCache& mine() {
    thread_local PlanCache cache;
    return cache;
  }

  std::shared_ptr<const void> find(const Key& key) {
    const auto found = std::ranges::find(entries_, key, &Entry::key);
    if (found == entries_.end()) return nullptr;
    std::rotate(entries_.begin(), found, found + 1);
    return entries_.front().plan;
  }

  void keep(Entry entry) {
    if (entry.bytes > kMostBytes) return;
    bytes_ += entries_.insert(entries_.begin(), std::move(entry))->bytes;
    while (entries_.size() > kMostPlans || bytes_ > kMostBytes) {
      bytes_ -= entries_.back().bytes;
      entries_.pop_back();
    }
  }

  /// The latest first.
  std::vector<Entry> entries_;
  int64_t bytes_ = 0;
};

}  // namespace naught::cpu
