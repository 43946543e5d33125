#include "naught/ops/embedding_loss.h"

#include "core/views.h"
#include "naught/ops/classification.h"
#include "naught/ops/lengths.h"
#include "naught/ops/linalg.h"
#include "ops/reduced_loss.h"
#include "ops/shared_formulas.h"
#include "ops/widened.h"

namespace naught {
namespace {

constinit const Formula kProduct(Domain::kAny, [](Value a, Value b) { return a * b; });
constinit const Formula kSquare(Domain::kAny, [](Value x) { return x * x; });

DType floating_pair(const Tensor& a, const Tensor& b) {
  const DType dtype = promote_types(a.dtype(), b.dtype());
  if (!is_floating(dtype)) fail<TypeError>("the vectors must be floating, not {}", dtype);
  return dtype;
}

/// What the cosines along one axis are made of, in at least float32.
struct Products {
  Products(const Tensor& first, const Tensor& second, int64_t axis)
      : dtype(floating_pair(first, second)) {
    const Tensor a = convert(first, computed_as(dtype));
    const Tensor b = convert(second, computed_as(dtype));
    const Shape shape = space_of({a, b}).shape;
    const Reduction sum{.axes = normalize_axes(axis, shape.rank())};
    // A norm counts each repetition along the axis, but is not repeated along the others.
    const Shape line = reduced_shape(shape, ~sum.axes, true);
    const auto squared_norm = [&](const Tensor& x) {
      return reduce(kSquare, {broadcast(x, broadcast_shapes(x.shape(), line))}, sum);
    };
    dot = reduce(kProduct, {a, b}, sum);
    first_square = squared_norm(a);
    second_square = squared_norm(b);
  }

  DType dtype;
  Tensor dot;
  Tensor first_square;
  Tensor second_square;
};

}  // namespace

Tensor cosine_similarity(const Tensor& x1, const Tensor& x2, int64_t axis, double eps) {
  static constinit const Formula kCosine(Domain::kAny, [](Value dot, Value a, Value b, Value eps) {
    const Value norms = sqrt(a) * sqrt(b);
    return dot / select(norms < eps, eps, norms);
  });
  const Call call;
  const Products products(x1, x2, axis);
  return map(kCosine, {products.dot, products.first_square, products.second_square, eps},
             products.dtype);
}

Tensor pairwise_distance(const Tensor& x, const Tensor& y, double p, double epsilon, bool keepdim) {
  static constinit const Formula kOffset(
      Domain::kAny, [](Value a, Value b, Value epsilon) { return a - b + epsilon; });
  static constinit const Formula kSquaredOffset(Domain::kAny, [](Value a, Value b, Value epsilon) {
    return (a - b + epsilon) * (a - b + epsilon);
  });
  const Call call;
  const DType dtype = floating_pair(x, y);
  if (p != 2) {
    return convert(vector_norm(map(kOffset, {x, y, epsilon}, computed_as(dtype)), p, -1, keepdim),
                   dtype);
  }
  const Reduction sum{Reducer::sum, normalize_axes(-1, std::max(x.ndim(), y.ndim())), keepdim};
  return map(kSquareRoot, {reduce(kSquaredOffset, {x, y, epsilon}, sum, computed_as(dtype))},
             dtype);
}

Tensor cosine_embedding_loss(const Tensor& input1, const Tensor& input2, const Tensor& label,
                             double margin, std::string_view reduction, double empty) {
  static constinit const Formula kLoss(
      Domain::kAny, [](Value dot, Value a, Value b, Raw y, Value margin) {
        constexpr double kLeastSquare = 1e-11;
        const Value cosine = dot / (sqrt(a + kLeastSquare) * sqrt(b + kLeastSquare));
        return select(y == 1, 1 - cosine, select(y == -1, hinge(cosine - margin), 0));
      });
  const Call call;
  const Products products(input1, input2, -1);
  require_shape(input2, "input2", input1.shape());
  if (input1.ndim() > 2 || label.ndim() != 1) {
    fail<ValueError>("the inputs have shape {} and label has {}; they take at most 2 axes and 1",
                     input1.shape(), label.shape());
  }
  return reduced_loss(kLoss,
                      {products.dot, products.first_square, products.second_square, label, margin},
                      reduction, empty, products.dtype);
}

Tensor triplet_loss_of_distances(const Tensor& to_positive, const Tensor& to_negative,
                                 const std::optional<Tensor>& between, double margin,
                                 std::string_view reduction, double empty) {
  static constinit const Formula kTriplet(
      Domain::kFloating, [](Value near, Value far, Value between, Value margin) {
        const Value nearer = min(far, between);
        const Value gap =
            checked(near - nearer, ~((near < 0) | (nearer < 0)), "distances must not be negative");
        return hinge(gap + margin);
      });
  const Call call;
  if (!(margin >= 0)) fail<ValueError>("margin must not be negative, but is {}", margin);
  return reduced_loss(
      kTriplet,
      {to_positive, to_negative, between ? Operand(*between) : Operand(kInfinity), margin},
      reduction, empty);
}

Tensor triplet_margin_loss(const Tensor& input, const Tensor& positive, const Tensor& negative,
                           double margin, double p, double epsilon, bool swap,
                           std::string_view reduction, double empty) {
  const Call call;
  require_floating(input, "input");
  require_shape(positive, "positive", input.shape());
  require_shape(negative, "negative", input.shape());
  const Tensor x = widened(input);
  const Tensor near = widened_like(x, positive, "positive");
  const Tensor far = widened_like(x, negative, "negative");
  const auto distance = [&](const Tensor& a, const Tensor& b) {
    return pairwise_distance(a, b, p, epsilon);
  };
  const auto between = swap ? std::optional(distance(near, far)) : std::nullopt;
  return convert(triplet_loss_of_distances(distance(x, near), distance(x, far), between, margin,
                                           reduction, empty),
                 input.dtype());
}

Tensor npair_loss(const Tensor& anchor, const Tensor& positive, const Tensor& labels, double l2_reg,
                  double empty) {
  static constinit const Formula kShare(
      Domain::kAny, [](Raw a, Raw b, Value count) { return select(a == b, 1 / count, 0); });
  static constinit const Formula kSquares(Domain::kAny,
                                          [](Value a, Value b) { return a * a + b * b; });
  static constinit const Formula kPenalised(
      Domain::kAny, [](Value loss, Value squares, Value rate) { return loss + rate * squares; });
  const Call call;
  require_floating(anchor, "anchor");
  if (anchor.ndim() != 2) fail<ValueError>("anchor must have 2 axes, not shape {}", anchor.shape());
  const int64_t samples = anchor.shape()[0];
  require_shape(positive, "positive", anchor.shape());
  if (labels.shape() != Shape{samples, 1}) require_shape(labels, "labels", {samples});
  const Tensor a = widened(anchor);
  const Tensor b = widened_like(a, positive, "positive");

  const Reduction per_row{Reducer::sum, AxisSet().set(1), true};
  const Tensor down = reshaped(labels.detach(), {samples, 1});
  const Tensor across = reshaped(down, {samples});
  const Tensor alike = reduce(kShare, {down, across, 1.0}, per_row, a.dtype());
  const Tensor losses = cross_entropy(matmul(a, b, false, true), map(kShare, {down, across, alike}),
                                      {}, -100, "none", /*soft_label=*/true);
  return reduced_loss(kPenalised, {losses, reduce(kSquares, {a, b}, per_row), l2_reg / 4}, "mean",
                      empty, anchor.dtype());
}

}  // namespace naught
