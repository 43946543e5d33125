#pragma once

#include <complex>
#include <concepts>
#include <cstdint>
#include <limits>

#include "naught/dtype.h"

namespace naught {

inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// A plain number. In promotion only its category counts, so `x * 2.0` keeps a float32 `x`.
class Scalar {
 public:
  Scalar() = default;
  template <std::integral T>
  Scalar(T value)
      : dtype_(std::same_as<T, bool> ? DType::boolean : DType::int64),
        integer_(static_cast<int64_t>(value)),
        number_(static_cast<double>(value)) {}
  template <std::floating_point T>
  Scalar(T value) : dtype_(DType::float64), number_(static_cast<double>(value)) {}
  template <std::floating_point T>
  Scalar(std::complex<T> value) : dtype_(DType::complex128), number_(value) {}

  /// boolean, int64, float64 or complex128.
  DType dtype() const { return dtype_; }
  bool to_bool() const { return number_ != 0.0; }
  /// Truncates toward zero. Throws if the value is NaN or beyond int64.
  int64_t to_int() const;
  double to_double() const { return number_.real(); }
  std::complex<double> to_complex() const { return number_; }

 private:
  DType dtype_ = DType::int64;
  int64_t integer_ = 0;
  std::complex<double> number_;
};

}  // namespace naught
