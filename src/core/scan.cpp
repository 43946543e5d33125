#include "core/scan.h"

#include "base/element.h"
#include "core/map.h"
#include "core/views.h"

namespace naught {
namespace {

/// In the form that backends take.
Tensor prepared(const Tensor& x) {
  return x.defined() ? dense_copy_if_needed(convert(x, computed_as(x.dtype()))) : x;
}

std::optional<Address> address_of(const Tensor& x) {
  return x.defined() ? std::optional(array_of(x).address()) : std::nullopt;
}

/// later[i] * earlier[i - 1]. At i = 0 it is later[0] itself, or else 0.
Tensor lagged_product(const Tensor& later, const Tensor& earlier, int axis, bool keeps_first) {
  static constinit const Formula kProduct(Domain::kAny, [](Value a, Value b) { return a * b; });
  const Shape& shape = later.shape();
  Tensor product = make_tensor(array_of(later).backend(), shape, later.dtype());
  // One flat pass is quickest. What it puts at the start of each lane is replaced below, but could
  // still send 0 * inf into a second derivative.
  const bool flat = !is_grad_enabled();
  const int along = flat ? 0 : axis;
  const int64_t length = flat ? shape.product() : shape[axis];
  const int64_t lag = std::min(flat ? shape.slice(axis + 1, shape.rank()).product() : 1, length);
  const auto part = [&](const Tensor& x, int64_t start) {
    return narrowed(flat ? reshaped(x, {length}) : x, along, start, length - lag);
  };
  map_into(part(product, lag), kProduct, {part(later, lag), part(earlier, 0)});

  const int64_t head = std::min<int64_t>(shape[axis], 1);
  const Tensor first = narrowed(later, axis, 0, head);
  map_into(narrowed(product, axis, 0, head), kIdentity,
           {keeps_first ? Operand(first) : Operand(0)});
  return product;
}

Tensor scan_prepared(const Tensor& factors, const Tensor& terms, int axis, bool transposed) {
  const Array& form = array_of(terms.defined() ? terms : factors);
  const Shape& shape = form.shape;
  Tensor result = make_tensor(form.backend(), shape, form.dtype);
  apply(shape.product(), shape.product(), kCannotHappen, [&](NonEmpty proof) {
    const Lanes lanes{shape.slice(0, axis).product(), shape[axis],
                      shape.slice(axis + 1, shape.rank()).product()};
    form.backend().scan({proof, lanes, form.dtype, array_of(result).address(), address_of(factors),
                         address_of(terms), transposed});
  });

  const bool has_factors = factors.defined();
  const bool has_terms = terms.defined();
  const auto backward = [=](Backward& step) {
    const Tensor through =
        scan(has_factors ? conjugate(step.saved(0)) : Tensor(), step.grad(), axis, !transposed);
    step.give(1, through);
    if (!step.wants(0)) return;
    const Tensor states = conjugate(step.saved(1));
    step.give(0, transposed ? lagged_product(states, through, axis, false)
                            : lagged_product(through, states, axis, !has_terms));
  };
  const auto operand = [](const Tensor& x) { return x.defined() ? Operand(x) : Operand(0); };
  Node* node = record(result, {operand(factors), operand(terms)}, backward);
  if (node != nullptr && has_factors) {
    node->save_input(factors, 0);
    node->save_output(result);
  }
  return result;
}

}  // namespace

Tensor scan(const Tensor& factors, const Tensor& terms, int axis, bool transposed) {
  return convert(scan_prepared(prepared(factors), prepared(terms), axis, transposed),
                 (terms.defined() ? terms : factors).dtype());
}

Tensor sorted_positions(const Tensor& keys, bool descending) {
  const Tensor dense = dense_copy_if_needed(
      convert(keys.detach(), promote_types(computed_as(keys.dtype()), DType::int32)));
  const Array& array = array_of(dense);
  Tensor positions = make_tensor(array.backend(), array.shape, DType::int64);
  const int64_t count = dense.numel();
  apply(count, count, kCannotHappen, [&](NonEmpty proof) {
    array.backend().sort({proof, count / array.shape.back(), array.shape.back(), array.dtype,
                          array.address(), array_of(positions).address(), descending});
  });
  return positions;
}

}  // namespace naught
