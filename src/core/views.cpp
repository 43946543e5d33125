#include "core/views.h"

#include <numeric>

#include "core/map.h"
#include "core/part.h"

namespace naught {
namespace {

Layout cut_layout(const Layout& whole, std::span<const Cut> cuts) {
  Layout part{{}, {}, whole.offset};
  int axis = 0;
  for (const auto& [kind, start, count, step] : cuts) {
    const int64_t stride = kind == Cut::kNewAxis ? 1 : whole.strides[axis++];
    part.offset += start * stride;
    if (kind == Cut::kPoint) continue;
    part.shape.push_back(count);
    part.strides.push_back(count > 1 ? stride * step : stride);
  }
  part.shape = part.shape + whole.shape.slice(axis, whole.shape.rank());
  part.strides = part.strides + whole.strides.slice(axis, whole.shape.rank());
  return part;
}

Layout narrow_layout(Layout layout, int axis, int64_t start, int64_t count) {
  layout.offset += start * layout.strides[axis];
  layout.shape[axis] = count;
  return layout;
}

}  // namespace

Tensor view_of(const Tensor& x, const Layout& layout) {
  Tensor view = make_tensor(array_of(x), layout);
  if (is_inexact(x.dtype()) && is_grad_enabled()) {
    TensorImpl& impl = impl_of(view);
    impl.base = base_of(impl_of(x)) ? x.impl()->base : x.impl();
    impl.generation = impl.base->generation;
    impl.writes = impl.base->writes;
  }
  return view;
}

Tensor reshaped(const Tensor& x, const Shape& shape) {
  const Array& array = array_of(x);
  const auto strides = reshaped_strides(array.shape, array.strides, shape);
  if (!strides) return reshaped(copy(x, array.dtype), shape);
  Tensor view = view_of(x, {shape, *strides, array.offset});
  record(view, {x},
         [old = array.shape](Backward& step) { step.give(0, reshaped(step.grad(), old)); });
  return view;
}

Tensor permuted(const Tensor& x, const Shape& order) {
  const Array& array = array_of(x);
  Layout layout = array;
  Shape inverse = order;
  for (int axis = 0; axis < order.rank(); ++axis) {
    layout.shape[axis] = array.shape[order[axis]];
    layout.strides[axis] = array.strides[order[axis]];
    inverse[order[axis]] = axis;
  }
  Tensor view = view_of(x, layout);
  record(view, {x}, [inverse](Backward& step) { step.give(0, permuted(step.grad(), inverse)); });
  return view;
}

Tensor swapped(const Tensor& x, int a, int b) {
  Shape order = x.shape();
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[a], order[b]);
  return permuted(x, order);
}

Tensor broadcast(const Tensor& x, const Shape& shape) {
  const Array& array = array_of(x);
  if (shape == array.shape) return x;
  Layout layout{shape, Shape::filled(shape.rank(), 0), array.offset};
  const int lead = shape.rank() - array.shape.rank();
  for (int axis = 0; axis < array.shape.rank(); ++axis) {
    if (array.shape[axis] == shape[lead + axis]) layout.strides[lead + axis] = array.strides[axis];
  }
  Tensor view = view_of(x, layout);
  record(view, {x},
         [old = array.shape](Backward& step) { step.give(0, sum_to(step.grad(), old)); });
  return view;
}

Tensor unsqueezed(const Tensor& x, int axis) {
  Shape shape = x.shape();
  shape.insert(axis, 1);
  return reshaped(x, shape);
}

Tensor sliced(const Tensor& x, std::span<const Cut> cuts) {
  return part_of(x, [&](const Layout& whole) { return cut_layout(whole, cuts); });
}

Tensor narrowed(const Tensor& x, int axis, int64_t start, int64_t count) {
  return part_of(x, [&](const Layout& whole) { return narrow_layout(whole, axis, start, count); });
}

std::vector<Tensor> pieces(const Tensor& x, int axis, const std::vector<int64_t>& sizes) {
  std::shared_ptr<Node> node;
  if (is_recording({x})) {
    const auto backward = [axis, sizes, shape = x.shape(), dtype = x.dtype(),
                           place = x.place()](Backward& step) {
      const Tensor zero = filled({}, 0, dtype, place);
      std::vector<Tensor> grads;
      Shape piece = shape;
      for (int i = 0; i < std::ssize(sizes); ++i) {
        piece[axis] = sizes[i];
        grads.push_back(step.grad(i).defined() ? step.grad(i) : broadcast(zero, piece));
      }
      step.give(0, joined(grads, axis));
    };
    node = make_node({x}, backward);
    node->output_count = static_cast<int>(sizes.size());
  }
  std::vector<Tensor> views;
  int64_t start = 0;
  for (int i = 0; i < std::ssize(sizes); start += sizes[i++]) {
    views.push_back(view_of(x, narrow_layout(array_of(x), axis, start, sizes[i])));
    impl_of(views.back()).history = {node, i};
  }
  return views;
}

Tensor joined(const std::vector<Tensor>& parts, int axis) {
  const Array& first = array_of(parts[0]);
  std::vector<int64_t> sizes;
  Shape shape = first.shape;
  shape[axis] = 0;
  for (const Tensor& part : parts) {
    shape[axis] += sizes.emplace_back(part.shape()[axis]);
    checked_count(shape);
  }
  Tensor whole = make_tensor(first.backend(), shape, first.dtype);
  const Tensor target = whole.detach();
  Array& slot = impl_of(target).array;
  for (const Tensor& part : parts) {
    check_same_device(first.backend(), array_of(part).backend());
    slot.shape[axis] = part.shape()[axis];
    check_broadcasts_to(part.shape(), slot.shape);
    launch_map(kIdentity.specialize({part}, first.dtype), {slot.shape, &first.backend()}, {part},
               {&target, 1});
    slot.offset += slot.shape[axis] * slot.strides[axis];
  }
  record(whole, std::vector<Operand>(parts.begin(), parts.end()), [axis, sizes](Backward& step) {
    std::vector<Tensor> grads = pieces(step.grad(), axis, sizes);
    for (size_t i = 0; i < grads.size(); ++i) step.give(i, std::move(grads[i]));
  });
  return whole;
}

}  // namespace naught
