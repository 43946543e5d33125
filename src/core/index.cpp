#include "core/index.h"

#include "base/element.h"
#include "base/fail.h"
#include "core/map.h"
#include "core/views.h"
#include "core/write.h"

namespace naught {
namespace {

using Indices = std::vector<Tensor>;

Shape lookup_shape(const Tensor& x, const Indices& indices) {
  Shape shape = x.shape().slice(static_cast<int>(indices.size()), x.ndim());
  for (const Tensor& index : indices) {
    check_same_device(array_of(x).backend(), array_of(index).backend());
    shape = broadcast_shapes(shape, index.shape());
  }
  return shape;
}

/// Runs `launch(backend, plan)` over the positions of `shape`.
template <class Launch>
void apply_indexed(const Shape& shape, const Tensor& dense, const Tensor& indexed,
                   const Indices& indices, const Launch& launch) {
  const Array& whole = array_of(indexed);
  check_same_device(whole.backend(), array_of(dense).backend());
  const auto looked_up = static_cast<int>(indices.size());
  const int rank = whole.shape.rank();
  const Array rest(whole, {whole.shape.slice(looked_up, rank), whole.strides.slice(looked_up, rank),
                           whole.offset});
  SmallVector<PlanSource, kMaxOperands> sources;
  sources.emplace_back(PlanSource{&array_of(dense), nullptr});
  sources.emplace_back(PlanSource{&rest, nullptr});
  for (const Tensor& index : indices) sources.emplace_back(PlanSource{&array_of(index), nullptr});

  const int64_t count = checked_count(shape);
  apply(
      count, indexed.numel() > 0 ? count : 0,
      [&] {
        whole.backend().synchronize();  // The check of the indices names the offender.
        fail<IndexError>("a tensor of shape {} has no element to index", whole.shape);
      },
      [&](NonEmpty proof) {
        launch(whole.backend(),
               IndexPlan{Plan(proof, shape, sources), whole.strides.slice(0, looked_up),
                         whole.dtype, Layout{whole.shape, whole.strides}.span()});
      });
}

void launch_scatter(const Tensor& x, const Indices& indices, const Tensor& values, bool adds) {
  apply_indexed(lookup_shape(x, indices), values, x, indices,
                [&](Backend& backend, const IndexPlan& plan) { backend.scatter(plan, adds); });
}

/// The gradient of the values that were written: those that a later write replaced get none.
Tensor written_gradient(const Tensor& gradient, const Indices& indices) {
  static constinit const Formula kIfSame(
      Domain::kAny, [](Raw a, Raw b, Value value) { return select(a == b, value, 0); });
  const Shape shape = lookup_shape(gradient, indices);
  const Tensor writers = reshaped(iota(shape.product(), gradient.place()), shape);
  const Tensor winners = make_tensor(array_of(gradient).backend(), gradient.shape(), DType::int64);
  launch_scatter(winners, indices, writers, /*adds=*/false);
  return map(kIfSame, {lookup(winners, indices), writers, lookup(gradient, indices)});
}

/// `scatter_into` on a copy.
Tensor scattered(const Tensor& x, const Indices& indices, const Tensor& values) {
  Tensor result = copy(x.detach(), x.dtype());
  launch_scatter(result, indices, values, /*adds=*/false);
  record(result, {x, values}, [indices, shape = values.shape()](Backward& step) {
    const Tensor& gradient = step.grad();
    if (step.wants(0)) {
      step.give(0, scattered(gradient, indices, filled({}, 0, gradient.dtype(), gradient.place())));
    }
    if (step.wants(1)) step.give(1, sum_to(written_gradient(gradient, indices), shape));
  });
  return result;
}

}  // namespace

Tensor checked_index(const Tensor& index, int64_t size, bool wraps) {
  static constinit const Formula kInRange(Domain::kAny, [](Raw at, Raw bound) {
    return require((at >= 0) & (at < bound), expr::Fault::index_out_of_range, at, bound);
  });
  static constinit const Formula kWrapped(Domain::kAny, [](Raw at, Raw bound) {
    const Value valid =
        require((at >= -bound) & (at < bound), expr::Fault::index_out_of_range, at, bound);
    return select(valid < 0, valid + bound, valid);
  });
  if (!is_integer(index.dtype())) {
    fail<TypeError>("indices must be integers, not {}", index.dtype());
  }
  return map(wraps ? kWrapped : kInRange, {index, size}, DType::int64);
}

Tensor lookup(const Tensor& x, const Indices& indices) {
  Tensor result = make_tensor(array_of(x).backend(), lookup_shape(x, indices), x.dtype());
  apply_indexed(result.shape(), result, x, indices,
                [](Backend& backend, const IndexPlan& plan) { backend.gather(plan); });
  if (is_recording({x})) {
    record(result, {x}, [indices, shape = x.shape()](Backward& step) {
      step.give(0, scatter_add(shape, indices, step.grad()));
    });
  }
  return result;
}

Tensor scatter_add(const Shape& shape, const Indices& indices, const Tensor& values) {
  const DType dtype = promote_types(computed_as(values.dtype()), DType::int32);
  if (dtype != values.dtype()) {
    return convert(scatter_add(shape, indices, convert(values, dtype)), values.dtype());
  }
  Tensor result = filled(shape, 0, dtype, values.place());
  launch_scatter(result, indices, values, /*adds=*/true);
  record(result, {values},
         [indices](Backward& step) { step.give(0, lookup(step.grad(), indices)); });
  return result;
}

void scatter_into(const Tensor& x, const Indices& indices, const Tensor& values) {
  check_broadcasts_to(values.shape(), lookup_shape(x, indices));
  if (check_write(x, {values})) {
    return map_into(x, kIdentity, {scattered(x, indices, convert(values, x.dtype()))});
  }
  const Array& target = array_of(x);
  const bool shared = may_share_memory(target, array_of(values));
  launch_scatter(x, indices, shared ? copy(values, target.dtype) : convert(values, target.dtype),
                 /*adds=*/false);
  target.storage->note_write();
}

}  // namespace naught
