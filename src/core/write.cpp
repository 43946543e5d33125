#include "core/write.h"

#include "base/element.h"
#include "base/fail.h"
#include "core/journal.h"
#include "core/leaf.h"
#include "core/map.h"

#include "core/window.h"
#include "naught/in_place.h"

// Every write to an existing tensor is checked and recorded here.

namespace naught {
namespace {

[[noreturn]] void refuse_leaf() {
  fail<ValueError>("cannot change a leaf with stop_gradient=False in place, except under no_grad");
}

Tensor root_of(const Tensor& tensor) {
  return base_of(impl_of(tensor)) ? Tensor(tensor.impl()->base) : tensor;
}

/// The write becomes part of the history of the whole tensor, from which views take theirs.
void record_write(const Tensor& destination, const Tensor& value) {
  const Tensor root = root_of(destination);
  const auto backward = [window = Window(array_of(root), array_of(destination)),
                         shape = value.shape()](Backward& step) {
    if (step.wants(0)) step.give(0, blank(step.grad(), window));
    if (step.wants(1)) step.give(1, sum_to(read_window(step.grad(), window), shape));
  };
  rewrite_history(impl_of(root), {make_node({root, value}, backward)});
}

/// Gives the nodes made since `first_node` their own copies of what they saved from `storage`.
void rescue_saved(const Tensor& result, uint64_t first_node, const Storage& storage) {
  for (const auto& [sequence, node] : nodes_behind({&result, 1}, first_node)) {
    for (Node::Saved& saved : node->saved) {
      if (array_of(saved.value).storage.get() != &storage) continue;
      saved.value = copy(saved.value, saved.value.dtype());
      saved.version = array_of(saved.value).storage->version();
    }
  }
}

}  // namespace

bool check_write(const Tensor& destination, Operands sources) {
  const Array& array = array_of(destination);
  if (!array.storage->writable()) fail<ValueError>("the tensor's memory is read-only");
  if (array.may_repeat_elements()) {
    fail<ValueError>(
        "cannot write to a tensor whose elements share memory (shape {}, strides {}); "
        "clone it first",
        array.shape, array.strides);
  }
  const bool writes_history = is_recording({destination});
  const bool reads_history = is_recording(sources);
  const bool recorded = is_inexact(array.dtype) && (writes_history || reads_history);
  if (Journal* journal = Journal::current()) journal->note_write(destination, recorded);
  if (!recorded) return false;
  const Tensor root = root_of(destination);
  if (root.is_leaf() && !root.stop_gradient()) refuse_leaf();
  if (array_of(root).may_repeat_elements()) {
    fail<ValueError>("cannot record a write through this view; clone it first");
  }
  return true;
}

void map_into(const Tensor& destination, const Formula& formula, Operands operands) {
  const Array& array = array_of(destination);
  const bool recording = check_write(destination, operands);
  bool overlaps = false;
  for (const Operand& operand : operands) {
    if (!operand.is_tensor()) continue;
    const Array& source = array_of(operand.tensor());
    check_same_device(array.backend(), source.backend());
    check_broadcasts_to(source.shape, array.shape);
    overlaps |= writing_disturbs(array, source);
  }
  const Space space{array.shape, &array.backend()};
  if (!recording && !overlaps) {
    launch_map(formula.specialize(operands, array.dtype), space, operands, {&destination, 1});
    return array.storage->note_write();
  }
  const uint64_t first_node = Node::next_sequence();
  const DeviceGuard guard(array.backend().place());
  const bool plain_copy = &formula == &kIdentity && operands[0].is_tensor() && !overlaps;
  const Tensor value =
      plain_copy ? convert(operands[0].tensor(), array.dtype) : map(formula, operands, array.dtype);
  rescue_saved(value, first_node, *array.storage);
  if (recording) record_write(destination, value);
  launch_map(kIdentity.specialize({value}), space, {value}, {&destination, 1});
  array.storage->note_write();
}

void become_view(Tensor& x, const std::function<Tensor(const Tensor&)>& view) {
  if (x.is_leaf() && !x.stop_gradient()) {
    if (is_grad_enabled()) refuse_leaf();
    return x.set_data(view(x));
  }
  if (Journal* journal = Journal::current()) journal->note_rebinding(x);
  const GradMode recording(true);  // Whatever history it has must fit its new shape.
  const Tensor result = view(x);
  const Edge history = history_of(result);
  TensorImpl& impl = impl_of(x);
  LongCall::wait_for_kernels();
  if (array_of(result).storage != impl.array.storage) {
    ++impl.generation;
    impl.base.reset();
  }
  impl.array = array_of(result);
  if (base_of(impl)) {
    impl.history = history;
  } else if (history || impl.history) {
    rewrite_history(impl, history);
  }
}

void check_keeps_imaginary_part(const Tensor& x, const Tensor& value) {
  if (is_complex(value.dtype()) && !is_complex(x.dtype())) {
    fail<TypeError>("cannot write {} values into a {} tensor", value.dtype(), x.dtype());
  }
}

void overwrite(Tensor& x, const Operand& value) {
  const Call call;
  if (value.is_tensor()) check_keeps_imaginary_part(x, value.tensor());
  map_into(x, kIdentity, {value});
}

bool try_map_into(const Tensor& x, const expr::Program& program, const Space& space,
                  Operands operands) {
  const Array& array = array_of(x);
  const auto is_disturbed = [&](const Operand& operand) {
    return operand.is_tensor() && writing_disturbs(array, array_of(operand.tensor()));
  };
  // A program that can fail must not have begun to write by then.
  const bool suits =
      space.shape == array.shape && space.backend == &array.backend() &&
      program.outputs[0].dtype == array.dtype && std::ranges::none_of(operands, is_disturbed) &&
      std::ranges::count(program.code, expr::Op::require, &expr::Instruction::op) == 0;
  if (!suits || check_write(x, operands)) return false;
  launch_map(program, space, operands, {&x, 1});
  array.storage->note_write();
  return true;
}

Tensor& update(Tensor& x, const std::function<Tensor(const Tensor&)>& compute) {
  const uint64_t first_node = Node::next_sequence();
  const Tensor result = compute(x);
  const Call call;
  if (category_of(result.dtype()) > category_of(x.dtype())) {
    fail<TypeError>("a {} result cannot replace a {} tensor in place", result.dtype(), x.dtype());
  }
  if (result.shape() != x.shape()) {
    fail<ValueError>("a result of shape {} cannot replace a tensor of shape {} in place",
                     result.shape(), x.shape());
  }
  const bool recording = check_write(x, {result});
  if (recording) rescue_saved(result, first_node, *array_of(x).storage);
  if (!recording || base_of(impl_of(x))) {
    map_into(x, kIdentity, {result});
    return x;
  }
  // All of x is replaced, so its history is simply the result's.
  const Edge history = history_of(convert(result, x.dtype()));
  const NoGrad no_grad;
  map_into(x, kIdentity, {result});
  rewrite_history(impl_of(x), history);
  return x;
}

}  // namespace naught
