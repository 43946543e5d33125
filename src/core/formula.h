#pragma once

#include <optional>
#include <utility>

#include "core/node.h"
#include "expr/value.h"

namespace naught {

using expr::Value;

/// The dtypes that a formula takes, and what it makes of them. Operands are first promoted to one
/// dtype, which is also the result's unless the formula gives a truth value, or turns a real
/// number complex or the reverse.
enum class Domain : uint8_t {
  kAny,
  kAnyOrRows,   ///< Also maps over the value of a SelectedRows
  kNumeric,     ///< Not bool
  kInexact,     ///< bool and integers become the default floating dtype
  kFloating,    ///< Likewise, and not complex
  kIntegral,    ///< bool and integers only
  kComparison,  ///< Any; a plain number is rounded as the tensor's own elements were
};

/// A formula's parameter that keeps its own dtype and takes no part in promotion.
struct Raw : Value {
  explicit Raw(const Value& value) : Value(value) {}
};

/// A function of single elements, written once for every dtype, device and order of derivative:
///
///     constinit const Formula kLerp(Domain::kInexact,
///                                   [](Value a, Value b, Value t) { return a + t * (b - a); });
class Formula {
 public:
  template <class Function>
  constexpr Formula(Domain domain, Function /*function*/) : domain_(domain) {
    adopt(&Function::operator());
  }

  Domain domain() const { return domain_; }

  /// The program for operands of these dtypes, recorded on first use. `result` overrides the
  /// output's dtype.
  const expr::Program& specialize(Operands operands, std::optional<DType> result = {}) const;

 private:
  template <class Function, class Result, class... Parameters>
  constexpr void adopt(Result (Function::* /*call*/)(Parameters...) const) {
    static_assert(sizeof...(Parameters) <= 9, "the dtypes must fit a cache key");
    raw_ = {std::is_same_v<std::remove_cvref_t<Parameters>, Raw>...};
    body_ = [](const Value* values) -> Value {
      return [&]<size_t... k>(std::index_sequence<k...>) {
        return Function()(std::remove_cvref_t<Parameters>(values[k])...);
      }
      (std::index_sequence_for<Parameters...>());
    };
  }

  DType common_dtype(Operands operands, std::optional<DType> result) const;
  expr::Program record(Operands operands, std::optional<DType> result) const;

  Domain domain_;
  std::array<bool, 9> raw_{};
  Value (*body_)(const Value*) = nullptr;
  Memo<expr::Program> programs_;
};

}  // namespace naught
