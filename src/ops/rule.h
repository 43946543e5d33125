#pragma once

#include "core/formula.h"

namespace naught {

/// What may be added around a Rule. All but `skip` are for one whose first two parameters are a
/// weight and its gradient.
struct Extras {
  /// The gradient becomes gradient_scale * gradient + l2 * weight + l1 * sign(weight).
  double gradient_scale = 1;
  double l2 = 0;
  double l1 = 0;
  /// Also takes the new weight, in its own dtype.
  const Tensor* rounded = nullptr;
  /// Where it holds, every tensor keeps its value.
  const Tensor* skip = nullptr;
};

/// A Formula that changes tensors in place, all in one pass, and is not recorded:
///
///     constinit const Rule kHeavyBall([](Value& w, Value g, Value& v, Value rate) {
///       v = 0.9 * v + g;
///       w = w - rate * v;
///     });
///
/// The first operand is a tensor. The other tensors have its shape or, if they are only read, one
/// element. Plain numbers are computed as the first operand is. A backend may store a result as
/// soon as it has it, starting with what the first needs, so no old value may be needed after its
/// new one.
class Rule {
 public:
  template <class Function>
  constexpr explicit Rule(Function /*function*/) {
    adopt(&Function::operator());
  }

  bool writes(size_t operand) const { return writes_[operand]; }
  void run(Operands operands, const Extras& extras = {}) const;

 private:
  static constexpr size_t kMostParameters = 13;

  template <class Function, class... Parameters>
  constexpr void adopt(void (Function::* /*call*/)(Parameters...) const) {
    static_assert(sizeof...(Parameters) <= kMostParameters, "the dtypes must fit a cache key");
    writes_ = {std::is_reference_v<Parameters>...};
    body_ = [](Value* values) {
      [&]<size_t... k>(std::index_sequence<k...>) { Function()(values[k]...); }
      (std::index_sequence_for<Parameters...>());
    };
  }

  expr::Program record(Operands operands, const Extras& extras) const;
  const expr::Program& specialize(Operands operands, const Extras& extras) const;

  std::array<bool, kMostParameters> writes_{};
  void (*body_)(Value*) = nullptr;
  Memo<expr::Program> programs_;
};

}  // namespace naught
