#include "ops/class_labels.h"

#include "core/index.h"
#include "core/views.h"
#include "naught/ops/selection.h"
#include "ops/widened.h"

namespace naught {
namespace {

Shape with_one_class(const Tensor& scores, int axis, bool keepdim) {
  return reduced_shape(scores.shape(), AxisSet().set(axis), keepdim);
}

}  // namespace

void ClassLabels::check(const Tensor& scores, int axis, const Tensor& label) {
  if (!is_integer(label.dtype())) fail<TypeError>("label must be integers, not {}", label.dtype());
  if (label.shape() != with_one_class(scores, axis, label.ndim() == scores.ndim())) {
    fail<ValueError>("label must have shape {} or {}, not {}", with_one_class(scores, axis, false),
                     with_one_class(scores, axis, true), label.shape());
  }
}

ClassLabels::ClassLabels(const Tensor& scores, int axis, const Tensor& label,
                         std::optional<int64_t> ignore_index)
    : axis_(axis), classes_(scores.shape()[axis]) {
  static constinit const Formula kUnlessIgnored(Domain::kAny, [](Raw id, Raw ignored, Raw classes) {
    const Value is_valid = (id == ignored) | ((id >= 0) & (id < classes));
    return select(id == ignored, 0,
                  require(is_valid, expr::Fault::index_out_of_range, id, classes));
  });
  check(scores, axis, label);
  given_ = reshaped(label, with_one_class(scores, axis, true));
  ids_ = ignore_index ? map(kUnlessIgnored, {given_, *ignore_index, classes_}, DType::int64)
                      : checked_index(given_, classes_, /*wraps=*/false);
}

Tensor ClassLabels::positions() const {
  return laid_along(iota(classes_, ids_.place()), axis_, ids_.ndim());
}

Tensor ClassLabels::pick(const Tensor& scores) const {
  static constinit const Formula kIfNamed(
      Domain::kAny, [](Raw position, Raw id, Value x) { return select(position == id, x, 0); });
  // Comparing with so few is as quick as a lookup, which would need a class for ignored labels too.
  constexpr int64_t kFewClasses = 2;
  if (classes_ > kFewClasses) return take_along_axis(scores, ids_, axis_);
  return reduce(kIfNamed, {positions(), ids_, scores}, {Reducer::sum, AxisSet().set(axis_), true});
}

Tensor ClassLabels::pick_weights(const Tensor& weight) const {
  require_shape(weight, "weight", {classes_});
  return pick(laid_along(weight, axis_, ids_.ndim()));
}

Tensor laid_along(const Tensor& vector, int axis, int rank) {
  Shape shape = Shape::filled(rank, 1);
  shape[axis] = vector.numel();
  return reshaped(vector, shape);
}

}  // namespace naught
