#pragma once

#include <fmt/core.h>

#include <string>

#include "naught/error.h"
#include "naught/place.h"
#include "naught/scalar.h"
#include "naught/shape.h"

namespace naught {

std::string name_of(const Shape& shape);
std::string name_of(const Scalar& scalar);

template <class T>
decltype(auto) printable(const T& value) {
  if constexpr (std::is_base_of_v<Shape, T> || std::is_same_v<T, DType> ||
                std::is_same_v<T, Place> || std::is_same_v<T, Scalar>) {
    return name_of(value);
  } else {
    return (value);
  }
}

/// fmt::format that also takes shapes, dtypes, places and scalars.
template <class... Args>
std::string describe(std::string_view format, const Args&... args) {
  return fmt::format(fmt::runtime(format), printable(args)...);
}

template <class Exception, class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(std::string_view format, const Args&... args) {
  throw Exception(describe(format, args...));
}

}  // namespace naught
