#include "core/program_node.h"

#include <bit>

#include "core/leaf.h"
#include "core/map.h"
#include "core/summing_map.h"
#include "core/views.h"
#include "expr/derivative.h"

namespace naught {
namespace {

using expr::Program;
using expr::Seed;

constinit const Formula kDivide(Domain::kInexact, [](Value x, Value y) { return x / y; });

struct Interested {
  LaunchListener* listener = nullptr;
  const MapRedirection* redirection = nullptr;
};
constinit thread_local Interested interested;

Seed seed_of(const std::optional<Reduction>& reduction) {
  if (!reduction) return Seed::plain;
  if (reduction->reducer != Reducer::sum) return Seed::extremum;
  return reduction->average ? Seed::averaged : Seed::plain;
}

/// Saves only the operands that the derivative reads, and computes the rest again.
class ProgramNode final : public Node {
 public:
  ProgramNode(const Program& program, const Space& space, Operands operands,
              const std::optional<Reduction>& reduction, const Tensor& result)
      : program_(program), space_(space), reduction_(reduction), seed_(seed_of(reduction)) {
    connect(*this, operands);
    for (const Operand& operand : operands) slots_.emplace_back(operand);
    uint32_t wanted = 0;
    for (size_t i = 0; i < program.inputs.size(); ++i) {
      slots_[program.inputs[i].source].input = static_cast<int>(i);
      if (edges[program.inputs[i].source]) wanted |= 1U << i;
    }
    if (seed_ == Seed::extremum) save_output(result);
    // Finding the ties takes the whole program.
    const Program& reader =
        seed_ == Seed::extremum ? ties(program) : derivative(program, wanted, seed_);
    for (const expr::Input& read : reader.inputs) {
      if (read.by_value || read.source >= std::ssize(program.inputs)) continue;
      const int source = program.inputs[read.source].source;
      slots_[source].saved = save_input(operands[source].tensor(), source);
    }
  }

  void backward(Backward& step) override {
    SmallVector<Tensor, kMaxOperands + 2> tensors;  // Never grows, so the operands stay valid.
    SmallVector<Operand, 8> operands;
    const auto hold = [&](Tensor tensor) -> Tensor& {
      Tensor& held = tensors.emplace_back(std::move(tensor));
      operands.emplace_back(held);
      return held;
    };
    for (const expr::Input& input : program_.inputs) {
      const Slot& slot = slots_[input.source];
      if (slot.saved >= 0) {
        hold(step.saved(slot.saved));
      } else {
        operands.emplace_back(slot.number);
      }
    }
    const size_t gradient = operands.size();
    if (seed_ == Seed::extremum) {
      const Tensor extremum = lined_up(step.saved(0).detach());
      Tensor& share = hold(extremum);  // The ties read the extremum where the gradient will be.
      const Tensor count = launch_reduce(ties(program_), space_, operands,
                                         {.axes = reduction_->axes, .keepdim = true});
      share = map(kDivide, {lined_up(step.grad()), count}, extremum.dtype());
      hold(extremum);
    } else {
      hold(lined_up(step.take_grad()));
      if (seed_ == Seed::averaged) operands.emplace_back(reduction_->divisor(space_.shape));
    }

    give_gradients(step, operands, gradient);
  }

 private:
  struct Slot {
    explicit Slot(const Operand& operand) : number(operand.scalar()) {
      if (!operand.is_tensor()) return;
      shape = array_of(operand.tensor()).shape;
      dtype = array_of(operand.tensor()).dtype;
    }

    Scalar number;
    Shape shape;
    DType dtype = DType::float32;
    /// Its place among the program's inputs, if the program reads it.
    int input = expr::kNone;
    int saved = -1;
  };

  /// A result's gradient, shaped to broadcast against the operands.
  Tensor lined_up(const Tensor& tensor) const {
    if (!reduction_ || tensor.ndim() == 0) return tensor;
    return reshaped(tensor, reduced_shape(space_.shape, reduction_->axes, true));
  }

  /// `gradient` is the position of the incoming one among the operands.
  void give_gradients(Backward& step, SmallVector<Operand, 8>& operands, size_t gradient) const {
    uint32_t full_size = 0;
    uint32_t summed = 0;
    for (size_t k = 0; k < slots_.size(); ++k) {
      if (!step.wants(k)) continue;
      const Slot& slot = slots_[k];
      if (slot.input == expr::kNone) {
        step.give(k, filled(slot.shape, 0, slot.dtype, space_.backend->place()));
        continue;
      }
      const Program& alone = derivative(program_, 1U << slot.input, seed_);
      const int copied = alone.copied_input(0);
      if (slot.shape != space_.shape) {
        summed |= 1U << slot.input;
      } else if (copied != expr::kNone &&
                 alone.inputs[copied].source == static_cast<int>(gradient)) {
        step.give(k, broadcast(operands[gradient].tensor(), slot.shape));
      } else if (is_grad_enabled()) {
        step.give(k, run_map(alone, space_, operands));
      } else {
        full_size |= 1U << slot.input;
      }
    }
    if (summed != 0 && can_share_a_pass(full_size, summed, operands.size())) {
      return give_together(step, full_size | summed, operands, gradient);
    }
    for (; summed != 0; summed &= summed - 1) {
      const Shape& shape = slots_[source_of(summed)].shape;
      const Program& alone = derivative(program_, summed & -summed, seed_);
      const Reduction sum{.axes = broadcast_axes(shape, space_.shape)};
      step.give(source_of(summed), reshaped(run_reduce(alone, space_, operands, sum), shape));
    }
    if (full_size != 0) give_together(step, full_size, operands, gradient);
  }

  /// The operand for the lowest of these bits, which count the program's inputs.
  int source_of(uint32_t inputs) const { return program_.inputs[std::countr_zero(inputs)].source; }

  bool can_share_a_pass(uint32_t full_size, uint32_t summed, size_t operands) const {
    const int outputs = std::popcount(full_size | summed);
    if (is_grad_enabled() || outputs < 2 || operands + outputs > kMaxOperands) return false;
    int64_t elements = 0;
    for (; summed != 0; summed &= summed - 1) {
      const Slot& slot = slots_[source_of(summed)];
      if (!can_sum_in_map(*space_.backend, slot.dtype)) return false;
      elements += slot.shape.product();
    }
    return are_few_sums(space_, elements);
  }

  /// Several gradients from one pass, which also adds the full-size ones to the totals so far.
  void give_together(Backward& step, uint32_t inputs, SmallVector<Operand, 8>& operands,
                     size_t gradient) const {
    const bool has_room = operands.size() + 2 * std::popcount(inputs) <= kMaxOperands;
    SmallVector<Tensor, kMaxOperands> totals;  // Never grows, so the operands stay valid.
    SmallVector<Tensor, 4> results;
    uint32_t added = 0;
    uint32_t summed = 0;
    for (uint32_t left = inputs; left != 0; left &= left - 1) {
      const Slot& slot = slots_[source_of(left)];
      const bool is_summed = slot.shape != space_.shape;
      summed |= uint32_t{is_summed} << results.size();
      Tensor total = has_room && !is_summed ? step.take_total(source_of(left)) : Tensor();
      // What nobody else has is written over: the total, or by a lone result the incoming gradient.
      const bool is_lone = !total.defined() && std::has_single_bit(inputs);
      const Tensor& spare = is_lone ? operands[gradient].tensor() : total;
      const bool is_reused = spare.defined() && spare.shape() == slot.shape &&
                             spare.dtype() == slot.dtype && is_exclusive(spare);
      results.emplace_back(is_reused ? spare
                                     : make_tensor(*space_.backend, slot.shape, slot.dtype));
      if (!total.defined()) continue;
      added |= left & -left;
      operands.emplace_back(totals.emplace_back(std::move(total)));
    }
    const Program& program = derivative(program_, inputs, seed_, added);
    if (summed != 0) {
      launch_summing_map(program, space_, operands, results, summed);
    } else {
      launch_map(program, space_, operands, results);
    }
    for (Tensor& result : results) {
      step.give(source_of(inputs), std::move(result));
      inputs &= inputs - 1;
    }
  }

  const Program& program_;
  std::shared_ptr<const Program> owner_ = program_.owner.lock();
  Space space_;
  std::optional<Reduction> reduction_;
  Seed seed_;
  SmallVector<Slot, 3> slots_;
};

void record_program(const Tensor& result, const Program& program, const Space& space,
                    Operands operands, const std::optional<Reduction>& reduction) {
  if (!is_inexact(program.outputs[0].dtype) || !is_recording(operands)) return;
  impl_of(result).history = {
      std::make_shared<ProgramNode>(program, space, operands, reduction, result)};
}

}  // namespace

LaunchListener::LaunchListener() { interested.listener = this; }
LaunchListener::~LaunchListener() { interested.listener = nullptr; }

MapRedirection::MapRedirection(const Tensor& first, Redirect redirect)
    : first(first), redirect(redirect) {
  interested.redirection = this;
}
MapRedirection::~MapRedirection() { interested.redirection = nullptr; }

Tensor run_map(const Program& program, const Space& space, Operands operands) {
  if (const MapRedirection* wish = std::exchange(interested.redirection, nullptr)) {
    const bool applies =
        operands[0].is_tensor() && operands[0].tensor().impl() == wish->first.impl();
    if (applies && wish->redirect(wish->first, program, space, operands)) return wish->first;
  }
  Tensor result = make_tensor(*space.backend, space.shape, program.outputs[0].dtype);
  launch_map(program, space, operands, {&result, 1});
  record_program(result, program, space, operands, std::nullopt);
  if (LaunchListener* listener = interested.listener) {
    listener->launched(program, space, operands, nullptr, result);
  }
  return result;
}

Tensor run_reduce(const Program& program, const Space& space, Operands operands,
                  const Reduction& reduction) {
  Tensor result = launch_reduce(program, space, operands, reduction);
  if (reduction.reducer != Reducer::prod) {
    record_program(result, program, space, operands, reduction);
    if (LaunchListener* listener = interested.listener) {
      listener->launched(program, space, operands, &reduction, result);
    }
  }
  return result;
}

}  // namespace naught
