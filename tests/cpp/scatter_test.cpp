// The Scatter primitive's folds, and their gradients.

#include "core/index.h"
#include "support.h"

namespace naught::testing {
namespace {

TEST(Scatter, LeavesTheIdentityWhereNothingLands) {
  const Tensor values = leaf({2, -3, 4});
  const auto fold = [&](Reducer reducer) {
    return scatter_fold({3}, {ids({0, 2, 0})}, values, reducer);
  };
  EXPECT_TRUE(holds(fold(Reducer::sum), {3}, {6, 0, -3}));
  EXPECT_TRUE(holds(fold(Reducer::prod), {3}, {8, 1, -3}));
  EXPECT_TRUE(holds(fold(Reducer::max), {3}, {4, -kInfinity, -3}));
  EXPECT_TRUE(holds(fold(Reducer::min), {3}, {2, kInfinity, -3}));
}

TEST(Scatter, FoldsEveryRealDtype) {
  for (const DType dtype : {DType::uint8, DType::int64, DType::float16, DType::float32}) {
    const Tensor x = cast(ids({3, 3, 3}), dtype);
    const auto fold = [&](Reducer reducer) {
      return scatter_reduce(x, {ids({0, 2, 0})}, cast(ids({2, 1, 4}), dtype), reducer);
    };
    EXPECT_TRUE(holds(fold(Reducer::prod), {3}, {24, 3, 3}));
    EXPECT_TRUE(holds(fold(Reducer::max), {3}, {4, 3, 3}));
    EXPECT_TRUE(holds(fold(Reducer::min), {3}, {2, 3, 1}));
  }
}

TEST(Scatter, LetsNaNWin) {
  const Tensor found =
      scatter_fold({2}, {ids({0, 0, 1, 1})}, leaf({kNaN, 1, 1, kNaN}), Reducer::min);
  EXPECT_TRUE(holds(found, {2}, {kNaN, kNaN}));
}

TEST(Scatter, SharesTheGradientAmongTies) {
  for (const bool includes_self : {true, false}) {
    const Tensor x = leaf({5, 1, 9});
    const Tensor values = leaf({5, 5, 2, 3});
    scatter_reduce(x, {ids({0, 0, 0, 2})}, values, Reducer::max, includes_self).backward();
    const double share = includes_self ? 1.0 / 3 : 0.5;
    const double own = includes_self ? 1 : 0;
    EXPECT_TRUE(holds(x.grad(), {3}, {own * share, 1, own}));
    EXPECT_TRUE(holds(values.grad(), {4}, {share, share, 0, 1 - own}));
  }
}

TEST(Scatter, DifferentiatesProductsTwiceAtZeros) {
  const Tensor values = leaf({2, 3, 0, 5, 0, 0, 7});
  const Tensor product = scatter_fold({3}, {ids({0, 0, 1, 1, 2, 2, 2})}, values, Reducer::prod);
  const Tensor slope = *grad({product}, {values}, {.create_graph = true})[0];
  EXPECT_TRUE(holds(slope, {7}, {3, 2, 5, 0, 0, 0, 0}));
  EXPECT_TRUE(holds(grad({slope}, {values})[0], {7}, {1, 1, 1, 1, 7, 7, 0}));
}

TEST(Scatter, BroadcastsTheValues) {
  const Tensor value = leaf({2}, Shape{});
  const Tensor x = leaf({1, 3});
  const Tensor result = scatter_reduce(x, {ids({1, 1, 1})}, value, Reducer::prod);
  result.backward();
  EXPECT_TRUE(holds(result, {2}, {1, 24}));
  EXPECT_TRUE(holds(value.grad(), {}, {36}));
}

TEST(Scatter, KeepsTheDestinationWithNoValues) {
  for (const Reducer reducer : {Reducer::sum, Reducer::prod, Reducer::max, Reducer::min}) {
    const Tensor x = leaf({1, 2});
    const Tensor values = leaf({});
    const Tensor result = scatter_reduce(x, {ids({})}, values, reducer);
    result.backward();
    EXPECT_TRUE(holds(result, {2}, {1, 2}));
    EXPECT_TRUE(holds(x.grad(), {2}, {1, 1}));
    EXPECT_TRUE(has_zero_gradient(values));
  }
}

}  // namespace
}  // namespace naught::testing
