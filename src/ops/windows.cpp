#include "ops/windows.h"

#include "base/fail.h"
#include "core/map.h"
#include "core/part.h"
#include "core/views.h"
#include "naught/ops/convolution.h"
#include "ops/padded.h"

namespace naught {
namespace {

/// From the layout of padded images.
Layout window_layout(Layout layout, int first_axis, const Sliding& sliding) {
  for (int i = sliding.rank - 1; i >= 0; --i) {
    const int axis = first_axis + i;
    const int64_t step = layout.strides[axis];
    layout.shape[axis] = sliding[i].output;
    layout.strides[axis] = step * (sliding[i].output > 1 ? sliding[i].stride : 1);
    layout.shape.insert(axis + 1, sliding[i].kernel);
    layout.strides.insert(axis + 1, step * (sliding[i].kernel > 1 ? sliding[i].dilation : 1));
  }
  checked_count(layout.shape);
  return layout;
}

/// unfold and fold give four paddings in another order than the rest.
Sliding patch_sliding(const Shape& input, const Integers& kernel_sizes, const Integers& strides,
                      Integers paddings, const Integers& dilations) {
  per_axis("paddings", paddings, paddings.size() == 4 ? 4 : 2, 0);
  if (paddings.size() == 4) std::swap(paddings[1], paddings[2]);
  return sliding_over(input, per_axis("kernel_sizes", kernel_sizes, 2, 1),
                      {strides, paddings, dilations});
}

}  // namespace

Tensor windows_of(const Tensor& x, int first_axis, const Sliding& sliding, const Scalar& fill) {
  const Shape none = Shape::filled(x.ndim(), 0);
  Shape before = none;
  Shape after = none;
  for (int i = 0; i < sliding.rank; ++i) {
    before[first_axis + i] = sliding[i].before;
    after[first_axis + i] = sliding[i].overhang();
  }
  const bool fits = before == none && after == none;
  return part_of(fits ? x : padded(x, before, after, PadMode::constant, fill),
                 [&](const Layout& whole) { return window_layout(whole, first_axis, sliding); });
}

AxisSet tap_axes(int first_axis, int rank) {
  AxisSet axes;
  for (int i = 0; i < rank; ++i) axes.set(first_axis + 2 * i + 1);
  return axes;
}

Tensor patches_of(const Tensor& channels_first, const Sliding& sliding) {
  Shape order{0, 1};
  for (const int first : {3, 2}) {
    for (int i = 0; i < sliding.rank; ++i) order.push_back(first + 2 * i);
  }
  return permuted(windows_of(channels_first, 2, sliding), order);
}

Tensor folded(const Tensor& patches, const Sliding& sliding) {
  Shape order{0, 1};
  Shape whole = patches.shape().slice(0, 2);
  std::vector<Cut> inside{{Cut::kRange, 0, whole[0]}, {Cut::kRange, 0, whole[1]}};
  for (int i = 0; i < sliding.rank; ++i) {
    order = order + Shape{2 + sliding.rank + i, 2 + i};
    whole.push_back(sliding[i].before + sliding[i].input + sliding[i].overhang());
    inside.push_back({Cut::kRange, sliding[i].before, sliding[i].input});
  }
  checked_count(whole);
  const Window window =
      window_on(whole, [&](const Layout& layout) { return window_layout(layout, 2, sliding); });
  return sliced(embed(permuted(patches, order), window), inside);
}

Tensor unfold_patches(const Tensor& x, const Integers& kernel_sizes, const Integers& strides,
                      const Integers& paddings, const Integers& dilations) {
  const Call call("unfold");
  const Shape input = format_of(x, 2).spatial(x.shape());
  const Tensor patches =
      patches_of(x, patch_sliding(input, kernel_sizes, strides, paddings, dilations));
  const Shape& shape = patches.shape();
  return reshaped(copy(patches, x.dtype()),
                  {shape[0], shape.slice(1, 4).product(), shape.slice(4, 6).product()});
}

Tensor fold(const Tensor& x, const Integers& output_sizes, const Integers& kernel_sizes,
            const Integers& strides, const Integers& paddings, const Integers& dilations) {
  const Call call;
  if (x.ndim() != 3) fail<ValueError>("x must have 3 axes, not shape {}", x.shape());
  if (!is_inexact(x.dtype())) fail<TypeError>("x must be floating or complex, not {}", x.dtype());
  const Sliding sliding = patch_sliding(per_axis("output_sizes", output_sizes, 2, 0), kernel_sizes,
                                        strides, paddings, dilations);
  const int64_t taps = sliding.kernel().product();
  const int64_t count = checked_count(sliding.output());
  if (x.shape()[1] % taps != 0 || x.shape()[2] != count) {
    fail<ValueError>("x must have shape [batch, channels * {}, {}] for these patches, not {}", taps,
                     count, x.shape());
  }
  const Shape patches =
      Shape{x.shape()[0], x.shape()[1] / taps} + sliding.kernel() + sliding.output();
  checked_count(patches);
  return dense_copy_if_needed(folded(reshaped(x, patches), sliding));
}

}  // namespace naught
