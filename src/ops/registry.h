#pragma once

#include <span>
#include <string>
#include <variant>
#include <vector>

#include "naught/indexing.h"
#include "naught/op.h"

// The operators' records as data, so that an operator can be called by name with boxed arguments.

namespace naught {

/// The empty alternative is Python's None.
using Argument = std::variant<std::monostate, Scalar, DType, Shape, Tensor, std::string, Integers,
                              Numbers, std::vector<Tensor>, std::vector<Index>>;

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
  integers,
  numbers,
  dtype,
  text,
  subscript,
};

bool carries(const Argument& argument, Kind kind);

struct Parameter {
  /// Several for a variant.
  std::vector<Kind> kinds;
  bool nullable = false;
  bool keyword_only = false;
  bool takes_rest = false;
  std::string name{};
  std::optional<Argument> fallback{};

  bool accepts(const Argument& argument) const;
};

inline constexpr size_t kMaxParameters = 20;

/// What Python gets. Several tensors travel as a std::vector<Tensor>.
enum class Returns : uint8_t { tensor, list, tuple, tuple_or_tensor, number, nothing };

struct Operator {
  /// Its name in C++ and in saved graphs, which no other has.
  const char* key;
  const char* name;
  const char* doc;
  unsigned forms;  ///< Bits of Form
  Returns returns;
  /// Takes one argument of the right kind for each parameter.
  Argument (*call)(const Argument* arguments);
  std::vector<Parameter> parameters{};

  bool has(unsigned form) const { return (forms & form) == form; }

  /// Writes the result into `destination`, which is the first argument for an in-place form. Any
  /// other takes the result's shape.
  void call_into(Tensor& destination, const Argument* arguments, bool in_place) const;
};

struct Alias {
  const char* name;
  const char* key;
  unsigned forms;
};

/// Registers a record. Only the text of its parameter list, such as "(const Tensor& x, int64_t
/// axis = 0)", tells the names and defaults.
const Operator& add_operator(Operator record, std::string_view parameter_text,
                             std::initializer_list<std::span<const Kind>> kinds);
bool add_alias(const Alias& alias);

const std::vector<const Operator*>& operators();
const std::vector<Alias>& aliases();
/// Null if there is none.
const Operator* find_operator(std::string_view key);

}  // namespace naught
