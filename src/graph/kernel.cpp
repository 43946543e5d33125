#include "graph/kernel.h"

#include <set>

#include "base/element.h"
#include "core/program_node.h"
#include "core/write.h"
#include "expr/builder.h"
#include "graph/interpreter.h"
#include "naught/in_place.h"

namespace naught::graph {

/// Splices the members' programs.
class KernelBuilder {
 public:
  KernelBuilder(const Graph& graph, const Group& group, Kernel& kernel)
      : graph_(graph), group_(group), kernel_(kernel) {
    for (auto member = group.members.rbegin(); member != group.members.rend(); ++member) {
      const Statement& statement = *member->statement;
      if (&statement != kernel.root_ && !differentiable_.contains(statement.results[0])) continue;
      if (!is_inexact(member->expansion->launches.back().program->outputs[0].dtype)) continue;
      for (const Binding& binding : statement.bindings) differentiable_.insert(binding.value);
    }
  }

  expr::Program build() {
    Computed last;
    for (const auto& [statement, expansion] : group_.members) {
      std::vector<Computed> launched;
      for (const Expansion::Launch& launch : expansion->launches) {
        launched.push_back(splice(launch, launched));
      }
      last = launched.back();
      if (statement != kernel_.root_) computed_[statement->results[0]] = last;
    }
    std::vector outputs{output(last)};
    for (const Id value : group_.extra_outputs) {
      outputs.push_back(output(computed_[value]));
      kernel_.extras_.push_back({value, computed_[value].leaves});
    }
    return builder_.finish(outputs);
  }

 private:
  struct Computed {
    expr::Value value;
    DType dtype = DType::float32;
    uint32_t leaves = 0;
  };

  /// Storing rounds it anyway, and a sum takes its terms unrounded.
  std::pair<expr::Value, DType> output(const Computed& result) {
    if (computed_as(result.dtype) == result.dtype) return {result.value, result.dtype};
    return {{&builder_, builder_[result.value.id()].args[0]}, result.dtype};
  }

  Computed splice(const Expansion::Launch& launch, const std::vector<Computed>& launched) {
    const expr::Program& program = *launch.program;
    std::vector<expr::Value> inputs(launch.operands.size());
    uint32_t leaves = 0;
    for (int k = 0; k < std::ssize(launch.operands); ++k) {
      const auto& [value, earlier, constant] = launch.operands[k];
      const auto read = std::ranges::find(program.inputs, k, &expr::Input::source);
      const DType dtype = read != program.inputs.end() ? read->dtype : DType::complex128;
      const Computed operand = value != kNoValue ? operand_of(value, dtype)
                               : earlier >= 0    ? launched[earlier]
                                                 : Computed{literal(constant, dtype)};
      inputs[k] = operand.value;
      leaves |= operand.leaves;
    }
    return {builder_.splice(program, inputs), program.outputs[0].dtype, leaves};
  }

  /// A number is an operand once for each dtype that it is read in.
  Computed operand_of(Id value, DType read_as) {
    if (const auto found = computed_.find(value); found != computed_.end()) return found->second;
    const Type& type = graph_.types[value];
    const DType dtype = type.is_number ? read_as : type.dtype;
    const auto [entry, is_new] = inputs_.try_emplace({value, dtype});
    if (is_new) {
      entry->second = {builder_.input(dtype, type.is_number), dtype, 1U << kernel_.leaves_.size()};
      kernel_.leaves_.push_back(
          {value, type.is_number, type.dtype, type.shape.rank(), differentiable_.contains(value)});
    }
    return entry->second;
  }

  expr::Value literal(const Scalar& number, DType dtype) {
    Element element{};
    store_element(&element, dtype, number);
    const Scalar stored = load_element(&element, dtype);
    const DType type = real_of(computed_as(dtype));
    if (!is_inexact(dtype)) return builder_.integer(stored.to_int(), type);
    const expr::Value real = builder_.constant(stored.to_double(), type);
    return is_complex(dtype)
               ? make_complex(real, builder_.constant(stored.to_complex().imag(), type))
               : real;
  }

  const Graph& graph_;
  const Group& group_;
  Kernel& kernel_;
  expr::Builder builder_;
  std::set<Id> differentiable_;
  std::map<Id, Computed> computed_;
  std::map<std::pair<Id, DType>, Computed> inputs_;
};

Kernel::Kernel(const Graph& graph, const Group& group)
    : root_(group.members.back().statement),
      reduction_(group.members.back().expansion->reduction),
      takes_gradients_(group.takes_gradients) {
  program_ = expr::make_owned([&] { return KernelBuilder(graph, group, *this).build(); });
}

bool Kernel::try_run(Frame& frame) const {
  const Call call(root_->op->name);
  const Context context(*root_);
  SmallVector<Tensor, kMaxOperands> detached;  // Never grows, so the operands stay valid.
  SmallVector<Operand, kMaxOperands> operands;
  for (const Leaf& leaf : leaves_) {
    const auto* tensor = std::get_if<Tensor>(&frame[leaf.value]);
    if (tensor == nullptr) {
      if (!leaf.is_number ||
          operands.emplace_back(std::get<Scalar>(frame[leaf.value])).scalar().dtype() !=
              leaf.dtype) {
        return false;
      }
      continue;
    }
    const TensorImpl& impl = impl_of(*tensor);
    if (leaf.is_number || impl.sparse || impl.array.dtype != leaf.dtype ||
        impl.array.shape.rank() != leaf.rank) {
      return false;
    }
    operands.emplace_back(!leaf.differentiable && needs_gradient(*tensor)
                              ? detached.emplace_back(tensor->detach())
                              : *tensor);
  }
  if (!takes_gradients_ && is_recording(operands)) return false;

  Space space;
  try {
    space = space_of(operands);
  } catch (const ValueError&) {
    return false;  // The statement at fault will say so in its own words.
  }
  if (!extras_.empty()) return try_run_with_extras(space, operands, frame);
  if (root_->destination == kNoValue) {
    frame[root_->results[0]] = reduction_ ? run_reduce(*program_, space, operands, *reduction_)
                                          : run_map(*program_, space, operands);
  } else if (reduction_) {
    return false;
  } else if (auto& x = std::get<Tensor>(frame[root_->destination]);
             !try_map_into(x, *program_, space, operands)) {
    update(x, [&](const Tensor& /*old*/) { return run_map(*program_, space, operands); });
  }
  return true;
}

bool Kernel::try_run_with_extras(const Space& space, Operands operands, Frame& frame) const {
  // A [1, 3] value that is wanted for itself cannot come from a launch over [0, 3] or [5, 3].
  for (const ExtraOutput& extra : extras_) {
    SmallVector<Operand, kMaxOperands> own;
    for (size_t k = 0; k < operands.size(); ++k) {
      if ((extra.leaves >> k & 1) != 0) own.emplace_back(operands[k]);
    }
    if (space_of(own).shape != space.shape) return false;
  }
  SmallVector<Tensor, 4> outputs;
  for (const expr::Output& output : program_->outputs) {
    outputs.emplace_back(make_tensor(*space.backend, space.shape, output.dtype));
  }
  launch_map(*program_, space, operands, outputs);
  frame[root_->results[0]] = std::move(outputs[0]);
  for (size_t k = 0; k < extras_.size(); ++k) frame[extras_[k].value] = std::move(outputs[k + 1]);
  return true;
}

}  // namespace naught::graph
