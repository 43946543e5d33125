#include "device/array.h"

#include <cstdlib>
#include <numeric>
#include <string_view>

#include "base/fail.h"
#include "base/shapes.h"
#include "device/backend.h"

namespace naught {
namespace {

/// NAUGHT_POISON=1 fills fresh memory with NaN bytes, so that an unwritten output shows.
const bool kPoison = [] {
  const char* setting = std::getenv("NAUGHT_POISON");
  return setting != nullptr && std::string_view(setting) == "1";
}();

}  // namespace

std::atomic<uint64_t> Storage::epochs_ = 0;

Storage::Storage(Backend& backend, int64_t bytes)
    : backend_(backend), buffer_(nullptr), bytes_(bytes), blank_(Rehearsal::active()) {
  if (bytes == 0 || blank_) return;
  buffer_ = backend.allocate(bytes);
  if (kPoison) backend.fill_bytes(buffer_, 0xff, bytes);
}

Storage::Storage(Backend& backend, void* buffer, std::shared_ptr<void> owner, bool writable)
    : backend_(backend),
      buffer_(buffer),
      bytes_(kBorrowed),
      owner_(std::move(owner)),
      writable_(writable) {}

Storage::~Storage() {
  if (bytes_ > 0 && !blank_) backend_.release(buffer_, bytes_);
}

void Storage::refuse_blank() {
  fail<ValueError>(
      "the tensor is a variable of a static graph and has no data; fetch it with Executor.run");
}

uint64_t Storage::start_epoch() { return ++epochs_; }

bool Layout::is_contiguous() const {
  int64_t expected = 1;
  bool in_order = true;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    in_order &= shape[axis] == 1 || strides[axis] == expected;
    expected *= shape[axis];
  }
  return in_order || expected == 0;
}

std::pair<int64_t, int64_t> Layout::span() const {
  if (shape.product() == 0) return {offset, offset};
  int64_t low = offset;
  int64_t high = offset + 1;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    (strides[axis] < 0 ? low : high) += (shape[axis] - 1) * strides[axis];
  }
  return {low, high};
}

bool Layout::may_repeat_elements() const {
  if (is_contiguous()) return false;
  Shape axes = shape;
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::sort(axes, {}, [&](int64_t axis) { return std::abs(strides[axis]); });
  int64_t reach = 0;
  for (const int64_t axis : axes) {
    if (shape[axis] > 1 && std::abs(strides[axis]) <= reach) return true;
    reach += (shape[axis] - 1) * std::abs(strides[axis]);
  }
  return false;
}

Array::Array(Backend& backend, const Shape& shape, DType dtype)
    : Array(shape, std::make_shared<Storage>(backend, checked_count(shape) * size_of(dtype)),
            dtype) {}

Array::Array(const Shape& shape, std::shared_ptr<Storage> storage, DType dtype)
    : Layout{shape, contiguous_strides(shape)}, storage(std::move(storage)), dtype(dtype) {}

bool may_share_memory(const Array& a, const Array& b) {
  // Borrowed memory may be seen through several storages, so compare addresses.
  if (a.storage != b.storage && !a.storage->borrowed() && !b.storage->borrowed()) return false;
  const auto bytes = [](const Array& array) {
    const auto [low, high] = array.span();
    const auto start = reinterpret_cast<intptr_t>(array.storage->buffer());
    return std::pair(start + low * size_of(array.dtype), start + high * size_of(array.dtype));
  };
  return bytes(a).first < bytes(b).second && bytes(b).first < bytes(a).second;
}

bool writing_disturbs(const Array& a, const Array& b) {
  if (!may_share_memory(a, b) || Rehearsal::active()) return false;
  const bool same = a.address().as() == b.address().as() && a.dtype == b.dtype &&
                    a.shape == b.shape && a.strides == b.strides;
  return !same;
}

}  // namespace naught
