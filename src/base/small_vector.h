#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <utility>

namespace naught {

/// A growing array whose first N elements need no allocation.
template <class T, size_t N>
class SmallVector {
 public:
  SmallVector() {}  // NOLINT(modernize-use-equals-default): the union needs it.
  explicit SmallVector(size_t count) {
    for (size_t i = 0; i < count; ++i) emplace_back();
  }
  SmallVector(const SmallVector&) = delete;
  SmallVector& operator=(const SmallVector&) = delete;
  ~SmallVector() { release(); }

  template <class... Args>
  T& emplace_back(Args&&... args) {
    if (size_ == capacity_) grow();
    T* element = std::construct_at(data_ + size_, std::forward<Args>(args)...);
    ++size_;
    return *element;
  }
  T pop_back() {
    T last = std::move(data_[--size_]);
    std::destroy_at(data_ + size_);
    return last;
  }
  void clear() { std::destroy_n(data_, std::exchange(size_, 0)); }

  size_t size() const { return size_; }
  T* data() { return data_; }
  const T* data() const { return data_; }
  T& operator[](size_t i) { return data_[i]; }
  const T& operator[](size_t i) const { return data_[i]; }
  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }

 private:
  void release() {
    std::destroy_n(data_, size_);
    if (data_ != inline_) std::allocator<T>().deallocate(data_, capacity_);
  }
  [[gnu::noinline]] void grow() {
    T* larger = std::allocator<T>().allocate(2 * capacity_);
    std::uninitialized_move_n(data_, size_, larger);
    release();
    data_ = larger;
    capacity_ *= 2;
  }

  union {
    T inline_[N];  // NOLINT(modernize-avoid-c-arrays): elements are built one by one.
  };
  T* data_ = inline_;
  size_t size_ = 0;
  size_t capacity_ = N;
};

}  // namespace naught
