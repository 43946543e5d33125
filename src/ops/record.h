#pragma once

// What the macros of naught/op.h mean inside the library. The build reads each header of
// naught/ops/ after this one.

#define NAUGHT_OP_AS(python_name, Result, name, parameters, forms, doc) \
  Result name parameters;                                               \
  [[maybe_unused]] static const Operator& name##_record =               \
      Record<decltype(name)>::add<name>(#name, python_name, #parameters, forms, doc)

#define NAUGHT_JOIN(a, b) a##b
#define NAUGHT_UNIQUE(line) NAUGHT_JOIN(kAlias, line)
#define NAUGHT_ALIAS(python_name, name, forms)                 \
  [[maybe_unused]] static const bool NAUGHT_UNIQUE(__LINE__) = \
      add_alias({python_name, #name, forms})

#define NAUGHT_UNARY(name, forms, domain, doc, ...)                                           \
  Tensor name(const Tensor& input) {                                                          \
    static constinit const Formula kOwn(Domain::domain, [](Value x) { return __VA_ARGS__; }); \
    const Call call;                                                                          \
    return map(kOwn, {input});                                                                \
  }                                                                                           \
  NAUGHT_OP(Tensor, name, (const Tensor& x), (forms) | kFormula, doc)

#define NAUGHT_BINARY(name, forms, domain, doc, ...)                                   \
  Tensor name(const Operand& first, const Operand& second) {                           \
    static constinit const Formula kOwn(Domain::domain,                                \
                                        [](Value x, Value y) { return __VA_ARGS__; }); \
    const Call call;                                                                   \
    return map(kOwn, {first, second});                                                 \
  }                                                                                    \
  NAUGHT_OP(Tensor, name, (const Operand& x, const Operand& y), (forms) | kFormula, doc)

#include <utility>

#include "core/map.h"
#include "expr/special.h"
#include "ops/registry.h"

namespace naught {

/// How a C++ parameter type travels in an Argument.
template <class T>
struct Boxed;

template <class T, Kind kKind>
struct Held {
  static constexpr std::array kKinds{kKind};
  static const T& open(const Argument& argument) { return std::get<T>(argument); }
};

/// A list, for which None means an empty one.
template <class T, Kind kKind>
struct Listed {
  static constexpr std::array kKinds{kKind};
  static const T& open(const Argument& argument) {
    static const T kNone{};
    const auto* list = std::get_if<T>(&argument);
    return list != nullptr ? *list : kNone;
  }
};

template <auto kRead, Kind kKind>
struct Number {
  static constexpr std::array kKinds{kKind};
  static auto open(const Argument& argument) { return (std::get<Scalar>(argument).*kRead)(); }
};

// clang-format off
template <> struct Boxed<Tensor> : Held<Tensor, Kind::tensor> {};
template <> struct Boxed<Scalar> : Held<Scalar, Kind::scalar> {};
template <> struct Boxed<DType> : Held<DType, Kind::dtype> {};
template <> struct Boxed<std::string_view> : Held<std::string, Kind::text> {};
template <> struct Boxed<std::vector<Index>> : Held<std::vector<Index>, Kind::subscript> {};
template <> struct Boxed<std::vector<Tensor>> : Listed<std::vector<Tensor>, Kind::tensors> {};
template <> struct Boxed<Shape> : Listed<Shape, Kind::shape> {};
template <> struct Boxed<Axes> : Listed<Shape, Kind::shape> {};
template <> struct Boxed<Integers> : Listed<Integers, Kind::integers> {};
template <> struct Boxed<Numbers> : Listed<Numbers, Kind::numbers> {};
template <> struct Boxed<int64_t> : Number<&Scalar::to_int, Kind::integer> {};
template <> struct Boxed<double> : Number<&Scalar::to_double, Kind::number> {};
template <> struct Boxed<bool> : Number<&Scalar::to_bool, Kind::flag> {};
// clang-format on

template <>
struct Boxed<Operand> {
  static constexpr std::array kKinds{Kind::operand};
  static Operand open(const Argument& argument) {
    const auto* tensor = std::get_if<Tensor>(&argument);
    return tensor != nullptr ? Operand(*tensor) : Operand(std::get<Scalar>(argument));
  }
};

template <>
struct Boxed<Sections> {
  static constexpr std::array kKinds{Kind::integers};
  static Sections open(const Argument& argument) {
    const auto& sizes = std::get<Integers>(argument);
    return sizes.is_single ? Sections(sizes[0]) : Sections(sizes);
  }
};

template <class T>
struct Boxed<std::optional<T>> {
  static constexpr auto kKinds = Boxed<T>::kKinds;
  static std::optional<T> open(const Argument& argument) {
    if (std::holds_alternative<std::monostate>(argument)) return std::nullopt;
    return T(Boxed<T>::open(argument));
  }
};

template <class... Choices>
struct Boxed<std::variant<Choices...>> {
  static constexpr std::array kKinds{Boxed<Choices>::kKinds[0]...};
  static std::variant<Choices...> open(const Argument& argument) { return first<0>(argument); }

  template <size_t kIndex>
  static std::variant<Choices...> first(const Argument& argument) {
    if constexpr (kIndex + 1 < sizeof...(Choices)) {
      if (!carries(argument, kKinds[kIndex])) return first<kIndex + 1>(argument);
    }
    using Choice = std::tuple_element_t<kIndex, std::tuple<Choices...>>;
    return std::variant<Choices...>(std::in_place_index<kIndex>, Boxed<Choice>::open(argument));
  }
};

template <class Result>
inline constexpr Returns kReturns = Returns::tuple;
// clang-format off
template <> inline constexpr Returns kReturns<Tensor> = Returns::tensor;
template <> inline constexpr Returns kReturns<std::vector<Tensor>> = Returns::list;
template <> inline constexpr Returns kReturns<Results> = Returns::tuple_or_tensor;
template <> inline constexpr Returns kReturns<Scalar> = Returns::number;
template <> inline constexpr Returns kReturns<void> = Returns::nothing;
// clang-format on

template <class Signature>
struct Record;

template <class Result, class... Parameters>
struct Record<Result(Parameters...)> {
  static_assert(sizeof...(Parameters) <= kMaxParameters);

  template <Result (*kCallee)(Parameters...)>
  static const Operator& add(const char* key, const char* name, std::string_view parameter_text,
                             unsigned forms, const char* doc) {
    const auto call = [](const Argument* arguments) {
      return unbox_and_call(kCallee, arguments, std::index_sequence_for<Parameters...>());
    };
    return add_operator({key, name, doc, forms, kReturns<Result>, call}, parameter_text,
                        {Boxed<std::remove_cvref_t<Parameters>>::kKinds...});
  }

  template <size_t... k>
  static Argument unbox_and_call(Result (*callee)(Parameters...), const Argument* arguments,
                                 std::index_sequence<k...> /*positions*/) {
    const auto call = [&] {
      return callee(Boxed<std::remove_cvref_t<Parameters>>::open(arguments[k])...);
    };
    if constexpr (std::is_void_v<Result>) {
      call();
      return {};
    } else if constexpr (std::ranges::range<Result>) {
      const Result results = call();
      return std::vector<Tensor>(results.begin(), results.end());
    } else {
      return call();
    }
  }
};

}  // namespace naught
