#include "core/map.h"

#include "core/program_node.h"
#include "core/views.h"
#include "naught/selected_rows.h"

namespace naught {

constinit const Formula kIdentity(Domain::kAny, [](Value x) { return x; });
constinit const Formula kSum(Domain::kAny, [](Value x, Value y) { return x + y; });

Tensor map(const Formula& formula, Operands operands, std::optional<DType> result) {
  if (formula.domain() == Domain::kAnyOrRows && operands[0].tensor().is_selected_rows()) {
    const SelectedRows sparse(operands[0].tensor());
    return sparse.with_value(map(formula, {sparse.value()}, result));
  }
  return run_map(formula.specialize(operands, result), space_of(operands), operands);
}

Tensor reduce(const Formula& formula, Operands operands, const Reduction& reduction,
              std::optional<DType> result) {
  return run_reduce(formula.specialize(operands, result), space_of(operands), operands, reduction);
}

Tensor generate(const Formula& formula, Operands numbers, const Shape& shape, DType dtype,
                Place place) {
  return run_map(formula.specialize(numbers, dtype), {shape, &backend_for(place)}, numbers);
}

void fill(const Tensor& fresh, const Scalar& value) {
  const Array& array = array_of(fresh);
  launch_map(kIdentity.specialize({value}, array.dtype), {array.shape, &array.backend()}, {value},
             {&fresh, 1});
}

Tensor filled(const Shape& shape, const Scalar& value, DType dtype, Place place) {
  return generate(kIdentity, {value}, shape, dtype, place);
}

Tensor iota(int64_t count, Place place) {
  static constinit const Formula kPosition(Domain::kAny,
                                           [](Value any) { return position_of(any); });
  return generate(kPosition, {0}, {count}, DType::int64, place);
}

Tensor copy(const Tensor& x, DType dtype) { return map(kIdentity, {x}, dtype); }

Tensor convert(const Tensor& x, DType dtype) {
  return array_of(x).dtype == dtype ? x : copy(x, dtype);
}

Tensor dense_copy_if_needed(const Tensor& x) { return x.is_contiguous() ? x : copy(x, x.dtype()); }

Tensor conjugate(const Tensor& x) {
  static constinit const Formula kConjugate(Domain::kAny, [](Value z) { return conj(z); });
  return is_complex(x.dtype()) ? map(kConjugate, {x}) : x;
}

Tensor sum_to(const Tensor& x, const Shape& shape) {
  if (x.shape() == shape) return x;
  return reshaped(reduce(kIdentity, {x}, {.axes = broadcast_axes(shape, x.shape())}), shape);
}

}  // namespace naught
