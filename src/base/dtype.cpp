#include "naught/dtype.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/call.h"
#include "base/default_dtype.h"
#include "base/element.h"
#include "base/fail.h"

namespace naught {
namespace {

constexpr std::array<std::string_view, kDTypeCount> kNames{
    "bool",    "uint8",    "int8",    "int16",   "int32",     "int64",
    "float16", "bfloat16", "float32", "float64", "complex64", "complex128"};

std::atomic<DType> default_dtype{DType::float32};
/// Never `boolean`, which stands for none.
constinit thread_local DType guarded_dtype = DType::boolean;
/// While there is none, the slower thread-local is not read.
std::atomic<int> guards = 0;

}  // namespace

std::string_view name_of(DType dtype) { return kNames[static_cast<size_t>(dtype)]; }

DType parse_dtype(std::string_view name) {
  const auto* found = std::ranges::find(kNames, name);
  if (found == kNames.end()) fail<TypeError>("'{}' is not a supported dtype", name);
  return static_cast<DType>(found - kNames.begin());
}

DType promote_types(DType a, DType b) {
  const DType low = std::min(a, b);
  const DType high = std::max(a, b);
  if (low == DType::uint8 && high == DType::int8) return DType::int16;
  if (low == DType::float16 && high == DType::bfloat16) return DType::float32;
  if (is_complex(high) && low == DType::float64) return DType::complex128;
  return high;
}

DType get_default_dtype() {
  const bool guarded =
      guards.load(std::memory_order_relaxed) > 0 && guarded_dtype != DType::boolean;
  return guarded ? guarded_dtype : default_dtype.load(std::memory_order_relaxed);
}

DefaultDTypeGuard::DefaultDTypeGuard(DType dtype) {
  if (dtype == get_default_dtype()) return;
  previous_ = std::exchange(guarded_dtype, dtype);
  ++guards;
}

DefaultDTypeGuard::~DefaultDTypeGuard() {
  if (!previous_) return;
  guarded_dtype = *previous_;
  --guards;
}

void set_default_dtype(DType dtype) {
  const Call call;
  if (!is_floating(dtype)) fail<TypeError>("the default dtype must be floating, not {}", dtype);
  default_dtype = dtype;
}

}  // namespace naught
