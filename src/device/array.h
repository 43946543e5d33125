#pragma once

#include <atomic>
#include <memory>

#include "naught/dtype.h"
#include "naught/shape.h"

namespace naught {

class Backend;

/// A place in a device's memory. `buffer` is whatever the backend allocated; on some devices it
/// is a handle that cannot be added to.
struct Address {
  void* buffer = nullptr;
  int64_t offset = 0;  ///< In bytes

  template <class T = std::byte>
  T* as() const {
    return reinterpret_cast<T*>(static_cast<std::byte*>(buffer) + offset);
  }
};

/// Memory that any number of arrays view.
class Storage {
 public:
  /// In a rehearsal it gets no memory.
  Storage(Backend& backend, int64_t bytes);
  /// Memory of someone else's, which `owner` keeps alive.
  Storage(Backend& backend, void* buffer, std::shared_ptr<void> owner, bool writable);
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage();

  Backend& backend() const { return backend_; }
  void* buffer() const { return buffer_; }
  bool writable() const { return writable_; }
  bool borrowed() const { return bytes_ == kBorrowed; }
  int64_t bytes() const { return bytes_; }
  bool blank() const { return blank_; }
  [[noreturn]] static void refuse_blank();

  /// Returns a number above the `epoch` of every storage so far, and above that of no later one.
  static uint64_t start_epoch();
  uint64_t epoch() const { return epoch_; }

  /// Counts writes, so that autograd can tell that a value it saved is gone.
  uint64_t version() const { return version_.load(std::memory_order_relaxed); }
  void note_write() { version_.fetch_add(1, std::memory_order_relaxed); }

 private:
  static constexpr int64_t kBorrowed = -1;

  static std::atomic<uint64_t> epochs_;

  Backend& backend_;
  void* buffer_;
  int64_t bytes_;
  std::shared_ptr<void> owner_;
  std::atomic<uint64_t> version_ = 0;
  uint64_t epoch_ = epochs_.load(std::memory_order_relaxed);
  bool writable_ = true;
  bool blank_ = false;
};

/// Where each element lies in a storage, counted in elements.
struct Layout {
  Shape shape;
  Shape strides;
  int64_t offset = 0;

  bool is_contiguous() const;
  /// The lowest offset of an element, and one past the highest.
  std::pair<int64_t, int64_t> span() const;
  /// False only if no two positions share an element.
  bool may_repeat_elements() const;
};

/// A strided view of a storage: a tensor without autograd.
struct Array : Layout {
  std::shared_ptr<Storage> storage;
  DType dtype = DType::float32;

  Array(const Shape& shape, std::shared_ptr<Storage> storage, DType dtype);
  /// Fresh, contiguous and unset.
  Array(Backend& backend, const Shape& shape, DType dtype);
  /// Other elements of the storage of `base`.
  Array(const Array& base, const Layout& layout)
      : Layout(layout), storage(base.storage), dtype(base.dtype) {}

  Backend& backend() const { return storage->backend(); }
  Address address() const {
    if (storage->blank()) Storage::refuse_blank();
    return {storage->buffer(), offset * size_of(dtype)};
  }
};

bool may_share_memory(const Array& a, const Array& b);
/// Whether writing `a` element by element could change an element of `b` before it is read.
bool writing_disturbs(const Array& a, const Array& b);

}  // namespace naught
