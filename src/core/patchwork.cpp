#include "core/patchwork.h"

#include "core/map.h"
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

/// The gradient of `patchwork`: each element is the sum of its copies.
Tensor unpicked(const Tensor& pieced, const Pattern& pattern, const Shape& shape) {
  const Array& from = array_of(pieced);
  Tensor source = make_tensor(from.backend(), shape, from.dtype);
  const Array& to = array_of(source);
  for (const Run::Kind kind : {Run::kFirst, Run::kAgain}) {
    for_each_patch(pattern, {from, to}, 0, [&](const Patch& patch) {
      if (patch.kind != kind) return;
      const Tensor target = make_tensor(to, without_expansion(patch.source));
      const Tensor terms = sum_to(make_tensor(from, patch.pieced), target.shape());
      if (kind == Run::kFirst) return map_into(target, kIdentity, {terms});
      map_into(target, kSum, {target, terms});
    });
  }
  record(source, {pieced},
         [pattern](Backward& step) { step.give(0, patchwork(step.grad(), pattern)); });
  return source;
}

}  // namespace

Tensor patchwork(const Tensor& x, const Pattern& pattern, const Scalar& fill_value) {
  const Array& from = array_of(x);
  Tensor pieced = make_tensor(from.backend(), pattern.shape(), from.dtype);
  const Array& to = array_of(pieced);
  for_each_patch(pattern, {to, from}, 0, [&](const Patch& patch) {
    const Tensor target = make_tensor(to, patch.pieced);
    if (patch.kind == Run::kFill) return fill(target, fill_value);
    map_into(target, kIdentity, {make_tensor(from, patch.source)});
  });
  if (is_recording({x})) {
    record(pieced, {x}, [pattern, shape = x.shape()](Backward& step) {
      step.give(0, unpicked(step.grad(), pattern, shape));
    });
  }
  return pieced;
}

}  // namespace naught
