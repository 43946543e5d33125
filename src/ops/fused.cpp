#include "core/matmul.h"
#include "core/views.h"
#include "expr/special.h"
#include "naught/ops/attention.h"
#include "naught/ops/linalg.h"
#include "ops/row_norm.h"
#include "ops/softmax.h"
#include "ops/widened.h"

namespace naught {
namespace {

Tensor quantized(const Tensor& x, double scale, int64_t round_type, double highest, double lowest) {
  static constinit const Formula kQuantized(
      Domain::kAny, [](Value x, Value factor, Raw away, Value lowest, Value highest) {
        const Value scaled = x * factor;
        const Value is_half = abs(scaled - trunc(scaled)) == 0.5;
        const Value whole = select(away & is_half, trunc(scaled) + sign(scaled), round(scaled));
        return min(max(whole, lowest), highest);
      });
  if (round_type != 0 && round_type != 1) {
    fail<ValueError>("quant_round_type must be 0 or 1, not {}", round_type);
  }
  if (!(-128 <= lowest && lowest <= highest && highest <= 127)) {
    fail<ValueError>("quant_min_bound {} and quant_max_bound {} must be in order within int8",
                     lowest, highest);
  }
  return map(kQuantized, {x, scale * highest, round_type == 1, lowest, highest}, DType::int8);
}

}  // namespace

Results fused_rms_norm(const Tensor& x, const std::optional<Tensor>& norm_weight,
                       const std::optional<Tensor>& norm_bias, double epsilon,
                       int64_t begin_norm_axis, const std::optional<Tensor>& bias,
                       const std::optional<Tensor>& residual, double quant_scale,
                       int64_t quant_round_type, double quant_max_bound, double quant_min_bound) {
  static constinit const Formula kSumOfThree(Domain::kFloating,
                                             [](Value a, Value b, Value c) { return a + b + c; });
  const Call call;
  require_floating(x, "x");
  const int first_axis = normalize_axis(begin_norm_axis, x.ndim());
  const Shape row = x.shape().slice(first_axis, x.ndim());
  if (bias && bias->shape() != row) require_shape(*bias, "bias", {row.product()});
  if (residual) require_shape(*residual, "residual", x.shape());
  const bool quantizes = quant_scale > 0;

  Tensor total = quantizes ? widened(x) : x;
  if (bias || residual) {
    const Tensor shift = bias ? reshaped(*bias, row) : Tensor();
    total = map(kSumOfThree,
                {x, bias ? Operand(shift) : Operand(0), residual ? Operand(*residual) : Operand(0)},
                computed_as(x.dtype()));
  }
  const Tensor y = row_norm(total, first_axis, norm_weight, norm_bias, epsilon, /*centres=*/false);
  return {quantizes ? quantized(y, quant_scale, quant_round_type, quant_max_bound, quant_min_bound)
                    : convert(y, x.dtype()),
          total.impl() == x.impl() ? reshaped(x, x.shape()) : convert(total, x.dtype())};
}

Tensor fused_linear(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias,
                    bool transpose_weight, bool trans_x) {
  const Call call;
  require_floating(x, "x");
  const auto oriented = [](const Tensor& side, bool transposed) {
    return transposed && side.ndim() > 1 ? matrix_transpose(side) : side;
  };
  return linear(oriented(x, trans_x), oriented(weight, transpose_weight), bias);
}

Tensor swiglu(const Tensor& x, const std::optional<Tensor>& y) {
  static constinit const Formula kGated(
      Domain::kFloating, [](Value gate, Value y) { return gate * expr::sigmoid(gate) * y; });
  const Call call;
  require_floating(x, "x");
  if (y) return map(kGated, {x, *y});
  if (x.ndim() == 0 || x.shape().back() % 2 != 0) {
    fail<ValueError>("without y, x needs an even last axis, but has shape {}", x.shape());
  }
  const int64_t half = x.shape().back() / 2;
  const std::vector<Tensor> halves = pieces(x, x.ndim() - 1, {half, half});
  return map(kGated, {halves[0], halves[1]});
}

Tensor softmax_mask_fuse(const Tensor& x, const Tensor& mask) {
  const Call call;
  require_floating(x, "x");
  require_floating(mask, "mask");
  check_broadcasts_to(mask.shape(), x.shape());
  return convert(softmax_or_zeros(map(kSum, {x, mask}, computed_as(x.dtype()))), x.dtype());
}

}  // namespace naught
