// Tensors as containers: their memory, subscripts and writes, and the errors for bad input.

#include "support.h"

namespace naught::testing {
namespace {

/// 0, 1, 2, ... in row-major order.
Tensor counting(const Shape& shape) { return reshape(arange(shape.product()), shape); }

TEST(Tensor, KeepsTheTypeAndValuesOfAVector) {
  const std::vector<int64_t> large{(int64_t{1} << 53) + 1, -1};
  EXPECT_EQ(to_tensor(large).to_vector<int64_t>(), large);
  EXPECT_EQ(to_tensor<bool>({true, false}).to_vector<bool>(), (std::vector{true, false}));
  EXPECT_EQ(to_tensor<float>({}, Shape{2, 0}).shape(), (Shape{2, 0}));
  EXPECT_EQ(to_tensor<float>({1.5F}).item().to_double(), 1.5);
  EXPECT_THROW(to_tensor<float>({1, 2, 3}, Shape{2, 2}), ValueError);
}

TEST(Tensor, ANumberPromotesByItsKindOnly) {
  EXPECT_EQ((ones({1}, DType::float16) * 2.0).dtype(), DType::float16);
  EXPECT_EQ((2 * ones({1}, DType::uint8)).dtype(), DType::uint8);
  EXPECT_EQ((ones({1}, DType::int64) * 2.0).dtype(), DType::float32);
  EXPECT_EQ((ones({0}, DType::uint8) + ones({1}, DType::int8)).dtype(), DType::int16);
}

TEST(Tensor, SharesForeignMemoryAndHoldsItsOwner) {
  auto memory = std::make_shared<std::vector<float>>(std::vector<float>{1, 2, 3});
  const std::weak_ptr<void> owner = memory;
  Tensor view = getitem(Tensor::from_memory(&memory->back(), {3}, {-1}, DType::float32, memory),
                        {Slice{.start = 1}});
  view *= 10;
  EXPECT_EQ(*memory, (std::vector<float>{10, 20, 3}));
  memory.reset();
  EXPECT_TRUE(holds(view, {2}, {20, 10}));
  view = {};
  EXPECT_TRUE(owner.expired());
}

TEST(Tensor, RefusesToWriteReadOnlyMemory) {
  float value = 1;
  Tensor x = Tensor::from_memory(&value, {}, {}, DType::float32, nullptr, {}, /*writable=*/false);
  EXPECT_THROW(x += 1, ValueError);
  EXPECT_EQ(value, 1);
}

TEST(Tensor, PrintsItsAttributesAndValues) {
  EXPECT_EQ(to_string(counting({2, 2})),
            "Tensor(shape=[2, 2], dtype=int64, place=Place(cpu), stop_gradient=True,\n"
            "       [[0, 1],\n"
            "        [2, 3]])");
}

TEST(SelectedRows, RepeatedRowsAddUp) {
  EXPECT_TRUE(holds(SelectedRows(ids({2, 0, 2}), ids({1, 2, 4}), 3).to_dense(), {3}, {2, 0, 5}));
  EXPECT_TRUE(holds(SelectedRows(ids({}), zeros({0, 1}), 2).to_dense(), {2, 1}, {0, 0}));
  EXPECT_THROW(SelectedRows(ones({2})), TypeError);
}

TEST(Indexing, BasicSubscripts) {
  const Tensor x = counting({2, 3});
  EXPECT_TRUE(holds(getitem(x, {-1, 1}), {}, {4}));
  EXPECT_TRUE(holds(getitem(x, {0, Slice{.step = -2}}), {2}, {2, 0}));
  EXPECT_TRUE(holds(getitem(x, {NewAxis{}, Ellipsis{}, 1}), {1, 2}, {1, 4}));
  EXPECT_TRUE(holds(getitem(x, {Slice{.start = 5}}), {0, 3}, {}));
  EXPECT_EQ(getitem(x, {0}).data(), x.data());
}

TEST(Indexing, MasksAndIndexArrays) {
  const Tensor x = counting({2, 3});
  EXPECT_TRUE(holds(getitem(x, {x > 3}), {2}, {4, 5}));
  EXPECT_TRUE(holds(getitem(x, {zeros({2}, DType::boolean)}), {0, 3}, {}));
  EXPECT_TRUE(holds(getitem(x, {ids({1, 0}), ids({-1})}), {2}, {5, 2}));
  // Arrays that a slice separates put their axis first.
  EXPECT_TRUE(holds(getitem(counting({2, 3, 2}), {ids({1}), Slice{}, 0}), {1, 3}, {6, 8, 10}));
}

TEST(Indexing, ARepeatedIndexAddsItsGradients) {
  const Tensor x = leaf({1, 2, 3});
  getitem(x, {ids({2, 0, 2})}).backward();
  EXPECT_TRUE(holds(x.grad(), {3}, {1, 0, 2}));
}

TEST(Indexing, AssignmentSplitsTheGradient) {
  const Tensor x = leaf({1, 2, 3});
  const Tensor written = leaf({7});
  const Tensor unwritten = leaf({9});
  Tensor y = x * 1;
  setitem(y, {y > 1}, written);
  setitem(y, {ids({})}, unwritten);
  EXPECT_TRUE(holds(y, {3}, {1, 7, 7}));
  y.backward();
  EXPECT_TRUE(holds(x.grad(), {3}, {1, 0, 0}));
  EXPECT_TRUE(holds(written.grad(), {1}, {2}));
  EXPECT_TRUE(has_zero_gradient(unwritten));
}

TEST(InPlace, OverlappingOperandsAreReadBeforeTheWrite) {
  Tensor x = counting({2, 2});
  overwrite(x, t(x));
  EXPECT_TRUE(holds(x, {2, 2}, {0, 2, 1, 3}));
  x += getitem(x, {0});
  EXPECT_TRUE(holds(x, {2, 2}, {0, 4, 1, 5}));
}

TEST(InPlace, AWriteThroughAViewReachesTheBaseAndItsOlderViews) {
  const Tensor x = leaf({1, 2, 3, 4}, Shape{2, 2});
  const Tensor factor = leaf({10, 20});
  const Tensor base = x * 1;
  const Tensor column = getitem(base, {Slice{}, 1});
  Tensor row = getitem(base, {0});
  row *= factor;
  EXPECT_TRUE(holds(column, {2}, {40, 4}));
  column.backward();
  EXPECT_TRUE(holds(x.grad(), {2, 2}, {0, 20, 0, 1}));
  EXPECT_TRUE(holds(factor.grad(), {2}, {0, 2}));
}

TEST(InPlace, BackwardRefusesASavedTensorThatWasChanged) {
  Tensor hidden = leaf({2, 3}) * 1;
  const Tensor out = sin(hidden);
  hidden += 1;
  EXPECT_TRUE(throws<Error>([&] { out.backward(); }, "backward", {"sin", "in place"}));
}

TEST(InPlace, ALeafIsWrittenOnlyUnderNoGrad) {
  Tensor x = leaf({2});
  EXPECT_THROW(x -= 1, ValueError);
  const NoGrad no_grad;
  x -= 1;
  EXPECT_TRUE(holds(x, {1}, {1}));
}

TEST(Errors, NameTheOperatorAndTheValuesWhetherOrNotTheBatchIsEmpty) {
  for (const int64_t batch : {0, 2}) {
    const Tensor x = ones({batch, 3});
    const Tensor y = ones({4, 2});
    const std::string shape = "[" + std::to_string(batch) + ", 3]";
    EXPECT_TRUE(throws<ValueError>([&] { x + y; }, "add", {shape, "[4, 2]"}));
    EXPECT_TRUE(throws<ValueError>([&] { matmul(x, y); }, "matmul", {shape, "[4, 2]"}));
    EXPECT_TRUE(throws<ValueError>([&] { l1_loss(x, y); }, "l1_loss", {shape, "[4, 2]"}));
    EXPECT_TRUE(throws<ValueError>([&] { reshape(x, {5}); }, "reshape", {shape, "[5]"}));
    EXPECT_TRUE(throws<ValueError>([&] { mean(x, 7); }, "mean", {"7"}));
    EXPECT_TRUE(throws<TypeError>([&] { masked_select(x, x); }, "masked_select", {"float32"}));
    EXPECT_TRUE(throws<IndexError>([&] { gather(x, ids({17}), 1); }, "gather", {"17", "3"}));
  }
  EXPECT_TRUE(throws<ValueError>([] { max(ones({3, 0}), 1); }, "max", {"axis 1"}));
}

TEST(Errors, SizesThatCannotExist) {
  constexpr int64_t kLarge = int64_t{1} << 32;
  EXPECT_TRUE(throws<ValueError>([] { zeros({2, -3}); }, "zeros", {"-3"}));
  EXPECT_TRUE(throws<Error>([] { zeros({kLarge, kLarge}); }, "zeros", {"4294967296"}));
  EXPECT_TRUE(throws<MemoryError>([] { zeros({kLarge, 1 << 16}); }, "zeros"));
  EXPECT_THROW(Shape::filled(kMaxRank + 1, 1), ValueError);
}

TEST(Errors, AnUndefinedTensorIsRefused) {
  EXPECT_TRUE(throws<Error>([] { exp(Tensor()); }, "exp"));
  EXPECT_TRUE(throws<Error>([] { sum(Tensor()); }, "sum"));
}

TEST(Errors, AFailedWriteChangesNothing) {
  Tensor x = ids({4, 5, 6});
  EXPECT_TRUE(throws<IndexError>([&] { setitem(x, {ids({0, 17})}, 1); }, "setitem", {"17"}));
  EXPECT_THROW(x += ids({1, 2}), ValueError);
  EXPECT_THROW(x /= 2, TypeError);
  EXPECT_TRUE(holds(x, {3}, {4, 5, 6}));
}

}  // namespace
}  // namespace naught::testing
