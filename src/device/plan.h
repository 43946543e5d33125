#pragma once

#include <span>
#include <typeinfo>

#include "base/call.h"
#include "base/rehearsal.h"
#include "base/shapes.h"
#include "device/array.h"
#include "naught/scalar.h"

// What a backend is asked to do. Every plan needs a NonEmpty, and only `apply` makes one, so no
// backend ever sees a size of 0.

namespace naught {

class NonEmpty {
  NonEmpty() = default;
  template <class EmptyRule, class Launch>
  friend void apply(int64_t outputs, int64_t work, const EmptyRule& rule, const Launch& launch);
};

/// The one place that tests for emptiness. `outputs` counts the elements to write and `work` the
/// steps that make them. With no outputs nothing runs; with outputs but no work, `rule` answers.
template <class EmptyRule, class Launch>
void apply(int64_t outputs, int64_t work, const EmptyRule& rule, const Launch& launch) {
  constexpr int64_t kLongWork = 1 << 16;
  if (outputs == 0) return;
  if (work == 0) return rule();
  if (Rehearsal::active()) return;
  const LongCall call(work >= kLongWork);
  launch(NonEmpty());
}

/// The empty rule of a primitive that does one step for each output.
inline constexpr auto kCannotHappen = [] {};

inline constexpr int kMaxOperands = 24;

/// An array, or a number in host memory that stands for every element.
struct PlanSource {
  const Array* array;
  void* number;
};

/// A walk over several operands at once, with broadcasting resolved, axes of size 1 dropped, and
/// neighbouring axes merged wherever every operand allows. Its rank is at least 1.
struct Plan {
  struct Operand {
    Address address;
    std::array<int64_t, kMaxRank> strides;  ///< In elements
  };

  /// `order` lists the axes of `shape` from outermost to innermost; by default as they stand.
  Plan(NonEmpty, const Shape& shape, std::span<const PlanSource> sources,
       const Shape* order = nullptr);

  /// Where `operand` is at a row-major position of the walk, in elements.
  int64_t offset_at(int operand, int64_t position) const;

  int rank = 0;
  int operand_count;
  int64_t count = 1;
  std::array<int64_t, kMaxRank> extents;
  union {  // Leaves the unused ones unset.
    std::array<Operand, kMaxOperands> operands;
  };
};

/// Three extents, of which a primitive works along the middle one.
struct Lanes {
  int64_t outer = 1;
  int64_t length = 1;
  int64_t inner = 1;
};

enum class Reducer : uint8_t { sum, prod, max, min };
Scalar identity_of(Reducer reducer, DType dtype);

/// Folds a program's output along `lanes.length`. The walk over the program's inputs runs through
/// the lanes in row-major order, and the result is a contiguous [outer, inner].
struct ReducePlan {
  ReducePlan(NonEmpty, const Shape& shape, AxisSet axes, std::span<const PlanSource> sources,
             const Array& result, Reducer reducer, int64_t divisor);

  Lanes lanes;
  Plan inputs;
  Address result;
  Reducer reducer;
  /// Divides each floating result before it is rounded.
  int64_t divisor;
};

/// The recurrence h[i] = factors[i] * h[i - 1] + terms[i] over contiguous arrays. Without factors
/// it is a running sum; without terms a running product. Transposed, it runs from the end as
/// h[i] = factors[i + 1] * h[i + 1] + terms[i], which is its own gradient.
struct ScanPlan {
  NonEmpty proof;
  Lanes lanes;
  DType dtype;  ///< One that arithmetic is done in
  Address result;
  std::optional<Address> factors;
  std::optional<Address> terms;
  bool transposed;
};

/// Writes the positions that sort each contiguous row, keeping the order of equal keys and taking
/// NaN as largest.
struct SortPlan {
  NonEmpty proof;
  int64_t rows;
  int64_t length;
  DType dtype;  ///< A real one that arithmetic is done in
  Address keys;
  Address positions;
  bool descending;
};

/// A contiguous mask that has been counted.
struct Selection {
  int64_t count = 0;
  /// Where each stretch of the mask starts in the packed order; only its backend reads it.
  std::shared_ptr<Storage> starts{};
};

/// Moves elements between a contiguous array as long as a mask and the packed ones it selects.
/// Spreading writes zeros at the other places.
struct CompactPlan {
  NonEmpty proof;
  int64_t length;
  int64_t element_size;
  Address mask;
  const Selection& selection;
  Address full;
  Address packed;
  bool spreads;
};

/// Operand 0 of the walk is dense. Operand 1 is reached through the remaining ones, which hold
/// int64 positions in range: each adds its value times its entry of `strides`.
struct IndexPlan {
  Plan walk;
  Shape strides;
  DType dtype;
  /// The offsets of operand 1 that can be reached, as a range.
  std::pair<int64_t, int64_t> span;
};

/// Row-major matrices of a floating or complex dtype. `batches` walks over the result, which is
/// contiguous, then the left and the right operand.
struct MatmulPlan {
  struct Matrix {
    bool transposed;
    int64_t leading;  ///< The stride between the rows as they are stored
  };

  Plan batches;
  DType dtype;
  int64_t rows;
  int64_t columns;
  int64_t depth;
  Matrix left;
  Matrix right;
  /// The product is added to what the result holds.
  bool accumulates;
};

/// Borrows a struct of settings from device/routines/.
struct Routine {
  template <class Settings>
  Routine(const Settings& settings) : type(typeid(Settings)), settings(&settings) {}

  const std::type_info& type;
  const void* settings;
};

/// The arrays are contiguous. An input that was left out is null.
struct RoutinePlan {
  NonEmpty proof;
  Routine routine;
  std::span<const Array* const> results;
  std::span<const Array* const> inputs;

  template <class Settings>
  const Settings& settings() const {
    return *static_cast<const Settings*>(routine.settings);
  }
};

}  // namespace naught
