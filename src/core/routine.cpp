#include "core/routine.h"

#include "core/map.h"
#include "core/views.h"

namespace naught {

std::optional<Tensor> try_routine(Routine routine, const Shape& shape, DType dtype,
                                  std::initializer_list<Tensor> inputs, double parameter) {
  const Array& first = array_of(*inputs.begin());
  Tensor result = make_tensor(first.backend(), shape, dtype);
  SmallVector<Tensor, 4> dense;
  SmallVector<const Array*, 4> arrays;
  arrays.emplace_back(&array_of(result));
  for (const Tensor& input : inputs) {
    arrays.emplace_back(&array_of(
        dense.emplace_back(input.is_contiguous() ? input : copy(input.detach(), input.dtype()))));
  }
  // With nothing on either side there is nothing to do; with one side empty the composite knows.
  const int64_t written = shape.product();
  const int64_t read = first.shape.product();
  bool done = true;
  apply(
      written + read, std::min(written, read) > 0 ? written + read : 0, [&] { done = false; },
      [&](NonEmpty proof) {
        done = first.backend().try_routine({proof, routine, arrays, parameter});
      });
  return done ? std::optional(result) : std::nullopt;
}

Tensor recomputed_gradient(const std::function<Tensor(const Tensor&)>& composite, const Tensor& x,
                           const Tensor& gradient) {
  const bool create_graph = is_grad_enabled();
  const GradMode recording(true);
  // A node of its own, so that the inner pass runs none of the hooks on x.
  Tensor input = create_graph ? reshaped(x, x.shape()) : x.detach();
  input.set_stop_gradient(false);
  return grad({composite(input)}, {input},
              {.grad_outputs = {gradient}, .create_graph = create_graph})[0]
      .value_or(Tensor());
}

}  // namespace naught
