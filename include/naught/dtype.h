#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace naught {

/// Ordered by category (bool, integer, floating, complex), then by width.
enum class DType : uint8_t {
  boolean,
  uint8,
  int8,
  int16,
  int32,
  int64,
  float16,
  bfloat16,
  float32,
  float64,
  complex64,
  complex128,
};
inline constexpr int kDTypeCount = 12;

inline constexpr std::array<int8_t, kDTypeCount> kDTypeSizes{1, 1, 1, 2, 4, 8, 2, 2, 4, 8, 8, 16};
constexpr int64_t size_of(DType dtype) { return kDTypeSizes[static_cast<size_t>(dtype)]; }
constexpr bool is_integer(DType dtype) { return dtype >= DType::uint8 && dtype <= DType::int64; }
constexpr bool is_floating(DType dtype) {
  return dtype >= DType::float16 && dtype <= DType::float64;
}
constexpr bool is_complex(DType dtype) { return dtype >= DType::complex64; }
/// Floating or complex: the dtypes that carry gradients.
constexpr bool is_inexact(DType dtype) { return dtype >= DType::float16; }

std::string_view name_of(DType dtype);
DType parse_dtype(std::string_view name);

/// The narrowest dtype that both convert to.
DType promote_types(DType a, DType b);

/// The dtype of new floating tensors; float32 until it is set.
DType get_default_dtype();
void set_default_dtype(DType dtype);

template <class T>
consteval DType dtype_of() {
  if (std::is_same_v<T, bool>) return DType::boolean;
  if (std::is_same_v<T, uint8_t>) return DType::uint8;
  if (std::is_same_v<T, int8_t>) return DType::int8;
  if (std::is_same_v<T, int16_t>) return DType::int16;
  if (std::is_same_v<T, int32_t>) return DType::int32;
  if (std::is_same_v<T, int64_t>) return DType::int64;
  if (std::is_same_v<T, float>) return DType::float32;
  if (std::is_same_v<T, double>) return DType::float64;
  if (std::is_same_v<T, std::complex<float>>) return DType::complex64;
  if (std::is_same_v<T, std::complex<double>>) return DType::complex128;
  throw "this C++ type has no dtype";
}

}  // namespace naught
