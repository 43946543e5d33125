#include <hwy/cache_control.h>

#include <cmath>
#include <cstring>

#include "base/element.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/movement.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/each-inl.h"

HWY_BEFORE_NAMESPACE();
namespace naught::cpu::HWY_NAMESPACE {

constexpr int64_t kLine = 64;
constexpr int64_t kShortRow = 8;

template <class T>
HWY_INLINE void copy_patch(T* to, int64_t to_row, int64_t to_stride, const T* from,
                           int64_t from_row, int64_t from_stride, const Patch& patch) {
  const int64_t length = patch.length;
  for (int64_t row = 0; row < patch.rows; ++row, to += to_row, from += from_row) {
    if (length < kShortRow) {
#pragma GCC unroll 8
      for (int64_t i = 0; i < kShortRow; ++i) {
        if (i == length) break;
        to[i * to_stride] = from[i * from_stride];
      }
    } else if (to_stride == 1 && from_stride == 1) {
      std::memcpy(to, from, length * sizeof(T));
    } else {
#pragma GCC unroll 4
      for (int64_t i = 0; i < length; ++i) to[i * to_stride] = from[i * from_stride];
    }
  }
}

template <class T>
HWY_INLINE void repeat_each_row(T* to, const T* from, const Patch& patch) {
  constexpr int64_t kStep = kLine / sizeof(T);
  const auto [rows, length, row_stride, stride] = patch;
  for (int64_t row = 0; row < rows; ++row, to += length) {
    const T value = from[row * row_stride];
    for (int64_t i = 0; i < length; i += kStep) {
#pragma omp simd
      for (int64_t j = 0; j < kStep; ++j) to[i + j] = value;
    }
  }
}

/// Packs short rows that lie close together, several with each load and shuffle. Returns how many
/// it did: not the last few, whose load would reach past the patch.
template <class T>
HWY_INLINE int64_t shuffle_rows(T* to, const T* from, const Patch& patch) {
  if constexpr (sizeof(T) == 4 || sizeof(T) == 8) {
    const hn::ScalableTag<T> d;
    constexpr auto kLanes = static_cast<int64_t>(hn::MaxLanes(d));
    const auto [rows, length, row_stride, stride] = patch;
    const int64_t reach = (length - 1) * stride + 1;
    if (rows < 2 * kLanes || stride < 0 || row_stride <= 0 || 2 * length > kLanes ||
        reach + row_stride > kLanes) {
      return 0;
    }
    const int64_t together = std::min(kLanes / length, (kLanes - reach) / row_stride + 1);
    std::array<std::make_signed_t<T>, kLanes> offsets{};
    for (int64_t row = 0; row < together; ++row) {
      for (int64_t i = 0; i < length; ++i) {
        offsets[row * length + i] = row * row_stride + i * stride;
      }
    }
    const auto order = hn::SetTableIndices(d, offsets.data());
    const int64_t end = (rows - 1) * row_stride + reach;
    int64_t row = 0;
    for (; row + together <= rows && row * row_stride + kLanes <= end; row += together) {
      hn::StoreU(hn::TableLookupLanes(hn::LoadU(d, from + row * row_stride), order), d,
                 to + row * length);
    }
    return row;
  }
  return 0;
}

void pack_patch(void* scratch, const void* operand, Patch patch, int64_t element_size) {
  // One row with gaps is also many rows of one element.
  if (patch.rows == 1 && patch.stride > 1 && patch.stride < kShortRow) {
    patch = {patch.length, 1, patch.stride, 1};
  }
  visit_size(element_size, [&]<class T>() HWY_ATTR {
    auto* to = static_cast<T*>(scratch);
    const auto* from = static_cast<const T*>(operand);
    const int64_t shuffled = shuffle_rows(to, from, patch);
    to += shuffled * patch.length;
    from += shuffled * patch.row_stride;
    patch.rows -= shuffled;
    if (patch.length == 1) {
      return copy_patch(to, 0, 1, from, 0, patch.row_stride, {1, patch.rows, 0, 0});
    }
    if (patch.stride == 0) return repeat_each_row(to, from, patch);
    if (patch.row_stride == 1 && patch.rows >= kShortRow) {
      // Transposed: read along memory, and scatter into scratch, which is in the cache.
      return copy_patch(to, 1, patch.length, from, patch.stride, 1,
                        {patch.length, patch.rows, 0, 0});
    }
    if (patch.row_stride != 0) {
      return copy_patch(to, patch.length, 1, from, patch.row_stride, patch.stride, patch);
    }
    // The rows are all the same: fetch one, and keep doubling it.
    copy_patch(to, 0, 1, from, 0, patch.stride, {1, patch.length, 0, 0});
    const int64_t total = patch.rows * patch.length;
    for (int64_t done = patch.length; done < total; done *= 2) {
      std::memcpy(to + done, to, std::min(done, total - done) * sizeof(T));
    }
  });
}

void unpack_patch(void* operand, const void* scratch, const Patch& patch, int64_t element_size) {
  visit_size(element_size, [&]<class T>() HWY_ATTR {
    copy_patch(static_cast<T*>(operand), patch.row_stride, patch.stride,
               static_cast<const T*>(scratch), patch.length, 1, patch);
  });
}

void stream_bytes(void* destination, const void* source, int64_t bytes) {
  const hn::ScalableTag<uint32_t> d;
  auto* to = static_cast<std::byte*>(destination);
  const auto* from = static_cast<const std::byte*>(source);
  const int64_t head = std::min(-reinterpret_cast<intptr_t>(to) & (kLine - 1), bytes);
  const int64_t tail = (bytes - head) % kLine;
  if (head > 0) std::memcpy(to, from, head);
  for (int64_t i = head; i < bytes - tail; i += sizeof(uint32_t) * hn::Lanes(d)) {
    hn::Stream(hn::LoadU(d, reinterpret_cast<const uint32_t*>(from + i)), d,
               reinterpret_cast<uint32_t*>(to + i));
  }
  if (tail > 0) std::memcpy(to + bytes - tail, from + bytes - tail, tail);
}

uint64_t this_target() { return HWY_TARGET; }

}  // namespace naught::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace naught::cpu {

HWY_EXPORT(pack_patch);
HWY_EXPORT(unpack_patch);
HWY_EXPORT(stream_bytes);
HWY_EXPORT(this_target);

void pack(void* scratch, const void* operand, const Patch& patch, int64_t element_size) {
  HWY_DYNAMIC_DISPATCH(pack_patch)(scratch, operand, patch, element_size);
}
void unpack(void* operand, const void* scratch, const Patch& patch, int64_t element_size) {
  HWY_DYNAMIC_DISPATCH(unpack_patch)(operand, scratch, patch, element_size);
}
void stream(void* to, const void* from, int64_t bytes) {
  HWY_DYNAMIC_DISPATCH(stream_bytes)(to, from, bytes);
}
void finish_streaming() { hwy::FlushStream(); }
uint64_t simd_target_id() { return HWY_DYNAMIC_DISPATCH(this_target)(); }

}  // namespace naught::cpu
#endif
