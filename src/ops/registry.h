#pragma once

#include <span>
#include <string>
#include <variant>
#include <vector>

#include "naught/tensor.h"

// The operators' records as data, so that an operator can be called by name with boxed arguments.

namespace naught {

/// The empty alternative is Python's None.
using Argument = std::variant<std::monostate, Scalar, DType, Shape, Tensor, std::string,
                              std::vector<int64_t>, std::vector<Tensor>>;

/// What a parameter takes, and the alternatives of Argument that carry it.
enum class Kind : uint8_t {
  tensor,
  operand,  ///< Tensor or Scalar
  tensors,
  scalar,
  integer,  ///< Scalar, as are the next two
  number,
  flag,
  shape,
  axes,  ///< Shape
  dtype,
  text,
  sections,  ///< Scalar or std::vector<int64_t>
};

struct Parameter {
  Kind kind;
  bool nullable = false;
  bool keyword_only = false;
  std::string name{};
  std::optional<Argument> fallback{};
};

inline constexpr size_t kMaxParameters = 12;

struct Operator {
  const char* name;
  const char* doc;
  unsigned forms;  ///< Bits of Form
  bool returns_tensor;
  std::vector<Parameter> parameters;
  /// Takes one argument of the right kind for each parameter.
  Argument (*call)(const Argument* arguments);
};

const std::vector<Operator>& operators();

}  // namespace naught
