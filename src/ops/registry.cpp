#include "ops/registry.h"

#include <charconv>
#include <utility>

namespace naught {
namespace {

/// How a C++ parameter type travels in an Argument.
template <class T>
struct Boxed;

template <class T, Kind kOwnKind>
struct Held {
  static constexpr Kind kKind = kOwnKind;
  static const T& open(const Argument& argument) { return std::get<T>(argument); }
};
template <auto kRead, Kind kOwnKind>
struct Number {
  static constexpr Kind kKind = kOwnKind;
  static auto open(const Argument& argument) { return (std::get<Scalar>(argument).*kRead)(); }
};

// clang-format off
template <> struct Boxed<Tensor> : Held<Tensor, Kind::tensor> {};
template <> struct Boxed<std::vector<Tensor>> : Held<std::vector<Tensor>, Kind::tensors> {};
template <> struct Boxed<Scalar> : Held<Scalar, Kind::scalar> {};
template <> struct Boxed<Shape> : Held<Shape, Kind::shape> {};
template <> struct Boxed<DType> : Held<DType, Kind::dtype> {};
template <> struct Boxed<std::string_view> : Held<std::string, Kind::text> {};
template <> struct Boxed<int64_t> : Number<&Scalar::to_int, Kind::integer> {};
template <> struct Boxed<double> : Number<&Scalar::to_double, Kind::number> {};
template <> struct Boxed<bool> : Number<&Scalar::to_bool, Kind::flag> {};
// clang-format on

template <>
struct Boxed<Operand> {
  static constexpr Kind kKind = Kind::operand;
  static Operand open(const Argument& argument) {
    const auto* tensor = std::get_if<Tensor>(&argument);
    return tensor != nullptr ? Operand(*tensor) : Operand(std::get<Scalar>(argument));
  }
};
template <>
struct Boxed<Axes> {
  static constexpr Kind kKind = Kind::axes;
  static Axes open(const Argument& argument) {
    const auto* axes = std::get_if<Shape>(&argument);
    return axes != nullptr ? Axes(*axes) : Axes();
  }
};
template <>
struct Boxed<Sections> {
  static constexpr Kind kKind = Kind::sections;
  static Sections open(const Argument& argument) {
    const auto* count = std::get_if<Scalar>(&argument);
    return count != nullptr ? Sections(count->to_int())
                            : Sections(std::get<std::vector<int64_t>>(argument));
  }
};
template <class T>
struct Boxed<std::optional<T>> {
  static constexpr Kind kKind = Boxed<T>::kKind;
  static std::optional<T> open(const Argument& argument) {
    if (std::holds_alternative<std::monostate>(argument)) return std::nullopt;
    return Boxed<T>::open(argument);
  }
};

/// Reads one of the default values that records use.
Argument parse_default(std::string_view text) {
  if (text == "{}") return {};
  if (text == "true" || text == "false") return Scalar(text == "true");
  if (text == "kNaN") return Scalar(kNaN);
  if (text.starts_with('"')) return std::string(text.substr(1, text.size() - 2));
  if (text.starts_with("DType::")) return parse_dtype(text.substr(text.rfind(':') + 1));
  int64_t whole = 0;
  if (std::from_chars(text.begin(), text.end(), whole).ptr == text.end()) return Scalar(whole);
  double number = 0;
  if (std::from_chars(text.begin(), text.end(), number).ptr == text.end()) return Scalar(number);
  throw std::logic_error("a record has the unknown default " + std::string(text));
}

/// Fills in what only the text of a parameter list such as "(const Tensor& x, int64_t axis = 0)"
/// tells.
void parse_parameters(std::string_view text, std::vector<Parameter>& parameters) {
  for (Parameter& parameter : parameters) {
    text.remove_prefix(1);
    std::string_view declaration = text.substr(0, text.find_first_of(",)"));
    text.remove_prefix(declaration.size());
    if (const size_t equals = declaration.find(" = "); equals != std::string_view::npos) {
      const Argument fallback = parse_default(declaration.substr(equals + 3));
      parameter.nullable = std::holds_alternative<std::monostate>(fallback);
      parameter.fallback = fallback;
      declaration = declaration.substr(0, equals);
    }
    parameter.name = declaration.substr(declaration.rfind(' ') + 1);
    parameter.keyword_only = declaration.find("Keyword<") != std::string_view::npos;
  }
}

std::vector<Operator>& table() {
  static auto* const operators = new std::vector<Operator>;
  return *operators;
}

template <auto kFunction>
struct Record;

template <class Result, class... Parameters, Result (*kFunction)(Parameters...)>
struct Record<kFunction> {
  static_assert(sizeof...(Parameters) <= kMaxParameters);

  Record(const char* name, std::string_view parameter_text, unsigned forms, const char* doc) {
    table().push_back({name,
                       doc,
                       forms,
                       std::is_same_v<Result, Tensor>,
                       {{Boxed<std::remove_cvref_t<Parameters>>::kKind}...},
                       call});
    parse_parameters(parameter_text, table().back().parameters);
  }

  static Argument call(const Argument* arguments) {
    return [&]<size_t... k>(std::index_sequence<k...>) {
      return kFunction(Boxed<std::remove_cvref_t<Parameters>>::open(arguments[k])...);
    }
    (std::index_sequence_for<Parameters...>());
  }
};

}  // namespace

const std::vector<Operator>& operators() { return table(); }

}  // namespace naught

#define NAUGHT_OP_AS(python_name, Result, name, parameters, forms, doc) \
  Result name parameters;                                               \
  static const Record<name> name##_record(python_name, #parameters, forms, doc)

#include "naught/naught.h"
