#include "naught/ops/logic.h"

#include "base/fail.h"
#include "core/index.h"
#include "core/map.h"
#include "core/views.h"
#include "naught/ops/sorting.h"

namespace naught {
namespace {

constinit const Formula kClose(Domain::kInexact, [](Value x, Value y, Value rtol, Value atol,
                                                    Raw equal_nan) {
  const Value near = abs(x - y) <= atol + rtol * abs(y);
  return (x == y) | (near & is_finite(x) & is_finite(y)) | (equal_nan & is_nan(x) & is_nan(y));
});

constinit const Formula kEqual(Domain::kComparison, [](Value x, Value y) { return x == y; });

Tensor everywhere(const Formula& test, Operands operands) {
  return reduce(test, operands, {.reducer = Reducer::min, .axes = AxisSet().set()});
}

/// Whether `count` is a shift that every machine defines. Narrow integers are shifted as int32.
Value is_within_width(const Value& count) {
  if (count.type() == DType::boolean) fail<TypeError>("{} is not supported", count.type());
  return (count >= 0) & (count < 8.0 * static_cast<double>(size_of(count.type())));
}

Value shifted_right(const Value& x, const Value& count) {
  const Value within = is_within_width(count);
  return select(within, x >> select(within, count, 0), 0);
}

}  // namespace

Tensor bitwise_left_shift(const Operand& x, const Operand& y, bool /*is_arithmetic*/) {
  static constinit const Formula kLeft(Domain::kIntegral, [](Value x, Value count) {
    const Value within = is_within_width(count);
    return select(within, x << select(within, count, 0), 0);
  });
  const Call call;
  return map(kLeft, {x, y});
}

Tensor bitwise_right_shift(const Operand& x, const Operand& y, bool is_arithmetic) {
  static constinit const Formula kArithmetic(Domain::kIntegral, [](Value x, Value count) {
    const Value sign = -(x < 0);
    return shifted_right(x ^ sign, count) ^ sign;
  });
  static constinit const Formula kLogical(
      Domain::kIntegral, [](Value x, Value count, Raw own_bits) {
        return shifted_right(x & cast(own_bits, x.type()), count);
      });
  const Call call;
  if (is_arithmetic) return map(kArithmetic, {x, y});
  const int64_t width = 8 * size_of(kArithmetic.specialize({x, y}).outputs[0].dtype);
  return map(kLogical, {x, y, static_cast<int64_t>(~uint64_t{0} >> (64 - width))});
}

Tensor is_empty(const Tensor& x) {
  const Call call;
  return filled({}, x.numel() == 0, DType::boolean, x.place());
}

Tensor isclose(const Tensor& x, const Tensor& y, double rtol, double atol, bool equal_nan) {
  const Call call;
  return map(kClose, {x, y, rtol, atol, equal_nan});
}

Tensor allclose(const Tensor& x, const Tensor& y, double rtol, double atol, bool equal_nan) {
  const Call call;
  return everywhere(kClose, {x, y, rtol, atol, equal_nan});
}

Tensor isin(const Tensor& x, const Tensor& test_x, bool /*assume_unique*/, bool invert) {
  constexpr int64_t kMostComparedInTurn = 8;
  const Call call;
  const DType dtype = promote_types(x.dtype(), test_x.dtype());
  if (is_complex(dtype)) fail<TypeError>("{} is not supported", dtype);
  const int64_t count = test_x.numel();
  const Tensor sought = reshaped(convert(x.detach(), dtype), {x.numel()});
  const Tensor members = reshaped(convert(test_x.detach(), dtype), {count});
  Tensor found;
  if (count <= kMostComparedInTurn) {
    found = reduce(kEqual, {sought, unsqueezed(members, 1)}, {Reducer::max, AxisSet().set(0)});
  } else {
    // What lies beyond all the others is compared with the last.
    const Tensor ordered = sort(members);
    const Tensor places = searchsorted(narrowed(ordered, 0, 0, count - 1), sought);
    found = map(kEqual, {sought, lookup(ordered, {places})});
  }
  return reshaped(invert ? logical_not(found) : found, x.shape());
}

Tensor equal_all(const Tensor& x, const Tensor& y) {
  const Call call;
  if (x.shape() != y.shape()) return filled({}, false, DType::boolean, x.place());
  return everywhere(kEqual, {x, y});
}

}  // namespace naught
