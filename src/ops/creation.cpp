#include "naught/ops/creation.h"

#include <cmath>

#include "base/fail.h"
#include "core/map.h"
#include "core/views.h"
#include "naught/in_place.h"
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

/// One of the values that part the way from start to stop into equal gaps.
Value spaced(const Value& start, const Value& stop, const Value& gaps) {
  const Value at = position_of(start);
  return select(at == gaps, stop, start + at * ((stop - start) / gaps));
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
  static constinit const Formula kSpaced(
      Domain::kAny, [](Raw start, Raw stop, Raw gaps) { return spaced(start, stop, gaps); });
  const Call call;
  return generate(kSpaced, {start, stop, std::max<int64_t>(num, 2) - 1}, {num},
                  dtype.value_or(get_default_dtype()), get_device());
}

Tensor logspace(double start, double stop, int64_t num, double base, std::optional<DType> dtype) {
  static constinit const Formula kPowers(Domain::kAny, [](Raw start, Raw stop, Raw gaps, Raw base) {
    return pow(base, spaced(start, stop, gaps));
  });
  const Call call;
  return generate(kPowers, {start, stop, std::max<int64_t>(num, 2) - 1, base}, {num},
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

Tensor fill_(Tensor x, const Operand& value) {
  const Call call;
  overwrite(x, value);
  return x;
}

Tensor zero_(Tensor x) {
  const Call call;
  return fill_(std::move(x), 0);
}

Tensor clone(const Tensor& x) {
  const Call call;
  return copy(x, x.dtype());
}

Tensor assign(const Tensor& x, std::optional<Tensor> output) {
  const Call call;
  if (!output) return clone(x);
  if (output->shape() != x.shape() || output->dtype() != x.dtype()) {
    if (!output->stop_gradient()) {
      fail<ValueError>(
          "output takes gradients, so its shape {} and dtype {} cannot change to {} and {}",
          output->shape(), output->dtype(), x.shape(), x.dtype());
    }
    output->set_data(make_tensor(array_of(*output).backend(), x.shape(), x.dtype()));
  }
  // A leaf that collects gradients stays one.
  Tensor target = output->is_leaf() && !output->stop_gradient() ? output->detach() : *output;
  overwrite(target, x.to(output->place()));
  return *output;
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

Tensor shape_tensor(const Tensor& input) {
  const Call call("shape");
  const DeviceGuard guard(input.place());
  return Tensor::from_host(input.shape().begin(), {input.ndim()}, DType::int64);
}

Tensor rank_tensor(const Tensor& input) {
  const Call call("rank");
  return filled({}, input.ndim(), DType::int32, input.place());
}

}  // namespace naught
