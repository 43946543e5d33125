#pragma once

#include <array>
#include <span>

#include "naught/scalar.h"
#include "naught/shape.h"

namespace naught {

/// Consecutive positions along one axis of a patchwork, and where along the source they come from.
struct Run {
  enum Kind : uint8_t {
    kFirst,  ///< One or two such runs together take each position of the source once
    kAgain,
    kFill,  ///< A constant, not the source
  };

  Kind kind;
  int64_t count;
  int64_t start = 0;
  int64_t step = 1;  ///< 1, -1 or 0
};

/// The runs that make up each axis of a patchwork, none of them empty.
class Pattern {
 public:
  static constexpr size_t kMaxRuns = 3;

  void add_axis(std::initializer_list<Run> runs) { add_axis(std::span(runs.begin(), runs.size())); }
  void add_axis(std::span<const Run> runs) {
    const int axis = shape_.rank();
    shape_.push_back(0);
    for (const Run& run : runs) {
      if (run.count > 0) runs_[axis][counts_[axis]++] = run;
      shape_[axis] += run.count;
    }
  }

  const Shape& shape() const { return shape_; }
  std::span<const Run> runs(int axis) const { return {runs_[axis].data(), counts_[axis]}; }

 private:
  Shape shape_;
  std::array<uint8_t, kMaxRank> counts_{};
  std::array<std::array<Run, kMaxRuns>, kMaxRank> runs_;
};

namespace routine {

/// The source -> the patchwork
struct Patchwork {
  const Pattern& pattern;
  const Scalar& fill_value;
};

}  // namespace routine
}  // namespace naught
