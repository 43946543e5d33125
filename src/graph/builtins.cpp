// clang-format off
#include "ops/record.h"
#include "graph/builtins.h"
// clang-format on

#include "base/fail.h"
#include "core/write.h"
#include "graph/graph.h"
#include "naught/in_place.h"

namespace naught::graph::builtin {
namespace {

OptionalTensors optional(const std::vector<Tensor>& seeds) { return {seeds.begin(), seeds.end()}; }

}  // namespace

Tensor getitem(const Tensor& x, const std::vector<Index>& index) {
  return naught::getitem(x, index);
}

void setitem(Tensor x, const std::vector<Index>& index, const Operand& value) {
  naught::setitem(x, index, value);
}

Tensor overwrite(const Tensor& x, const Tensor& value) {
  static constinit const Formula kSecond(Domain::kAny,
                                         [](Raw, Raw value) -> Value { return value; });
  check_keeps_imaginary_part(x, value);
  return map(kSecond, {x, value}, x.dtype());
}

void overwrite_with_number(Tensor x, Scalar value) { naught::overwrite(x, value); }

Tensor itself(const Tensor& x) { return x; }
Tensor detach(const Tensor& x) { return x.detach(); }

Tensor to_place(const Tensor& x, std::optional<std::string_view> place) {
  return x.to(place ? parse_place(*place) : get_device());
}

void run_backward(const std::vector<Tensor>& tensors, const std::vector<Tensor>& seeds,
                  bool retain_graph) {
  backward(tensors, optional(seeds), retain_graph);
}

std::vector<Tensor> gradients(const std::vector<Tensor>& outputs, const std::vector<Tensor>& inputs,
                              const std::vector<Tensor>& seeds, bool retain_graph,
                              bool create_graph, bool allow_unused,
                              const std::vector<Tensor>& barriers, bool fills) {
  std::vector<Tensor> found;
  for (const auto& each :
       grad(outputs, inputs,
            {optional(seeds), retain_graph, create_graph, allow_unused, barriers})) {
    const Tensor& input = inputs[found.size()];
    const bool is_zero = !each && fills && !Rehearsal::active();
    found.push_back(is_zero ? filled(input.shape(), 0, input.dtype(), input.place())
                            : each.value_or(Tensor()));
  }
  return found;
}

std::vector<Tensor> get_grad(const Tensor& x) {
  const std::optional<Tensor> gradient = x.grad();
  return gradient ? std::vector{*gradient} : std::vector<Tensor>();
}

void set_grad(Tensor x, const std::optional<Tensor>& grad) { x.set_grad(grad); }
void clear_grad(Tensor x, bool set_to_zero) { x.clear_grad(set_to_zero); }
void retain_grads(Tensor x) { x.retain_grads(); }
void set_stop_gradient(Tensor x, bool stop) { x.set_stop_gradient(stop); }
void set_data(Tensor x, const Tensor& data) { x.set_data(data); }

Scalar size_along(const Tensor& x, int64_t axis) {
  if (axis < 0 || axis >= x.ndim()) fail<ValueError>("shape {} has no axis {}", x.shape(), axis);
  return x.shape()[axis];
}

void assume_shape(const Tensor& x, const Shape& shape, std::string_view origin) {
  if (Rehearsal::active() || suits(x.shape(), shape)) return;
  fail<ValueError>("the program took {} for a shape that is now {}, at {}; use naught.shape", shape,
                   x.shape(), origin);
}

Scalar count_axes(const Tensor& x) { return x.ndim(); }
Scalar item(const Tensor& x) { return x.item(); }

void guard(Scalar /*value*/, Scalar /*expected*/, std::string_view /*origin*/) {}
void branch(Scalar /*pred*/) {}
void while_loop(const std::vector<Tensor>& /*loop_vars*/) {}
void call(const std::vector<Tensor>& /*inputs*/) {}

}  // namespace naught::graph::builtin
