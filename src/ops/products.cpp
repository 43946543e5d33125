#include "naught/ops/products.h"

#include <cmath>

#include "base/element.h"
#include "base/fail.h"
#include "core/map.h"
#include "core/views.h"
#include "naught/ops/linalg.h"
#include "ops/contraction.h"
#include "ops/matrices.h"

namespace naught {
namespace {

void check_rank(const Tensor& x, std::string_view name, int rank) {
  if (x.ndim() != rank) fail<ValueError>("{} must be {}-D, not of shape {}", name, rank, x.shape());
}

/// For matrices, or equal batches of them.
void check_factors(const Tensor& x, const Tensor& y, int rank) {
  check_rank(x, "x", rank);
  check_rank(y, "y", rank);
  if (columns_of(x) != rows_of(y) || batch_of(x) != batch_of(y)) {
    fail<ValueError>("x has shape {} and y has shape {}; their {} sizes must match", x.shape(),
                     y.shape(), columns_of(x) != rows_of(y) ? "inner" : "batch");
  }
}

Tensor added_product(const Tensor& input, const Tensor& x, const Tensor& y, double beta,
                     double alpha) {
  static constinit const Formula kWeighted(
      Domain::kNumeric, [](Value input, Value product, Value beta, Value alpha) {
        return select(beta == 0, 0, beta * input) + alpha * product;
      });
  Shape shape = x.shape();
  shape[x.ndim() - 1] = columns_of(y);
  check_broadcasts_to(input.shape(), shape);
  const DType dtype = promote_types(input.dtype(), promote_types(x.dtype(), y.dtype()));
  if (!is_inexact(dtype)) {
    fail<TypeError>("the operands must be floating or complex, not {}", dtype);
  }
  if (beta == 1 && alpha == 1) {
    return matrix_product(convert(x, dtype), convert(y, dtype), convert(input, dtype));
  }
  const DType wide = computed_as(dtype);
  return map(kWeighted, {input, matrix_product(convert(x, wide), convert(y, wide)), beta, alpha},
             dtype);
}

/// The cheapest way to put brackets in a chain of matrices, by dynamic programming.
class Chain {
 public:
  explicit Chain(const std::vector<Tensor>& matrices)
      : matrices_(matrices), best_(matrices.size() * matrices.size()) {
    for (size_t span = 1; span < matrices.size(); ++span) {
      for (size_t first = 0, last = span; last < matrices.size(); ++first, ++last) {
        const double size =
            static_cast<double>(rows_of(matrices[first])) * columns_of(matrices[last]);
        best(first, last).cost = kInfinity;
        for (size_t cut = first; cut < last; ++cut) {
          const double cost = best(first, cut).cost + best(cut + 1, last).cost +
                              size * (static_cast<double>(columns_of(matrices[cut])) + 1);
          if (cost < best(first, last).cost) best(first, last) = {cost, cut};
        }
      }
    }
  }

  Tensor product(size_t first, size_t last) {
    if (first == last) return matrices_[first];
    const size_t cut = best(first, last).cut;
    return matmul(product(first, cut), product(cut + 1, last));
  }

 private:
  struct Choice {
    double cost = 0;
    size_t cut = 0;
  };

  Choice& best(size_t first, size_t last) { return best_[first * matrices_.size() + last]; }

  const std::vector<Tensor>& matrices_;
  std::vector<Choice> best_;
};

/// A copy of x whose `axis` is `times` as long: each element so many times in a row, or else the
/// whole axis again and again.
Tensor stretched(const Tensor& x, int axis, int64_t times, bool each) {
  Shape shape = x.shape();
  Shape split{shape.slice(0, axis).product(), shape[axis],
              shape.slice(axis + 1, x.ndim()).product()};
  split.insert(each ? 2 : 1, 1);
  const Tensor once = reshaped(x, split);
  split[each ? 2 : 1] = times;
  checked_count(split);
  shape[axis] *= times;
  return reshaped(broadcast(once, split), shape);
}

}  // namespace

Tensor mm(const Tensor& input, const Tensor& mat2) {
  const Call call;
  return matmul(input, mat2);
}

Tensor bmm(const Tensor& x, const Tensor& y) {
  const Call call;
  check_factors(x, y, 3);
  return matmul(x, y);
}

Tensor mv(const Tensor& x, const Tensor& vec) {
  const Call call;
  check_rank(x, "x", 2);
  check_rank(vec, "vec", 1);
  if (columns_of(x) != vec.numel()) {
    fail<ValueError>("x has shape {}, so vec must have {} elements, not {}", x.shape(),
                     columns_of(x), vec.numel());
  }
  return matmul(x, vec);
}

Tensor addmm(const Tensor& input, const Tensor& x, const Tensor& y, double beta, double alpha) {
  const Call call;
  check_factors(x, y, 2);
  return added_product(input, x, y, beta, alpha);
}

Tensor baddbmm(const Tensor& input, const Tensor& x, const Tensor& y, double beta, double alpha) {
  const Call call;
  check_factors(x, y, 3);
  return added_product(input, x, y, beta, alpha);
}

Tensor multi_dot(const std::vector<Tensor>& x) {
  const Call call;
  if (x.size() < 2) fail<ValueError>("x must hold at least 2 tensors, not {}", x.size());
  std::vector<Tensor> matrices = x;
  if (x.front().ndim() == 1) matrices.front() = as_row(x.front());
  if (x.back().ndim() == 1) matrices.back() = as_column(x.back());
  for (size_t i = 0; i < x.size(); ++i) {
    check_rank(matrices[i], describe("x[{}]", i), 2);
    if (i > 0 && columns_of(matrices[i - 1]) != rows_of(matrices[i])) {
      fail<ValueError>("x[{}] has shape {} and x[{}] has shape {}; their inner sizes must match",
                       i - 1, x[i - 1].shape(), i, x[i].shape());
    }
  }
  return reshaped(Chain(matrices).product(0, x.size() - 1),
                  x.front().shape().slice(0, x.front().ndim() - 1) +
                      x.back().shape().slice(1, x.back().ndim()));
}

Tensor bilinear(const Tensor& x1, const Tensor& x2, const Tensor& weight,
                const std::optional<Tensor>& bias) {
  const Call call;
  check_rank(x1, "x1", 2);
  check_rank(x2, "x2", 2);
  check_rank(weight, "weight", 3);
  const int64_t outputs = weight.shape()[0];
  if (rows_of(x1) != rows_of(x2) ||
      weight.shape() != Shape{outputs, columns_of(x1), columns_of(x2)}) {
    fail<ValueError>(
        "x1, x2 and weight must have shapes [b, i], [b, j] and [o, i, j], not {}, {} and {}",
        x1.shape(), x2.shape(), weight.shape());
  }
  if (bias && bias->shape() != Shape{1, outputs} && bias->shape() != Shape{outputs}) {
    fail<ValueError>("bias must have shape [1, {}], not {}", outputs, bias->shape());
  }
  const DType dtype = promote_types(promote_types(x1.dtype(), x2.dtype()), weight.dtype());
  if (!is_inexact(dtype)) {
    fail<TypeError>("the operands must be floating or complex, not {}", dtype);
  }
  const Tensor product = einsum("oij,bj,bi->bo", {convert(weight, computed_as(dtype)), x2, x1});
  return bias ? map(kSum, {product, *bias}, promote_types(dtype, bias->dtype()))
              : convert(product, dtype);
}

Tensor dot(const Tensor& x, const Tensor& y) {
  const Call call;
  if (x.shape() != y.shape() || x.ndim() < 1 || x.ndim() > 2) {
    fail<ValueError>("x and y must have one shape, of 1 or 2 axes, not {} and {}", x.shape(),
                     y.shape());
  }
  return reduce(kTimes, {x, y}, {.axes = AxisSet().set(x.ndim() - 1)});
}

Tensor vecdot(const Tensor& x, const Tensor& y, int64_t axis) {
  static constinit const Formula kConjugateTimes(Domain::kNumeric,
                                                 [](Value a, Value b) { return conj(a) * b; });
  const Call call;
  const DType common = promote_types(x.dtype(), y.dtype());
  const DType dtype = is_integer(common) ? DType::int64 : common;
  return reduce(kConjugateTimes, {convert(x, dtype), convert(y, dtype)},
                {.axes = normalize_axes(axis, std::max(x.ndim(), y.ndim()))});
}

Tensor inner(const Tensor& x, const Tensor& y) {
  const Call call;
  if (x.ndim() == 0 || y.ndim() == 0) return map(kTimes, {x, y});
  if (x.shape().back() != y.shape().back()) {
    fail<ValueError>("x has shape {} and y has shape {}; their last axes must match", x.shape(),
                     y.shape());
  }
  return tensordot(x, y, {-1});
}

Tensor outer(const Tensor& x, const Tensor& y) {
  const Call call;
  return map(kTimes, {reshaped(x, {x.numel(), 1}), reshaped(y, {y.numel()})});
}

Tensor kron(const Tensor& x, const Tensor& y) {
  const Call call;
  const int rank = std::max(x.ndim(), y.ndim());
  Tensor left = reshaped(x, Shape::filled(rank - x.ndim(), 1) + x.shape());
  Tensor right = reshaped(y, Shape::filled(rank - y.ndim(), 1) + y.shape());
  // Each axis becomes two, of the blocks and within them, as long as a tensor can have so many.
  Shape blocks;
  Shape within;
  Shape result;
  for (int axis = 0; axis < rank; ++axis) {
    const int64_t count = left.shape()[axis];
    const int64_t size = right.shape()[axis];
    result.push_back(checked_count({count, size}));
    if (axis < 2 * rank - kMaxRank) {
      left = stretched(left, axis, size, true);
      right = stretched(right, axis, count, false);
      within = blocks = result;
    } else {
      blocks = blocks + Shape{count, 1};
      within = within + Shape{1, size};
    }
  }
  return reshaped(map(kTimes, {reshaped(left, blocks), reshaped(right, within)}), result);
}

Tensor cross(const Tensor& x, const Tensor& y, std::optional<int64_t> axis) {
  static constinit const Formula kMinor(
      Domain::kNumeric, [](Value a, Value b, Value c, Value d) { return a * b - c * d; });
  constexpr int64_t kUnspecified = 9;
  const Call call;
  const Shape shape = space_of({x, y}).shape;
  const int along = axis.value_or(kUnspecified) == kUnspecified
                        ? static_cast<int>(std::ranges::find(shape, 3) - shape.begin())
                        : normalize_axis(*axis, shape.rank());
  const auto parts = [&](const Tensor& side) {
    const int own = along - (shape.rank() - side.ndim());
    if (own < 0 || own >= side.ndim() || side.shape()[own] != 3) {
      fail<ValueError>(
          "x has shape {} and y has shape {}; the axis of the product must have size 3 in both",
          x.shape(), y.shape());
    }
    return pieces(side, own, {1, 1, 1});
  };
  const std::vector<Tensor> a = parts(x);
  const std::vector<Tensor> b = parts(y);
  const auto minor = [&](int i, int j) { return map(kMinor, {a[i], b[j], a[j], b[i]}); };
  return joined({minor(1, 2), minor(2, 0), minor(0, 1)}, along);
}

}  // namespace naught
