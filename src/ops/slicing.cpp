#include "naught/ops/slicing.h"

#include "core/map.h"
#include "core/views.h"
#include "naught/indexing.h"
#include "ops/axes.h"

namespace naught {
namespace {

std::vector<Index> whole_axes(int count) {
  std::vector<Index> subscript(count);
  for (Index& entry : subscript) entry.emplace<Slice>();
  return subscript;
}

std::vector<Index> subscript_of(const Tensor& x, const Integers& axes, const Integers& starts,
                                const Integers& ends, const Integers& strides) {
  const size_t count = axes.size();
  if (starts.size() != count || ends.size() != count || strides.size() != count) {
    fail<ValueError>(
        "each of {} axes needs a range, but there are {} starts, {} ends and {} strides", count,
        starts.size(), ends.size(), strides.size());
  }
  listed_axes(Shape(std::span(axes)), x.ndim());
  std::vector<Index> subscript = whole_axes(x.ndim());
  for (size_t i = 0; i < count; ++i) {
    subscript[existing_axis(x, axes[i])] = Slice{starts[i], ends[i], strides[i]};
  }
  return subscript;
}

Tensor assigned(const Tensor& x, const std::vector<Index>& subscript, const Tensor& value) {
  Tensor result = copy(x, x.dtype());
  setitem(result, subscript, value);
  return result;
}

}  // namespace

Tensor slice(const Tensor& input, const Integers& axes, const Integers& starts,
             const Integers& ends) {
  const Call call;
  return strided_slice(input, axes, starts, ends, std::vector<int64_t>(axes.size(), 1));
}

Tensor strided_slice(const Tensor& x, const Integers& axes, const Integers& starts,
                     const Integers& ends, const Integers& strides) {
  const Call call;
  return getitem(x, subscript_of(x, axes, starts, ends, strides));
}

Tensor crop(const Tensor& x, std::optional<Shape> shape, std::optional<Shape> offsets) {
  const Call call;
  const Shape sizes = shape.value_or(x.shape());
  const Shape starts = offsets.value_or(Shape::filled(x.ndim(), 0));
  SmallVector<Cut, kMaxRank> cuts;
  bool fits = sizes.rank() == x.ndim() && starts.rank() == x.ndim();
  for (int axis = 0; fits && axis < x.ndim(); ++axis) {
    const int64_t room = starts[axis] < 0 ? -1 : x.shape()[axis] - starts[axis];
    const int64_t count = sizes[axis] == -1 ? room : sizes[axis];
    fits = count >= 0 && count <= room;
    cuts.emplace_back(Cut{Cut::kRange, starts[axis], count});
  }
  if (!fits) {
    fail<ValueError>("shape {} at offsets {} does not fit in shape {}", sizes, starts, x.shape());
  }
  return copy(sliced(x, cuts), x.dtype());
}

Tensor slice_scatter(const Tensor& x, const Tensor& value, const Integers& axes,
                     const Integers& starts, const Integers& ends, const Integers& strides) {
  const Call call;
  return assigned(x, subscript_of(x, axes, starts, ends, strides), value);
}

Tensor select_scatter(const Tensor& x, const Tensor& values, int64_t axis, int64_t index) {
  const Call call;
  const int along = existing_axis(x, axis);
  const Shape expected = reduced_shape(x.shape(), AxisSet().set(along), false);
  if (values.shape() != expected) {
    fail<ValueError>("values must have shape {}, not {}", expected, values.shape());
  }
  std::vector<Index> subscript = whole_axes(along);
  subscript.emplace_back(index);
  return assigned(x, subscript, values);
}

}  // namespace naught
