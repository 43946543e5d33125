#include "base/element.h"
#include "base/fail.h"
#include "core/map.h"
#include "core/views.h"
#include "naught/operators.h"
#include "naught/ops/diagonals.h"
#include "naught/ops/products.h"
#include "naught/ops/reduction.h"
#include "ops/matrices.h"

namespace naught {
namespace {

DType result_dtype(const Tensor& x) {
  return is_inexact(x.dtype()) ? x.dtype() : get_default_dtype();
}

/// A row for each variable, in the dtype that they are computed in.
Tensor variables_of(const Tensor& x, bool rowvar) {
  if (x.ndim() != 1 && x.ndim() != 2) {
    fail<ValueError>("x must have 1 or 2 axes, not shape {}", x.shape());
  }
  const Tensor values = convert(x, computed_as(result_dtype(x)));
  if (x.ndim() == 1) return as_row(values);
  return rowvar ? values : matrix_transpose(values);
}

/// Ones if none are given.
Tensor checked_weights(const std::optional<Tensor>& given, std::string_view name,
                       const Tensor& variables, bool whole) {
  const DType dtype = real_of(variables.dtype());
  const Shape shape{columns_of(variables)};
  if (!given) return filled(shape, 1, dtype, variables.place());
  if (is_complex(given->dtype())) fail<TypeError>("{} must be real, not {}", name, given->dtype());
  if (given->shape() != shape) {
    fail<ValueError>("{} must have shape {}, with a weight for each observation, not {}", name,
                     shape, given->shape());
  }
  Tensor weights = convert(*given, dtype);
  const Tensor values = weights.detach();
  if (any(whole ? (values < 0) | (values != floor(values)) : values < 0).item().to_bool()) {
    fail<ValueError>("{} must {}not be negative", name, whole ? "be whole numbers, and " : "");
  }
  return weights;
}

Tensor covariances(const Tensor& variables, bool ddof, const std::optional<Tensor>& fweights,
                   const std::optional<Tensor>& aweights) {
  const Tensor trust = checked_weights(aweights, "aweights", variables, false);
  const Tensor weights = checked_weights(fweights, "fweights", variables, true) * trust;
  const Tensor total = sum(weights);
  const Tensor centred = variables - as_column(vecdot(weights, variables) / total);
  const Tensor count = ddof ? clip(total - dot(weights, trust) / total, 0) : total;
  return matrix_product(centred * weights, adjoint(centred)) / count;
}

Tensor finished(const Tensor& matrix, const Tensor& x) {
  return convert(rows_of(matrix) == 1 ? reshaped(matrix, {}) : matrix, result_dtype(x));
}

}  // namespace

Tensor cov(const Tensor& x, bool rowvar, bool ddof, const std::optional<Tensor>& fweights,
           const std::optional<Tensor>& aweights) {
  const Call call;
  return finished(covariances(variables_of(x, rowvar), ddof, fweights, aweights), x);
}

Tensor corrcoef(const Tensor& x, bool rowvar) {
  static constinit const Formula kCorrelation(
      Domain::kAny, [](Value joint, Value down, Value across) {
        const auto clipped = [](const Value& r) { return select(abs(r) > 1, sign(r), r); };
        const Value r = joint / sqrt(real(down)) / sqrt(real(across));
        return r.is_complex() ? make_complex(clipped(real(r)), clipped(imag(r))) : clipped(r);
      });
  const Call call;
  const Tensor joint = covariances(variables_of(x, rowvar), false, {}, {});
  const Tensor variances = diagonal(joint);
  return finished(map(kCorrelation, {joint, as_column(variances), variances}), x);
}

}  // namespace naught
