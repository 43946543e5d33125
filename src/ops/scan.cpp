#include "naught/ops/scan.h"

#include "base/fail.h"
#include "core/map.h"
#include "core/scan.h"
#include "core/views.h"

namespace naught {
namespace {

Tensor running(const Tensor& x, std::optional<int64_t> axis, DType dtype, bool multiplies) {
  if (dtype == DType::boolean) fail<TypeError>("dtype must not be bool");
  const int along = normalize_axis(axis.value_or(0), x.ndim());
  const bool flat = !axis || x.ndim() == 0;
  const Tensor values = convert(flat && x.ndim() != 1 ? reshaped(x, {x.numel()}) : x, dtype);
  const Tensor result = multiplies ? scan(values, {}, along) : scan({}, values, along);
  return axis && flat ? reshaped(result, x.shape()) : result;
}

}  // namespace

Tensor cumsum(const Tensor& x, std::optional<int64_t> axis, std::optional<DType> dtype) {
  const Call call;
  return running(x, axis, dtype.value_or(is_inexact(x.dtype()) ? x.dtype() : DType::int64), false);
}

Tensor cumprod(const Tensor& x, std::optional<int64_t> dim, std::optional<DType> dtype) {
  const Call call;
  return running(x, dim, dtype.value_or(x.dtype() == DType::boolean ? DType::int64 : x.dtype()),
                 true);
}

}  // namespace naught
