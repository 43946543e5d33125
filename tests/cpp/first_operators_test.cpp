// The operators whose empty and singular cases other libraries got wrong, in each floating dtype.

#include <numbers>

#include "support.h"

namespace naught::testing {
namespace {

class FirstOperators : public ::testing::TestWithParam<DType> {
 protected:
  static Tensor values(const std::vector<double>& data, const std::optional<Shape>& shape = {}) {
    return leaf(data, shape, GetParam());
  }
  static Tensor nothing(const Shape& shape) { return values({}, shape); }
};

INSTANTIATE_TEST_SUITE_P(, FirstOperators,
                         ::testing::Values(DType::float16, DType::bfloat16, DType::float32,
                                           DType::float64),
                         [](const auto& info) { return std::string(name_of(info.param)); });

TEST_P(FirstOperators, LossesOfAnEmptyBatch) {
  const Shape shape{0, 10, 5};
  const Tensor label = zeros(shape, GetParam());
  const std::vector<std::function<Tensor(const Tensor&, std::string_view)>> losses = {
      [&](auto& x, auto reduction) { return kl_div(x, label, reduction); },
      [&](auto& x, auto reduction) { return hinge_embedding_loss(x, label, 1.0, reduction); },
      [&](auto& x, auto reduction) { return l1_loss(x, label, reduction); },
  };
  for (const auto& loss : losses) {
    const Tensor x = nothing(shape);
    EXPECT_TRUE(holds(loss(x, "none"), shape, {}));
    EXPECT_TRUE(holds(loss(x, "sum"), {}, {0}));
    EXPECT_TRUE(holds(loss(x, "mean"), {}, {kNaN}));
    EXPECT_THROW(loss(x, "median"), ValueError);
    loss(x, "mean").backward();
    EXPECT_TRUE(has_zero_gradient(x));
  }
  EXPECT_TRUE(holds(l1_loss(label, label, "mean", /*empty=*/7), {}, {7}));
}

TEST_P(FirstOperators, KlDivIgnoresLabelsThatAreNotPositive) {
  const Tensor x = values({std::log(0.5), std::log(0.5), -kInfinity});
  const Tensor out = kl_div(x, values({1, -3, 0}), "sum");
  EXPECT_EQ(out.dtype(), GetParam());
  EXPECT_TRUE(holds(out, {}, {std::numbers::ln2}));
  out.backward();
  EXPECT_TRUE(holds(x.grad(), {3}, {-1, 0, 0}));
}

TEST_P(FirstOperators, HingeEmbeddingLoss) {
  const Tensor out = hinge_embedding_loss(values({-2, 0.5, 4}), values({1, -1, -1}), 2.0, "none");
  EXPECT_TRUE(holds(out, {3}, {-2, 1.5, 0}));
}

TEST_P(FirstOperators, AnEmptyBatchGivesAModelZeroGradients) {
  for (const std::string_view reduction : {"none", "sum", "mean"}) {
    const Tensor weight = values({1, 2, 3, 4, 5, 6}, Shape{3, 2});
    const Tensor bias = values({7, 8});
    l1_loss(linear(nothing({0, 3}), weight, bias), nothing({0, 2}), reduction).backward();
    EXPECT_TRUE(has_zero_gradient(weight)) << reduction;
    EXPECT_TRUE(has_zero_gradient(bias)) << reduction;
  }
}

TEST_P(FirstOperators, LogLoss) {
  const Tensor p = nothing({0, 1});
  const Tensor out = log_loss(p, nothing({0, 1}));
  EXPECT_TRUE(holds(out, {0, 1}, {}));
  out.backward();
  EXPECT_TRUE(has_zero_gradient(p));
  EXPECT_TRUE(holds(log_loss(values({1}), values({0})), {1}, {-std::log(1e-4)}));
  EXPECT_TRUE(holds(log_loss(values({1}), values({0}), 1e-8), {1}, {-std::log(1e-8)}));
}

TEST_P(FirstOperators, Cumprod) {
  const Tensor batch = nothing({0, 3, 10, 10});
  EXPECT_TRUE(holds(cumprod(batch, 1), batch.shape(), {}));
  cumprod(batch, 1).backward();
  EXPECT_TRUE(has_zero_gradient(batch));

  const Tensor x = values({3, 0, 5, 2, 3, 0, 5, 0}, Shape{2, 4});
  cumprod(x, 1).backward();
  EXPECT_TRUE(holds(x.grad(), {2, 4}, {1, 48, 0, 0, 1, 18, 0, 0}));
}

TEST_P(FirstOperators, MaskedSelect) {
  EXPECT_TRUE(holds(masked_select(nothing({0, 40}), ones({40}, DType::boolean)), {0}, {}));
  EXPECT_TRUE(holds(masked_select(nothing({0, 0}), ones({0}, DType::boolean)), {0}, {}));
  const Tensor x = values({1, 2});
  EXPECT_TRUE(holds(masked_select(x, ones({2, 1}, DType::boolean)), {4}, {1, 2, 1, 2}));
  masked_select(x, x > 5).backward();
  EXPECT_TRUE(has_zero_gradient(x));
}

TEST_P(FirstOperators, PdistWithoutPairsOrCoordinates) {
  for (const auto& [shape, pairs] : {std::pair{Shape{0, 20}, 0}, {{0, 0}, 0}, {{3, 0}, 3}}) {
    const Tensor x = nothing(shape);
    EXPECT_TRUE(holds(pdist(x), {pairs}, std::vector<double>(pairs)));
    pdist(x).backward();
    EXPECT_TRUE(has_zero_gradient(x));
  }
}

TEST_P(FirstOperators, PdistAtCoincidentRows) {
  const Tensor x = values({1, 2, 1, 2, 4, 6}, Shape{3, 2});
  EXPECT_TRUE(holds(pdist(x, 0), {3}, {0, 2, 2}));
  EXPECT_TRUE(holds(pdist(x), {3}, {0, 5, 5}));
  EXPECT_TRUE(holds(pdist(x, kInfinity), {3}, {0, 4, 4}));
  pdist(x).backward();
  EXPECT_TRUE(holds(x.grad(), {3, 2}, {-0.6, -0.8, -0.6, -0.8, 1.2, 1.6}));
}

TEST_P(FirstOperators, Polar) {
  const Tensor magnitude = nothing({0, 2});
  const Tensor angle = values({0.5, 1});
  const Tensor out = polar(magnitude, angle);
  EXPECT_TRUE(is_complex(out.dtype()));
  EXPECT_EQ(out.shape(), magnitude.shape());
  sum(out).backward();
  EXPECT_TRUE(has_zero_gradient(magnitude));
  EXPECT_TRUE(has_zero_gradient(angle));
  EXPECT_TRUE(holds(imag(polar(values({2}), angle)), {2}, {2 * std::sin(0.5), 2 * std::sin(1.0)}));
}

TEST_P(FirstOperators, SincKeepsItsDigitsNearZero) {
  EXPECT_TRUE(holds(sinc(nothing({16, 0})), {16, 0}, {}));
  constexpr double kSmall = 0x1p-13;
  constexpr double kPi2 = std::numbers::pi * std::numbers::pi;
  constexpr double kAngle2 = kPi2 * kSmall * kSmall;
  const Tensor x = values({0, kSmall});
  const Tensor first = grad({sinc(x)}, {x}, {.create_graph = true})[0].value();
  EXPECT_TRUE(holds(first, {2}, {0, kPi2 * kSmall * (kAngle2 / 30 - 1.0 / 3)}));
  EXPECT_TRUE(holds(grad({first}, {x})[0], {2}, {-kPi2 / 3, kPi2 * (kAngle2 / 10 - 1.0 / 3)}));
}

TEST_P(FirstOperators, ClassificationOfDenseAndRowSparseTensors) {
  const Tensor x = values({1, kInfinity, -kInfinity, kNaN});
  const std::vector<std::pair<Tensor (*)(const Tensor&), std::vector<double>>> cases = {
      {isfinite, {1, 0, 0, 0}}, {isinf, {0, 1, 1, 0}},    {isnan, {0, 0, 0, 1}},
      {isposinf, {0, 1, 0, 0}}, {isneginf, {0, 0, 1, 0}},
  };
  for (const auto& [classify, expected] : cases) {
    EXPECT_EQ(classify(x).dtype(), DType::boolean);
    EXPECT_TRUE(holds(classify(x), {4}, expected));
    EXPECT_TRUE(holds(classify(nothing({3, 4, 0})), {3, 4, 0}, {}));
    const SelectedRows sparse(classify(SelectedRows(ids({5, 0, 5, 2}), x, 6)));
    EXPECT_TRUE(holds(sparse.rows(), {4}, {5, 0, 5, 2}));
    EXPECT_TRUE(holds(sparse.value(), {4}, expected));
  }
}

TEST_P(FirstOperators, FoldingNothingGivesTheIdentity) {
  const Tensor x = nothing({2, 0});
  EXPECT_TRUE(holds(sum(x, 1), {2}, {0, 0}));
  EXPECT_TRUE(holds(prod(x, 1), {2}, {1, 1}));
  EXPECT_TRUE(holds(mean(x, 1), {2}, {kNaN, kNaN}));
  EXPECT_TRUE(holds(logsumexp(x, 1), {2}, {-kInfinity, -kInfinity}));
  EXPECT_TRUE(holds(max(x, 1, false, /*initial=*/-1), {2}, {-1, -1}));
  EXPECT_TRUE(holds(softmax(x), {2, 0}, {}));
  EXPECT_TRUE(holds(linear(x, nothing({0, 1}), values({4})), {2, 1}, {4, 4}));
}

TEST(Classification, LooksAtEachPartOfAComplexNumber) {
  const Tensor x = to_tensor<std::complex<float>>({{3e38F, 3e38F}, {INFINITY, NAN}});
  EXPECT_TRUE(holds(isfinite(x), {2}, {1, 0}));
  EXPECT_TRUE(holds(isinf(x), {2}, {0, 1}));
  EXPECT_TRUE(holds(isnan(x), {2}, {0, 1}));
}

TEST(OneHot, AddsAnAxisOfClasses) {
  const Tensor out = one_hot(zeros({0, 10, 7, 3}, DType::int32), 10);
  EXPECT_EQ(out.dtype(), DType::float32);
  EXPECT_TRUE(holds(out, {0, 10, 7, 3, 10}, {}));
  EXPECT_TRUE(holds(one_hot(ids({2, 0}), 3), {2, 3}, {0, 0, 1, 1, 0, 0}));
  EXPECT_TRUE(throws<Error>([] { one_hot(ids({37}), 10); }, "one_hot", {"37"}));
  EXPECT_TRUE(throws<TypeError>([] { one_hot(zeros({0}), 10); }, "one_hot", {"float32"}));
}

}  // namespace
}  // namespace naught::testing
