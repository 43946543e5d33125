#include "core/index.h"

#include "base/element.h"
#include "base/fail.h"
#include "core/map.h"
#include "core/routine.h"
#include "core/views.h"
#include "core/write.h"
#include "device/routines/take.h"

namespace naught {
namespace {

using Indices = std::vector<Tensor>;

bool is_looked_up(const Indices& indices, int axis) {
  return axis < std::ssize(indices) && indices[axis].defined();
}

/// The sizes or strides of what is broadcast against the indices.
Shape walked(const Shape& all, const Indices& indices) {
  Shape rest;
  for (int axis = 0; axis < all.rank(); ++axis) {
    if (!is_looked_up(indices, axis)) {
      rest.push_back(all[axis]);
    } else if (rest.rank() > 0) {
      rest.push_back(1);
    }
  }
  return rest;
}

Shape broadcast_with(Shape shape, const Indices& indices) {
  for (const Tensor& index : indices) {
    if (index.defined()) shape = broadcast_shapes(shape, index.shape());
  }
  return shape;
}

Shape lookup_shape(const Tensor& x, const Indices& indices) {
  return broadcast_with(walked(x.shape(), indices), indices);
}

/// Runs `launch(backend, plan)` over the positions of `shape`.
template <class Launch>
void apply_indexed(const Shape& shape, const Tensor& dense, const Tensor& indexed,
                   const Indices& indices, const Launch& launch) {
  const Array& whole = array_of(indexed);
  check_same_device(whole.backend(), array_of(dense).backend());
  const Array rest(whole,
                   {walked(whole.shape, indices), walked(whole.strides, indices), whole.offset});
  SmallVector<PlanSource, kMaxOperands> sources;
  sources.emplace_back(PlanSource{&array_of(dense), nullptr});
  sources.emplace_back(PlanSource{&rest, nullptr});
  Shape strides;
  for (int axis = 0; axis < std::ssize(indices); ++axis) {
    if (!indices[axis].defined()) continue;
    const Array& index = array_of(indices[axis]);
    check_same_device(whole.backend(), index.backend());
    sources.emplace_back(PlanSource{&index, nullptr});
    strides.push_back(whole.strides[axis]);
  }

  const int64_t count = checked_count(shape);
  apply(
      count, indexed.numel() > 0 ? count : 0,
      [&] {
        whole.backend().synchronize();  // The check of the indices names the offender.
        fail<IndexError>("a tensor of shape {} has no element to index", whole.shape);
      },
      [&](NonEmpty proof) {
        launch(whole.backend(), IndexPlan{Plan(proof, shape, sources), strides, whole.dtype,
                                          Layout{whole.shape, whole.strides}.span()});
      });
}

void launch_scatter(const Tensor& x, const Indices& indices, const Tensor& values,
                    std::optional<Reducer> reducer = {}) {
  apply_indexed(lookup_shape(x, indices), values, x, indices,
                [&](Backend& backend, const IndexPlan& plan) { backend.scatter(plan, reducer); });
}

/// The gradient of the values that were written: those that a later write replaced get none.
Tensor written_gradient(const Tensor& gradient, const Indices& indices) {
  static constinit const Formula kSame(Domain::kAny, [](Raw a, Raw b) { return a == b; });
  static constinit const Formula kIfWon(Domain::kAny,
                                        [](Raw won, Value value) { return select(won, value, 0); });
  // Along an axis where no index varies, one element decides for all.
  Shape places = gradient.shape();
  const Shape varying = broadcast_with(Shape::filled(places.rank(), 1), indices);
  for (int axis = 0; axis < places.rank(); ++axis) {
    if (is_looked_up(indices, axis) || varying[varying.rank() - places.rank() + axis] != 1) {
      continue;
    }
    places[axis] = std::min<int64_t>(places[axis], 1);
  }
  const Tensor winners = make_tensor(array_of(gradient).backend(), places, DType::int64);
  const Shape shape = lookup_shape(winners, indices);
  const Tensor writers = reshaped(iota(shape.product(), gradient.place()), shape);
  launch_scatter(winners, indices, writers);
  return map(kIfWon, {map(kSame, {lookup(winners, indices), writers}), lookup(gradient, indices)});
}

/// Zero where x did not give the extremum.
constinit const Formula kIfTied(Domain::kAny, [](Raw x, Raw extremum, Value share) {
  return select((x == extremum) | is_nan(x), share, 0);
});

/// Saved: the result, the values, and the tensor they were folded onto if it is input 1.
void extremum_backward(Backward& step, const Indices& indices, bool has_start) {
  const Tensor result = step.saved(0).detach();
  const Tensor values = step.saved(1).detach();
  const Tensor start = has_start ? step.saved(2).detach() : Tensor();
  const Tensor found = lookup(result, indices);
  const DType dtype = result.dtype();
  Tensor ties = scatter_add(result.shape(), indices, map(kIfTied, {values, found, 1}, dtype));
  if (has_start) ties = map(kSum, {ties, map(kIfTied, {start, result, 1}, dtype)});
  static constinit const Formula kShare(
      Domain::kAny, [](Value gradient, Value count) { return gradient / max(count, 1); });
  const Tensor share = map(kShare, {step.grad(), ties});
  if (step.wants(0)) {
    step.give(0, sum_to(map(kIfTied, {values, found, lookup(share, indices)}), values.shape()));
  }
  if (has_start && step.wants(1)) step.give(1, map(kIfTied, {start, result, share}));
}

/// Each factor's slope is the product of the others. For a zero that is no quotient, so the zeros
/// are kept apart; the sum of a pair of them carries the second derivative.
void product_backward(Backward& step, const Indices& indices) {
  static constinit const Formula kIfZero(Domain::kAny, [](Value x, Value then, Value otherwise) {
    return select(x == 0, then, otherwise);
  });
  static constinit const Formula kSlope(
      Domain::kAny, [](Value gradient, Value x, Value all, Value nonzero, Value zeros, Value sum) {
        const Value other_zeros = select(zeros == 1, 1, select(zeros == 2, sum - x, 0));
        return gradient * select(x == 0, nonzero * other_zeros, all / x);
      });
  const Tensor result = step.saved(0);
  const Tensor x = step.saved(1);
  const auto among_fellows = [&](Operand zero, Operand other, Reducer reducer) {
    return lookup(scatter_fold(result.shape(), indices, map(kIfZero, {x, zero, other}), reducer),
                  indices);
  };
  step.give(
      0, sum_to(map(kSlope, {lookup(step.grad(), indices), x, lookup(result, indices),
                             among_fellows(1, x, Reducer::prod), among_fellows(1, 0, Reducer::sum),
                             among_fellows(x, 0, Reducer::sum)}),
                x.shape()));
}

/// The dtype that a backend folds `dtype` in.
DType folded_as(DType dtype, Reducer reducer) {
  if (is_complex(dtype) && reducer != Reducer::sum) fail<TypeError>("{} is not supported", dtype);
  return promote_types(computed_as(dtype), DType::int32);
}

/// Folds `values` into `result`, a fresh copy of `start` or else full of the identity. A product
/// has no start.
void fold_into(const Tensor& result, const Tensor& start, const Indices& indices,
               const Tensor& values, Reducer reducer) {
  check_broadcasts_to(values.shape(), lookup_shape(result, indices));
  launch_scatter(result, indices, values, reducer);
  const bool has_start = start.defined();
  const Operand origin = has_start ? Operand(start) : Operand(0);
  if (!is_recording({values, origin})) return;
  Node* node = record(result, {values, origin}, [=, shape = values.shape()](Backward& step) {
    if (reducer == Reducer::prod) return product_backward(step, indices);
    if (reducer != Reducer::sum) return extremum_backward(step, indices, has_start);
    if (step.wants(0)) step.give(0, sum_to(lookup(step.grad(), indices), shape));
    if (step.wants(1)) step.give(1, step.grad());
  });
  if (node == nullptr || reducer == Reducer::sum) return;
  node->save_output(result);
  node->save_input(values, 0);
  if (has_start) node->save_input(start, 1);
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
  auto fast =
      try_routine(routine::CheckIndex{size, wraps}, {{index.shape(), DType::int64}}, {index});
  if (fast) return fast->front();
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

Tensor scatter_fold(const Shape& shape, const Indices& indices, const Tensor& values,
                    Reducer reducer) {
  const DType dtype = folded_as(values.dtype(), reducer);
  const Tensor result = filled(shape, identity_of(reducer, values.dtype()), dtype, values.place());
  fold_into(result, {}, indices, convert(values, dtype), reducer);
  return convert(result, values.dtype());
}

Tensor scatter_add(const Shape& shape, const Indices& indices, const Tensor& values) {
  return scatter_fold(shape, indices, values, Reducer::sum);
}

Tensor scatter_reduce(const Tensor& x, const Indices& indices, const Tensor& values,
                      Reducer reducer, bool includes_self) {
  static constinit const Formula kChoice(Domain::kAny, [](Raw reached, Value folded, Value kept) {
    return select(reached, folded, kept);
  });
  static constinit const Formula kProduct(Domain::kAny, [](Value a, Value b) { return a * b; });
  const DType dtype = folded_as(x.dtype(), reducer);
  const Tensor terms = convert(convert(values, x.dtype()), dtype);
  if (!includes_self) {
    const Tensor reached = filled(x.shape(), false, DType::boolean, x.place());
    launch_scatter(reached, indices, filled({}, true, DType::boolean, x.place()));
    return map(kChoice, {reached, scatter_fold(x.shape(), indices, terms, reducer), x}, x.dtype());
  }
  if (reducer == Reducer::prod) {
    return map(kProduct, {x, scatter_fold(x.shape(), indices, terms, reducer)}, x.dtype());
  }
  const Tensor result = copy(x.detach(), dtype);
  fold_into(result, convert(x, dtype), indices, terms, reducer);
  return convert(result, x.dtype());
}

Tensor scattered(const Tensor& x, const Indices& indices, const Tensor& values) {
  check_broadcasts_to(values.shape(), lookup_shape(x, indices));
  Tensor result = copy(x.detach(), x.dtype());
  launch_scatter(result, indices, values);
  record(result, {x, values}, [indices, shape = values.shape()](Backward& step) {
    const Tensor& gradient = step.grad();
    if (step.wants(0)) {
      step.give(0, scattered(gradient, indices, filled({}, 0, gradient.dtype(), gradient.place())));
    }
    if (step.wants(1)) step.give(1, sum_to(written_gradient(gradient, indices), shape));
  });
  return result;
}

void scatter_into(const Tensor& x, const Indices& indices, const Tensor& values) {
  check_broadcasts_to(values.shape(), lookup_shape(x, indices));
  if (check_write(x, {values})) {
    return map_into(x, kIdentity, {scattered(x, indices, convert(values, x.dtype()))});
  }
  const Array& target = array_of(x);
  const bool shared = may_share_memory(target, array_of(values));
  launch_scatter(x, indices, shared ? copy(values, target.dtype) : convert(values, target.dtype));
  target.storage->note_write();
}

void scatter_add_into(const Tensor& x, const Indices& indices, const Tensor& values,
                      bool includes_self) {
  check_broadcasts_to(values.shape(), lookup_shape(x, indices));
  const Array& target = array_of(x);
  if (check_write(x, {values}) || folded_as(target.dtype, Reducer::sum) != target.dtype ||
      may_share_memory(target, array_of(values))) {
    return map_into(x, kIdentity,
                    {scatter_reduce(x, indices, values, Reducer::sum, includes_self)});
  }
  check_same_device(target.backend(), array_of(values).backend());
  if (!includes_self) launch_scatter(x, indices, filled({}, 0, target.dtype, x.place()));
  launch_scatter(x, indices, convert(values, target.dtype), Reducer::sum);
  target.storage->note_write();
}

}  // namespace naught
