#include "core/window.h"

#include <numeric>

#include "base/element.h"
#include "core/leaf.h"
#include "core/map.h"

namespace naught {
namespace {

Tensor seen_as(const Tensor& memory, const Layout& layout) {
  return make_tensor(array_of(memory), layout);
}

/// Fresh memory for the whole, holding `content`.
Tensor laid_out(const Operand& content, const Tensor& like, const Window& window) {
  const Array& form = array_of(like);
  Tensor whole = seen_as(make_tensor(form.backend(), Shape{window.whole.span().second}, form.dtype),
                         window.whole);
  const NoGrad no_grad;
  map_into(whole, kIdentity, {content});
  return whole;
}

/// An axis whose steps land among the elements that the finer axes reach, and how many of its
/// steps lead clear of them.
std::optional<std::pair<int64_t, int64_t>> find_overlap(const Layout& layout) {
  Shape axes = layout.shape;
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::sort(axes, {}, [&](int64_t axis) {
    return std::pair(std::abs(layout.strides[axis]), -layout.shape[axis]);
  });
  int64_t reach = 0;
  for (const int64_t axis : axes) {
    if (layout.shape[axis] <= 1) continue;
    const int64_t stride = std::abs(layout.strides[axis]);
    if (stride <= reach) return std::pair(axis, reach / stride + 1);
    reach += (layout.shape[axis] - 1) * stride;
  }
  return std::nullopt;
}

/// Every `period`-th position along `axis`, from `first`.
Tensor interleaved(const Tensor& x, int64_t axis, int64_t first, int64_t period) {
  Layout layout = array_of(x);
  layout.offset += first * layout.strides[axis];
  layout.shape[axis] = ceil_div(layout.shape[axis] - first, period);
  layout.strides[axis] *= period;
  return seen_as(x, layout);
}

/// target += terms, in as many passes as it takes for none to meet an element twice.
void add_overlapping(const Tensor& target, const Tensor& terms) {
  const auto overlap = find_overlap(array_of(target));
  if (!overlap) return map_into(target, kSum, {target, terms});
  const auto [axis, period] = *overlap;
  for (int64_t first = 0; first < std::min(period, target.shape()[axis]); ++first) {
    add_overlapping(interleaved(target, axis, first, period),
                    interleaved(terms, axis, first, period));
  }
}

}  // namespace

Window::Window(const Layout& whole_layout, const Layout& part_layout)
    : whole(whole_layout), part(part_layout) {
  const int64_t start = whole.span().first;
  whole.offset -= start;
  part.offset -= start;
}

Layout without_expansion(Layout layout) {
  for (int axis = 0; axis < layout.shape.rank(); ++axis) {
    if (layout.strides[axis] == 0) layout.shape[axis] = std::min<int64_t>(layout.shape[axis], 1);
  }
  return layout;
}

Tensor read_window(const Tensor& whole, const Window& window) {
  const Tensor source =
      whole.strides() == window.whole.strides ? whole : laid_out(whole, whole, window);
  Layout layout = window.part;
  layout.offset += array_of(source).offset - window.whole.offset;
  Tensor part = seen_as(source, layout);
  record(part, {whole}, [window](Backward& step) { step.give(0, embed(step.grad(), window)); });
  return part;
}

Tensor embed(const Tensor& part, const Window& window, Tensor total) {
  // Along an expanded axis many gradients meet in one element.
  const Layout distinct = without_expansion(window.part);
  const bool overlaps = distinct.may_repeat_elements();
  if (const DType wide = computed_as(part.dtype()); overlaps && wide != part.dtype()) {
    return convert(
        embed(convert(part, wide), window, total.defined() ? convert(total, wide) : total),
        part.dtype());
  }
  const bool adds = overlaps || total.defined();
  Tensor whole = total.defined() ? exclusive(std::move(total)) : laid_out(0, part, window);
  {
    const NoGrad no_grad;
    const Tensor terms = sum_to(part, distinct.shape);
    if (adds) {
      add_overlapping(seen_as(whole, distinct), terms);
    } else {
      map_into(seen_as(whole, distinct), kIdentity, {terms});
    }
  }
  record(whole, {part},
         [window](Backward& step) { step.give(0, read_window(step.grad(), window)); });
  return whole;
}

Tensor blank(const Tensor& whole, const Window& window) {
  Tensor blanked = laid_out(whole, whole, window);
  fill(seen_as(blanked, window.part), 0);
  record(blanked, {whole}, [window](Backward& step) { step.give(0, blank(step.grad(), window)); });
  return blanked;
}

}  // namespace naught
