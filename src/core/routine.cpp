#include "core/routine.h"

#include "core/map.h"

namespace naught {
namespace {

std::optional<Tensor> try_routine(Routine routine, const Shape& shape,
                                  std::initializer_list<Tensor> inputs, double parameter) {
  const Array& first = array_of(*inputs.begin());
  Tensor result = make_tensor(first.backend(), shape, first.dtype);
  SmallVector<Tensor, 4> dense;
  SmallVector<const Array*, 4> arrays;
  arrays.emplace_back(&array_of(result));
  for (const Tensor& input : inputs) {
    arrays.emplace_back(&array_of(dense.emplace_back(dense_copy_if_needed(input.detach()))));
  }
  bool done = true;
  apply(
      shape.product(), first.shape.product() > 0 ? shape.product() + first.shape.product() : 0,
      [&] { done = false; },
      [&](NonEmpty proof) {
        done = first.backend().try_routine({proof, routine, arrays, parameter});
      });
  return done ? std::optional(result) : std::nullopt;
}

}  // namespace

Tensor Accelerated::operator()(const Tensor& x, double parameter, const Shape& shape) const {
  const std::optional<Tensor> result = try_routine(forward, shape, {x}, parameter);
  if (!result) return composite(x, parameter);
  Node* node = record(*result, {x}, [self = *this, parameter](Backward& step) {
    const bool create_graph = is_grad_enabled();
    Tensor input = step.saved(0);
    std::optional<Tensor> gradient;
    if (!create_graph) {
      gradient =
          try_routine(self.backward, input.shape(), {step.grad(), step.saved(1), input}, parameter);
    }
    if (!gradient) {
      // A node of its own, so that the inner pass runs no hooks of the input's.
      const GradMode recording(true);
      input = create_graph ? copy(input, input.dtype()) : input.detach();
      input.set_stop_gradient(false);
      gradient = grad({self.composite(input, parameter)}, {input},
                      {.grad_outputs = {step.grad()}, .create_graph = create_graph})[0];
    }
    step.give(0, gradient.value_or(Tensor()));
  });
  if (node != nullptr) {
    node->save_input(x, 0);
    node->save_output(*result);
  }
  return *result;
}

}  // namespace naught
