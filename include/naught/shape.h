#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <vector>

namespace naught {

inline constexpr int kMaxRank = 11;

/// Sizes, strides or axes: at most kMaxRank integers, held inline.
class Shape {
 public:
  Shape() = default;
  Shape(std::initializer_list<int64_t> sizes) : Shape(std::span(sizes.begin(), sizes.size())) {}
  explicit Shape(std::span<const int64_t> sizes) {
    for (const int64_t size : sizes) push_back(size);
  }
  static Shape filled(int rank, int64_t size) {
    Shape shape;
    for (int axis = 0; axis < rank; ++axis) shape.push_back(size);
    return shape;
  }

  int rank() const { return static_cast<int>(rank_); }
  int64_t& operator[](int64_t axis) { return sizes_[axis]; }
  int64_t operator[](int64_t axis) const { return sizes_[axis]; }
  int64_t back() const { return sizes_[rank_ - 1]; }
  int64_t* begin() { return sizes_.data(); }
  int64_t* end() { return begin() + rank_; }
  const int64_t* begin() const { return sizes_.data(); }
  const int64_t* end() const { return begin() + rank_; }

  void push_back(int64_t size) {
    if (rank_ == kMaxRank) refuse_another_axis();
    sizes_[rank_++] = size;
  }
  void insert(int axis, int64_t size) {
    push_back(size);
    std::rotate(begin() + axis, end() - 1, end());
  }
  void erase(int axis) {
    std::copy(begin() + axis + 1, end(), begin() + axis);
    --rank_;
  }

  /// The axes in [first, last).
  Shape slice(int first, int last) const { return Shape(std::span(begin() + first, last - first)); }

  int64_t product() const {
    int64_t count = 1;
    for (const int64_t size : *this) count *= size;
    return count;
  }

  friend Shape operator+(Shape front, const Shape& back) {
    for (const int64_t size : back) front.push_back(size);
    return front;
  }
  friend bool operator==(const Shape& a, const Shape& b) {
    if (a.rank_ != b.rank_) return false;
    for (int axis = 0; axis < a.rank(); ++axis) {  // Quicker than memcmp for so few.
      if (a[axis] != b[axis]) return false;
    }
    return true;
  }

 private:
  [[noreturn]] static void refuse_another_axis();

  int64_t rank_ = 0;
  std::array<int64_t, kMaxRank> sizes_;  // Unset past the rank: clearing it shows in small calls.
};

/// One axis or several; negative ones count from the end. Reductions take none to mean all.
struct Axes : Shape {
  using Shape::Shape;
  Axes() = default;
  Axes(int64_t axis) : Shape{axis} {}
  Axes(const Shape& axes) : Shape(axes) {}
};

/// A number of equal pieces, or the size of each; one size may be -1.
struct Sections {
  Sections(int64_t count) : count(count) {}
  Sections(std::vector<int64_t> sizes) : sizes(std::move(sizes)) {}
  Sections(std::initializer_list<int64_t> sizes) : sizes(sizes) {}

  std::optional<int64_t> count;
  std::vector<int64_t> sizes;
};

}  // namespace naught
