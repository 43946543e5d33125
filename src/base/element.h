#pragma once

#include <cstddef>

#include "base/half.h"
#include "naught/scalar.h"

// Dtypes as C++ types, and single elements in host memory.

namespace naught {

/// 0 for bool, 1 for integers, 2 for floating and 3 for complex dtypes.
constexpr int category_of(DType dtype) {
  return int{dtype >= DType::uint8} + int{is_inexact(dtype)} + int{is_complex(dtype)};
}
constexpr DType real_of(DType dtype) {
  if (!is_complex(dtype)) return dtype;
  return dtype == DType::complex64 ? DType::float32 : DType::float64;
}
constexpr DType complex_of(DType dtype) {
  return real_of(dtype) == DType::float64 ? DType::complex128 : DType::complex64;
}
/// The dtype that arithmetic on `dtype` is done in.
constexpr DType computed_as(DType dtype) {
  if (dtype >= DType::uint8 && dtype <= DType::int16) return DType::int32;
  return dtype == DType::float16 || dtype == DType::bfloat16 ? DType::float32 : dtype;
}

template <class T>
inline constexpr bool kIsComplex = false;
template <class T>
inline constexpr bool kIsComplex<std::complex<T>> = true;

/// Calls `visitor.template operator()<T>()` for a dtype that arithmetic is done in, bool aside.
template <class Visitor>
decltype(auto) visit_computed(DType dtype, Visitor&& visitor) {
  switch (dtype) {
    case DType::int32: return visitor.template operator()<int32_t>();
    case DType::int64: return visitor.template operator()<int64_t>();
    case DType::float32: return visitor.template operator()<float>();
    case DType::float64: return visitor.template operator()<double>();
    case DType::complex64: return visitor.template operator()<std::complex<float>>();
    default: return visitor.template operator()<std::complex<double>>();
  }
}

/// Likewise for any dtype.
template <class Visitor>
decltype(auto) visit_dtype(DType dtype, Visitor&& visitor) {
  switch (dtype) {
    case DType::boolean: return visitor.template operator()<bool>();
    case DType::uint8: return visitor.template operator()<uint8_t>();
    case DType::int8: return visitor.template operator()<int8_t>();
    case DType::int16: return visitor.template operator()<int16_t>();
    case DType::float16: return visitor.template operator()<Float16>();
    case DType::bfloat16: return visitor.template operator()<BFloat16>();
    default: return visit_computed(dtype, visitor);
  }
}

/// Likewise with a type that only has the right size, for moving elements.
template <class Visitor>
decltype(auto) visit_size(int64_t size, Visitor&& visitor) {
  switch (size) {
    case 1: return visitor.template operator()<uint8_t>();
    case 2: return visitor.template operator()<uint16_t>();
    case 4: return visitor.template operator()<uint32_t>();
    case 8: return visitor.template operator()<uint64_t>();
    default: return visitor.template operator()<std::array<uint64_t, 2>>();
  }
}

/// Room for one element of any dtype.
struct alignas(16) Element {
  std::array<std::byte, 16> bytes;
};

Scalar load_element(const void* address, DType dtype);
/// Throws if an integer dtype cannot hold the value, or a real dtype is given an imaginary part.
void store_element(void* address, DType dtype, const Scalar& value);

/// The smallest and largest values; infinite for floating dtypes.
Scalar lowest_of(DType dtype);
Scalar highest_of(DType dtype);

}  // namespace naught
