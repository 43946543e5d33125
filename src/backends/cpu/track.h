#pragma once

#include "backends/cpu/simd/loops.h"
#include "device/plan.h"

namespace naught::cpu {

/// One operand's own way through a plan, with every axis merged that it alone allows.
class Track {
 public:
  Track(const Plan& plan, int operand, int64_t element_size);

  /// Whether every position is the same element.
  bool is_constant() const { return rank_ == 1 && strides_[0] == 0; }
  bool repeats_one_row() const { return rank_ == 2 && strides_[0] == 0; }
  int64_t stride() const { return strides_[rank_ - 1]; }
  /// The element at `position`, and the elements from there to the end of its row.
  std::pair<std::byte*, int64_t> locate(int64_t position) const;

  /// Calls `visit(address, patch, done)` on patches that cover `count` positions from `start`.
  template <class Visit>
  void for_each_patch(int64_t start, int64_t count, const Visit& visit) const;

  /// Whether the last two axes are so short that a patch costs more to find than to move.
  bool has_tiny_patches() const {
    return rank_ > 2 && extents_[rank_ - 1] * extents_[rank_ - 2] <= kSlab / 2;
  }
  /// For such a track, calls `visit(element, done)` at each of `count` positions from `start`.
  template <class T, class Visit>
  void for_each_element(int64_t start, int64_t count, const Visit& visit) const;

 private:
  static constexpr int64_t kSlab = 64;

  std::byte* base_;
  int64_t element_size_;
  int rank_ = 0;
  std::array<int64_t, kMaxRank> extents_;
  std::array<int64_t, kMaxRank> strides_;
};

inline Track::Track(const Plan& plan, int operand, int64_t element_size)
    : base_(plan.operands[operand].address.as()), element_size_(element_size) {
  for (int axis = 0; axis < plan.rank; ++axis) {
    const int64_t stride = plan.operands[operand].strides[axis];
    if (rank_ > 0 && strides_[rank_ - 1] == stride * plan.extents[axis]) {
      extents_[rank_ - 1] *= plan.extents[axis];
    } else {
      extents_[rank_++] = plan.extents[axis];
    }
    strides_[rank_ - 1] = stride;
  }
}

inline std::pair<std::byte*, int64_t> Track::locate(int64_t position) const {
  if (rank_ == 1) return {base_ + position * strides_[0] * element_size_, extents_[0] - position};
  const int64_t left = extents_[rank_ - 1] - position % extents_[rank_ - 1];
  int64_t offset = 0;
  for (int axis = rank_ - 1; axis > 0; --axis) {
    offset += position % extents_[axis] * strides_[axis];
    position /= extents_[axis];
  }
  return {base_ + (offset + position * strides_[0]) * element_size_, left};
}

template <class Visit>
void Track::for_each_patch(int64_t start, int64_t count, const Visit& visit) const {
  for (int64_t done = 0; done < count;) {
    const auto [address, left] = locate(start + done);
    Patch patch{1, std::min(left, count - done), 1, stride()};
    if (rank_ > 1 && patch.length == extents_[rank_ - 1]) {
      const int64_t rows = extents_[rank_ - 2];
      patch.rows = std::min((count - done) / left, rows - (start + done) / left % rows);
      patch.row_stride = strides_[rank_ - 2];
    }
    visit(address, patch, done * element_size_);
    done += patch.rows * patch.length;
  }
}

// The last axes make a slab, whose offsets are listed once.
template <class T, class Visit>
void Track::for_each_element(int64_t start, int64_t count, const Visit& visit) const {
  std::array<int64_t, kSlab> offsets;
  offsets[0] = 0;
  int64_t slab = 1;
  int axis = rank_ - 1;
  for (; axis > 0 && slab * extents_[axis] <= kSlab; slab *= extents_[axis--]) {
    for (int64_t i = slab; i < slab * extents_[axis]; ++i) {
      offsets[i] = offsets[i - slab] + strides_[axis];
    }
  }
  const int64_t step = strides_[axis];
  for (int64_t done = 0, i = start % slab; done < count;) {
    T* first = reinterpret_cast<T*>(locate(start + done - i).first);
    int64_t slabs = extents_[axis] - (start + done) / slab % extents_[axis];
    for (; slabs > 0 && done < count; --slabs, first += step, i = 0) {
      const int64_t end = std::min(slab, i + count - done);
#pragma GCC unroll 4
      for (; i < end; ++i) visit(first[offsets[i]], done++);
    }
  }
}

}  // namespace naught::cpu
