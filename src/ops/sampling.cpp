#include "ops/sampling.h"

#include "core/index.h"
#include "core/map.h"
#include "core/routine.h"
#include "core/views.h"
#include "device/routines/sampling.h"
#include "ops/floating.h"

namespace naught {

constinit const Formula kFlatIn(Domain::kAny, [](Value x, Raw /*other*/) { return x; });

namespace {

using Tensors = std::vector<Tensor>;

/// Takes a row-major position through one more axis. Once outside, it is -1.
constinit const Formula kPixel(Domain::kAny, [](Raw position, Raw at, Raw size, Raw side) {
  const Value pixel = cast(floor(at), DType::int64) + side;
  return select((position >= 0) & is_finite(at) & (pixel >= 0) & (pixel < size),
                position * size + pixel, -1);
});
constinit const Formula kBetween(Domain::kAny, [](Value low, Value high, Value at) {
  const Value share = select(is_inf(at), 0, at - floor(at));
  return low * (1 - share) + high * share;
});

struct Interpolation {
  /// The pixels of all images, each a row of channels, and last a row of zeros for the outside.
  Tensor rows;
  Shape sizes;
  const Tensors& coordinates;
  bool floors;

  Tensor from(int axis, const Tensor& position) const {
    if (axis == sizes.rank()) return lookup(rows, {checked_index(position, rows.shape()[0])});
    const Tensor& at = coordinates[axis];
    const auto neighbour = [&](int side) {
      return from(axis + 1, map(kPixel, {position, at, sizes[axis], side}, DType::int64));
    };
    if (floors) return map(kFlatIn, {neighbour(0), at});
    return map(kBetween, {neighbour(0), neighbour(1), at});
  }
};

/// The inputs are x and the coordinates.
Tensor sample_by_lookups(const Tensors& inputs, bool floors) {
  const Tensor& x = inputs[0];
  Tensors coordinates;
  for (const Tensor& at : std::span(inputs).subspan(1)) coordinates.push_back(unsqueezed(at, 2));
  const Tensor images = upright(iota(x.shape()[0], x.place()), 2);
  return dense_copy_if_needed(swapped(sample_anywhere(x, images, coordinates, floors), 1, 2));
}

void sample_backward(Backward& step, int count, bool floors) {
  Tensors inputs;
  for (int i = 0; i < count; ++i) inputs.push_back(step.saved(i));
  if (is_grad_enabled()) {
    const auto composite = [&](const Tensors& own) { return sample_by_lookups(own, floors); };
    const Tensors gradients = recomputed_gradients(composite, inputs, step.grad());
    for (int i = 0; i < count; ++i) step.give(i, gradients[i]);
    return;
  }

  const Tensor gradient = dense_copy_if_needed(step.grad());
  const DType dtype = gradient.dtype();
  if (step.wants(0)) {
    Tensors sources = inputs;
    sources[0] = gradient;
    const ResultForm form{inputs[0].shape(), dtype};
    step.give(0, try_routine(routine::SampleBackward{floors}, {form}, sources).value()[0]);
  }
  if (!step.wants(1)) return;  // The coordinates all come from one tensor.
  const ResultForm form{inputs[1].shape(), dtype};
  inputs.push_back(gradient);
  const Tensors slopes =
      floors ? Tensors(count - 1, filled(form.shape, 0, dtype, gradient.place()))
             : try_routine(routine::SampleSlopes(), ResultForms(count - 1, form), inputs).value();
  for (int i = 1; i < count; ++i) step.give(i, slopes[i - 1]);
}

}  // namespace

DType common_floating(std::initializer_list<std::pair<std::string_view, const Tensor&>> tensors) {
  DType dtype = tensors.begin()->second.dtype();
  for (const auto& [name, tensor] : tensors) {
    require_floating(tensor, name);
    dtype = promote_types(dtype, tensor.dtype());
  }
  return dtype;
}

Tensor upright(const Tensor& vector, int axes_after) {
  return reshaped(vector, vector.shape() + Shape::filled(axes_after, 1));
}

Tensor sample_anywhere(const Tensor& x, const Tensor& images, const Tensors& coordinates,
                       bool floors) {
  const Shape sizes = x.shape().slice(2, x.ndim());
  const int64_t count = x.shape()[0];
  const int64_t channels = x.shape()[1];
  const Tensor pixels = swapped(reshaped(x, {count, channels, sizes.product()}), 1, 2);
  const Tensor rows = joined({reshaped(pixels, {count * sizes.product(), channels}),
                              filled({1, channels}, 0, x.dtype(), x.place())},
                             0);
  return Interpolation{rows, sizes, coordinates, floors}.from(0, images);
}

Tensor sample(const Tensor& x, const Tensors& coordinates, bool floors) {
  Tensors inputs{x};
  inputs.insert(inputs.end(), coordinates.begin(), coordinates.end());
  const Shape shape{x.shape()[0], x.shape()[1], coordinates[0].shape()[1]};
  const auto fast = try_routine(routine::Sample{floors}, {{shape, x.dtype()}}, inputs);
  if (!fast) return sample_by_lookups(inputs, floors);

  const auto count = static_cast<int>(inputs.size());
  Node* node = record(fast->front(), std::vector<Operand>(inputs.begin(), inputs.end()),
                      [=](Backward& step) { sample_backward(step, count, floors); });
  for (int i = 0; node != nullptr && i < count; ++i) node->save_input(inputs[i], i);
  return fast->front();
}

}  // namespace naught
