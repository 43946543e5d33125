#include "core/window.h"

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

}  // namespace

Window::Window(const Layout& whole_layout, const Layout& part_layout)
    : whole(whole_layout), part(part_layout) {
  const int64_t start = whole.span().first;
  whole.offset -= start;
  part.offset -= start;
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

Tensor embed(const Tensor& part, const Window& window) {
  Tensor whole = laid_out(0, part, window);
  // Along an expanded axis many gradients meet in one element.
  Layout distinct = window.part;
  for (int axis = 0; axis < distinct.shape.rank(); ++axis) {
    if (distinct.strides[axis] == 0) {
      distinct.shape[axis] = std::min<int64_t>(distinct.shape[axis], 1);
    }
  }
  {
    const NoGrad no_grad;
    map_into(seen_as(whole, distinct), kIdentity, {sum_to(part, distinct.shape)});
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
