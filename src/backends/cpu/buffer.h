#pragma once

#include <array>
#include <cstdint>

#include "backends/cpu/memory.h"

namespace naught::cpu {

/// Unset room for `count` elements and one vector more. A short one lies on the stack.
template <class T>
class Buffer {
 public:
  explicit Buffer(int64_t count)
      : bytes_(count * int64_t{sizeof(T)} + kSlack),
        data_(bytes_ <= kInline ? inline_.data() : static_cast<T*>(allocate(bytes_))) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() {
    if (bytes_ > kInline) release(data_, bytes_);
  }

  operator T*() const { return data_; }
  T* data() const { return data_; }

 private:
  static constexpr int64_t kSlack = 64;
  static constexpr int64_t kInline = 4096 + kSlack;

  alignas(64) std::array<T, kInline / sizeof(T)> inline_;
  int64_t bytes_;
  T* data_;
};

}  // namespace naught::cpu
