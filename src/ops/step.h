#pragma once

#include <functional>

#include "device/plan.h"
#include "ops/rule.h"

// What the optimizers' operators share: the walk over the parameters, their options, and
// SelectedRows.

namespace naught {

using Tensors = std::vector<Tensor>;

/// x, if it has one element.
const Tensor& single(const Tensor& x, std::string_view name);

/// The fold of a formula over all of its first operand, as a real number in the dtype that is
/// computed in.
Tensor fold_all(const Formula& formula, Operands operands, Reducer reducer);
Tensor sum_of_squares(const Tensor& x);

/// The update of one parameter.
struct Update {
  /// The parameter, or its master.
  const Tensor& weight;
  Tensor gradient;
  Extras extras;
  /// A SelectedRows changes only its rows.
  bool is_lazy = false;

  bool decays() const { return extras.l2 != 0 || extras.l1 != 0; }
  /// Runs a rule on the weight, the gradient and `rest`.
  void run(const Rule& rule, Operands rest) const;
  /// Hands a plain float32 update to the backend's kernel, which also advances the counters.
  /// Returns false, with nothing changed, if it has none or there are extras.
  bool try_kernel(const Routine& routine, Operands moments, Operands counters) const;
  /// Runs a rule on counters and the like, unless the step is skipped.
  void count(const Rule& rule, Operands operands) const {
    rule.run(operands, {.skip = extras.skip});
  }
};

/// The arguments that every optimizer's operator has.
struct Step {
  struct State {
    std::string_view name;
    const Tensors& tensors;
  };

  const Tensors& parameters;
  double weight_decay;
  double l1_decay;
  const Tensors& masters;
  const std::optional<Tensor>& skip;
  bool takes_complex = false;

  /// Checks the lists, and calls `update` for each parameter that is due, with its position.
  void for_each(std::initializer_list<State> state,
                const std::function<void(Update&, size_t)>& update) const;
};

}  // namespace naught
