#include "naught/ops/creation.h"

#include <cmath>

#include "base/fail.h"
#include "core/map.h"
#include "core/views.h"
#include "ops/shared_formulas.h"

namespace naught {
namespace {

int64_t arange_count(const Scalar& start, const Scalar& end, const Scalar& step, bool whole) {
  if (step.to_double() == 0) fail<ValueError>("step must not be 0");
  // long double holds any int64, and any difference of two, exactly.
  const auto exact = [&](const Scalar& value) {
    return whole ? static_cast<long double>(value.to_int()) : value.to_double();
  };
  const long double steps = (exact(end) - exact(start)) / exact(step);
  const long double count = std::ceil(whole ? steps : static_cast<double>(steps));
  if (!(count < 0x1p62L)) {
    fail<ValueError>("cannot count the steps of {} from {} to {}", step, start, end);
  }
  return static_cast<int64_t>(std::max(count, 0.0L));
}

}  // namespace

Tensor empty(const Shape& shape, std::optional<DType> dtype) {
  const Call call;
  return make_tensor(current_backend(), shape, dtype.value_or(get_default_dtype()));
}

Tensor zeros(const Shape& shape, std::optional<DType> dtype) {
  const Call call;
  return full(shape, 0, dtype);
}

Tensor ones(const Shape& shape, std::optional<DType> dtype) {
  const Call call;
  return full(shape, 1, dtype);
}

Tensor full(const Shape& shape, Scalar fill_value, std::optional<DType> dtype) {
  const Call call;
  const DType own = fill_value.dtype();
  const DType fallback = own == DType::boolean || is_complex(own) ? own : get_default_dtype();
  return filled(shape, fill_value, dtype.value_or(fallback), get_device());
}

Tensor empty_like(const Tensor& x, std::optional<DType> dtype) {
  const Call call;
  return make_tensor(backend_for(x.place()), x.shape(), dtype.value_or(x.dtype()));
}

Tensor zeros_like(const Tensor& x, std::optional<DType> dtype) {
  const Call call;
  return full_like(x, 0, dtype);
}

Tensor ones_like(const Tensor& x, std::optional<DType> dtype) {
  const Call call;
  return full_like(x, 1, dtype);
}

Tensor full_like(const Tensor& x, Scalar fill_value, std::optional<DType> dtype) {
  const Call call;
  return filled(x.shape(), fill_value, dtype.value_or(x.dtype()), x.place());
}

Tensor arange(Scalar start, std::optional<Scalar> end, Scalar step, std::optional<DType> dtype) {
  static constinit const Formula kSteps(
      Domain::kAny, [](Raw start, Raw step) { return start + position_of(start) * step; });
  const Call call;
  const Scalar first = end ? start : 0;
  const Scalar last = end.value_or(start);
  const DType widest = std::max({first.dtype(), last.dtype(), step.dtype()});
  if (is_complex(widest)) fail<TypeError>("start, end and step must be real");
  const bool whole = !is_floating(widest);
  const DType result = dtype.value_or(whole ? DType::int64 : get_default_dtype());
  int64_t count = arange_count(first, last, step, whole);
  // A last step that falls short of the end by rounding alone, as in (1, 1.3, 0.1), is not taken.
  const double left =
      (last.to_double() - first.to_double()) / step.to_double() - static_cast<double>(count - 1);
  if (!whole && result != DType::float64 && count > 1 && left < 1e-9) --count;
  return generate(kSteps, {first, step}, {count}, result, get_device());
}

Tensor linspace(double start, double stop, int64_t num, std::optional<DType> dtype) {
  static constinit const Formula kSpaced(Domain::kAny, [](Raw start, Raw stop, Raw gaps) {
    const Value at = position_of(start);
    return select(at == gaps, stop, start + at * ((stop - start) / gaps));
  });
  const Call call;
  return generate(kSpaced, {start, stop, std::max<int64_t>(num, 2) - 1}, {num},
                  dtype.value_or(get_default_dtype()), get_device());
}

Tensor eye(int64_t num_rows, std::optional<int64_t> num_columns, std::optional<DType> dtype) {
  const Call call;
  const Shape shape{num_rows, num_columns.value_or(num_rows)};
  checked_count(shape);
  return map(kSamePosition,
             {unsqueezed(iota(shape[0], get_device()), 1), iota(shape[1], get_device())},
             dtype.value_or(get_default_dtype()));
}

Tensor clone(const Tensor& x) {
  const Call call;
  return copy(x, x.dtype());
}

Tensor contiguous(const Tensor& x) {
  const Call call;
  return dense_copy_if_needed(x);
}

Tensor cast(const Tensor& x, DType dtype) {
  const Call call;
  return copy(x, dtype);
}

Tensor astype(const Tensor& x, DType dtype) {
  const Call call;
  return convert(x, dtype);
}

Tensor numel(const Tensor& x) {
  const Call call;
  return filled({}, x.numel(), DType::int64, x.place());
}

}  // namespace naught
