#include "base/element.h"

#include <fmt/format.h>

#include <cstring>
#include <utility>

#include "base/fail.h"

namespace naught {
namespace {

template <class T>
T convert(const Scalar& value) {
  if constexpr (std::is_same_v<T, bool>) {
    return value.to_bool();
  } else if constexpr (kIsComplex<T>) {
    return static_cast<T>(value.to_complex());
  } else {
    if (value.to_complex().imag() != 0) fail<TypeError>("{} does not fit a real dtype", value);
    if constexpr (std::is_integral_v<T>) {
      const int64_t whole = value.to_int();
      if (!std::in_range<T>(whole)) fail<ValueError>("{} does not fit {}", value, dtype_of<T>());
      return static_cast<T>(whole);
    } else if constexpr (std::is_floating_point_v<T>) {
      return static_cast<T>(value.to_double());
    } else {
      return T(static_cast<float>(value.to_double()));
    }
  }
}

}  // namespace

int64_t Scalar::to_int() const {
  if (!is_inexact(dtype_)) return integer_;
  const double value = to_double();
  if (value >= -0x1p63 && value < 0x1p63) return static_cast<int64_t>(value);
  fail<ValueError>("{} does not fit an integer", value);
}

std::string name_of(const Scalar& scalar) {
  if (!is_inexact(scalar.dtype())) return fmt::to_string(scalar.to_int());
  if (!is_complex(scalar.dtype())) return fmt::to_string(scalar.to_double());
  return fmt::format("({}{:+}j)", scalar.to_double(), scalar.to_complex().imag());
}

Scalar load_element(const void* address, DType dtype) {
  return visit_dtype(dtype, [&]<class T>() -> Scalar {
    const T& value = *static_cast<const T*>(address);
    if constexpr (std::is_convertible_v<T, Scalar>) {
      return value;
    } else {
      return static_cast<float>(value);
    }
  });
}

void store_element(void* address, DType dtype, const Scalar& value) {
  visit_dtype(dtype, [&]<class T>() {
    const T converted = convert<T>(value);
    std::memcpy(address, &converted, sizeof(T));
  });
}

Scalar lowest_of(DType dtype) {
  return visit_dtype(dtype, []<class T>() -> Scalar {
    if constexpr (std::is_integral_v<T>) return std::numeric_limits<T>::lowest();
    return -kInfinity;
  });
}

Scalar highest_of(DType dtype) {
  return visit_dtype(dtype, []<class T>() -> Scalar {
    if constexpr (std::is_integral_v<T>) return std::numeric_limits<T>::max();
    return kInfinity;
  });
}

}  // namespace naught
