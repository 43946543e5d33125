#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

// The 16-bit floats are only stored; arithmetic is in float32. The conversions round to nearest
// even and have no branch, so that loops over them vectorise.

namespace naught {

struct Float16 {
  uint16_t bits;

  Float16() = default;
  explicit Float16(float value) {
    const auto all = std::bit_cast<uint32_t>(value);
    const uint32_t magnitude = all & 0x7fffffffU;
    // Next to 0.5 a float32's last place is 2^-24, that of a subnormal float16.
    const uint32_t subnormal =
        std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - 0x3f000000U;
    const uint32_t rounded = magnitude - (112U << 23) + 0xfffU + ((magnitude >> 13) & 1U);
    const uint32_t normal = std::min(rounded >> 13, 0x7c00U);
    const uint32_t number = magnitude < (113U << 23) ? subnormal : normal;
    bits = static_cast<uint16_t>((magnitude > 0x7f800000U ? 0x7e00U : number) | (all >> 31 << 15));
  }
  operator float() const {
    const uint32_t shifted = (bits & 0x7fffU) << 13;
    const auto number = std::bit_cast<uint32_t>(std::bit_cast<float>(shifted) * 0x1p112F);
    const uint32_t magnitude = shifted >= (31U << 23) ? shifted | 0x7f800000U : number;
    return std::bit_cast<float>(magnitude | ((bits & 0x8000U) << 16));
  }
};

struct BFloat16 {
  uint16_t bits;

  BFloat16() = default;
  explicit BFloat16(float value) {
    const auto all = std::bit_cast<uint32_t>(value);
    const uint32_t rounded = all + 0x7fffU + ((all >> 16) & 1U);
    bits = static_cast<uint16_t>((all & 0x7fffffffU) > 0x7f800000U ? 0x7fc0U : rounded >> 16);
  }
  operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }
};

}  // namespace naught
