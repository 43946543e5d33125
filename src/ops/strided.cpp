#include "naught/ops/strided.h"

#include "base/element.h"
#include "core/map.h"
#include "core/part.h"
#include "core/reinterpret.h"
#include "core/views.h"
#include "core/write.h"
#include "naught/ops/manipulation.h"
#include "ops/axes.h"
#include "ops/padded.h"

namespace naught {
namespace {

bool lies_within(const Layout& part, std::pair<int64_t, int64_t> span) {
  const auto [low, high] = part.span();
  return low == high || (span.first <= low && high <= span.second);
}

/// Whether each element of `part` is exactly one of `whole`.
bool covers(const Layout& whole, const Layout& part) {
  const auto span = whole.span();
  return span.second - span.first == whole.shape.product() && !whole.may_repeat_elements() &&
         lies_within(part, span);
}

Layout checked_layout(const Array& array, const Shape& shape, const Shape& strides, int64_t bytes) {
  constexpr int64_t kFar = int64_t{1} << 58;
  const int64_t size = size_of(array.dtype);
  if (strides.rank() != shape.rank()) {
    fail<ValueError>("stride {} must have an entry for each axis of shape {}", strides, shape);
  }
  if (bytes % size != 0) {
    fail<ValueError>("offset counts bytes, so it must be a multiple of {}, not {}", size, bytes);
  }
  checked_count(shape);
  bool near = bytes > -kFar && bytes < kFar;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const int64_t limit = kFar / (shape[axis] + 1);
    near &= strides[axis] >= -limit && strides[axis] <= limit;
  }
  // Of borrowed memory only the part that the tensor shows is known to exist.
  const auto memory = array.storage->borrowed()
                          ? array.span()
                          : std::pair<int64_t, int64_t>(0, array.storage->bytes() / size);
  const Layout layout{shape, strides, bytes / size};
  if (!near || !(array.storage->blank() || lies_within(layout, memory))) {
    fail<ValueError>("shape {}, stride {} and offset {} reach outside a memory of {} elements",
                     shape, strides, bytes, memory.second - memory.first);
  }
  return layout;
}

Tensor viewed(const Tensor& x, Tensor result) {
  if (array_of(result).storage != array_of(x).storage) {
    fail<ValueError>("shape {} with strides {} has no view of shape {}; use reshape", x.shape(),
                     x.strides(), result.shape());
  }
  return result;
}

}  // namespace

Tensor unfold(const Tensor& x, int64_t axis, int64_t size, int64_t step) {
  const Call call;
  const int along = normalize_axis(axis, x.ndim());
  if (x.ndim() == 0) return reshaped(unfold(unsqueezed(x, 0), 0, size, step), {size});
  const int64_t length = x.shape()[along];
  if (size < 0 || size > length) {
    fail<ValueError>("size must be from 0 to the {} of axis {}, not {}", length, along, size);
  }
  if (step <= 0) fail<ValueError>("step must be positive, not {}", step);
  return part_of(x, [&](Layout layout) {
    layout.shape.push_back(size);
    layout.strides.push_back(layout.strides[along]);
    layout.shape[along] = (length - size) / step + 1;
    layout.strides[along] *= std::min(step, length + 1);
    checked_count(layout.shape);
    return layout;
  });
}

Tensor as_strided(const Tensor& x, const Shape& shape, const Integers& stride, int64_t offset) {
  const Call call;
  const Layout layout = checked_layout(array_of(x), shape, Shape(std::span(stride)), offset);
  const auto& base = base_of(impl_of(x));
  const Tensor whole = covers(array_of(x), layout) || !base ? x : Tensor(base);
  if (covers(array_of(whole), layout)) {
    Tensor part = view_of(whole, layout);
    record(part, {whole}, [window = Window(array_of(whole), layout)](Backward& step) {
      step.give(0, embed(step.grad(), window));
    });
    return part;
  }
  if (is_recording({x})) {
    fail<ValueError>("the view may show memory that is not part of x, which has no gradient");
  }
  return make_tensor(array_of(x), layout);
}

Tensor view(const Tensor& x, const std::variant<Shape, DType>& shape_or_dtype) {
  const Call call;
  if (const auto* shape = std::get_if<Shape>(&shape_or_dtype)) return viewed(x, reshape(x, *shape));
  return reinterpreted(x, std::get<DType>(shape_or_dtype));
}

Tensor view_as(const Tensor& x, const Tensor& other) {
  const Call call;
  if (x.numel() != other.numel()) {
    fail<ValueError>("shape {} cannot be viewed as {}", x.shape(), other.shape());
  }
  return viewed(x, reshaped(x, other.shape()));
}

Tensor as_complex(const Tensor& x) {
  const Call call;
  if (x.dtype() != DType::float32 && x.dtype() != DType::float64) {
    fail<TypeError>("x must be float32 or float64, not {}", x.dtype());
  }
  if (x.ndim() == 0 || x.shape().back() != 2) {
    fail<ValueError>("the last axis must have size 2, but x has shape {}", x.shape());
  }
  return squeeze(reinterpreted(x, complex_of(x.dtype())), -1);
}

Tensor as_real(const Tensor& x) {
  const Call call;
  if (!is_complex(x.dtype())) fail<TypeError>("x must be complex, not {}", x.dtype());
  return reinterpreted(unsqueezed(x, x.ndim()), real_of(x.dtype()));
}

Tensor set_(Tensor x, std::optional<Tensor> source, std::optional<Shape> shape,
            std::optional<Integers> stride, int64_t offset) {
  const Call call;
  if (x.is_leaf() && is_recording({x})) {
    fail<ValueError>("cannot change a leaf with stop_gradient=False in place");
  }
  Tensor data = source ? source->detach() : filled({0}, 0, x.dtype(), x.place());
  if (source && (shape || stride || offset != 0)) {
    const Shape strides = stride  ? Shape(std::span(*stride))
                          : shape ? contiguous_strides(*shape)
                                  : data.strides();
    const Array& array = array_of(data);
    data = make_tensor(array, checked_layout(array, shape.value_or(array.shape), strides, offset));
  }
  if (!x.is_leaf()) x.set_stop_gradient(true);
  x.set_data(data);
  return x;
}

Tensor resize_(Tensor x, const Shape& shape, bool /*fill_zero*/) {
  const Call call;
  const int64_t count = checked_count(shape);
  become_view(x, [&](const Tensor& old) {
    const int64_t kept = std::min(count, old.numel());
    return reshaped(padded(narrowed(reshaped(old, {old.numel()}), 0, 0, kept), {0}, {count - kept}),
                    shape);
  });
  return x;
}

}  // namespace naught
