#include "core/patchwork.h"

#include "core/map.h"
#include "core/routine.h"
#include "core/window.h"

namespace naught {
namespace {

/// One run of each axis, in the patchwork and in its source.
struct Patch {
  Layout pieced;
  Layout source;
  Run::Kind kind = Run::kFirst;
};

/// A constant patch spans the whole of the axes after the one that makes it so.
template <class Visit>
void for_each_patch(const Pattern& pattern, const Patch& outer, int axis, const Visit& visit) {
  if (axis == pattern.shape().rank() || outer.kind == Run::kFill) return visit(outer);
  Patch patch = outer;
  for (const auto& [kind, count, start, step] : pattern.runs(axis)) {
    patch.kind = std::max(outer.kind, kind);
    patch.pieced.shape[axis] = patch.source.shape[axis] = count;
    patch.source.offset = outer.source.offset + start * outer.source.strides[axis];
    patch.source.strides[axis] = step * outer.source.strides[axis];
    for_each_patch(pattern, patch, axis + 1, visit);
    patch.pieced.offset += count * outer.pieced.strides[axis];
  }
}

/// Not recorded. The runs need not take all of x.
Tensor pieced_from(const Tensor& x, const Pattern& pattern, const Scalar& fill_value) {
  const Array& from = array_of(x);
  if (from.is_contiguous()) {
    auto fast =
        try_routine(routine::Patchwork{pattern, fill_value}, {{pattern.shape(), from.dtype}}, {x});
    if (fast) return fast->front();
  }
  Tensor pieced = make_tensor(from.backend(), pattern.shape(), from.dtype);
  const Array& to = array_of(pieced);
  for_each_patch(pattern, {to, from}, 0, [&](const Patch& patch) {
    const Tensor target = make_tensor(to, patch.pieced);
    if (patch.kind == Run::kFill) return fill(target, fill_value);
    map_into(target, kIdentity, {make_tensor(from, patch.source)});
  });
  return pieced;
}

/// The pattern that takes the first copy of each element back out of a patchwork.
Pattern inverse_of(const Pattern& pattern) {
  Pattern inverse;
  for (int axis = 0; axis < pattern.shape().rank(); ++axis) {
    SmallVector<Run, Pattern::kMaxRuns> runs;
    int64_t at = 0;
    for (const auto& [kind, count, start, step] : pattern.runs(axis)) {
      if (kind == Run::kFirst) {
        runs.emplace_back(Run{kind, count, step > 0 ? at : at + count - 1, step});
      }
      if (kind == Run::kFirst && start == 0) std::rotate(runs.begin(), runs.end() - 1, runs.end());
      at += count;
    }
    inverse.add_axis(runs);
  }
  return inverse;
}

/// The gradient of `patchwork`: each element is the sum of its copies.
Tensor unpicked(const Tensor& pieced, const Pattern& pattern) {
  Tensor source = pieced_from(pieced, inverse_of(pattern), 0);
  const Array& from = array_of(pieced);
  const Array& to = array_of(source);
  for_each_patch(pattern, {from, to}, 0, [&](const Patch& patch) {
    if (patch.kind != Run::kAgain) return;
    const Tensor target = make_tensor(to, without_expansion(patch.source));
    map_into(target, kSum, {target, sum_to(make_tensor(from, patch.pieced), target.shape())});
  });
  record(source, {pieced},
         [pattern](Backward& step) { step.give(0, patchwork(step.grad(), pattern)); });
  return source;
}

}  // namespace

Tensor patchwork(const Tensor& x, const Pattern& pattern, const Scalar& fill_value) {
  Tensor pieced = pieced_from(x, pattern, fill_value);
  if (is_recording({x})) {
    record(pieced, {x},
           [pattern](Backward& step) { step.give(0, unpicked(step.grad(), pattern)); });
  }
  return pieced;
}

}  // namespace naught
