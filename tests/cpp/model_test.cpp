#include "naught/model.h"

#include <gtest/gtest.h>

#include <thread>

#include "naught/error.h"

namespace {

using naught::Model;
using naught::Shape;
using naught::Tensor;
using naught::to_tensor;

// tests/graphs/test_stored_models.py says what it computes.
Model stored() { return Model::load(NAUGHT_FIXTURES "/model-v1"); }

std::vector<Tensor> inputs(int64_t rows) {
  return {to_tensor(std::vector<float>(rows * 3, 1), Shape{rows, 3}),
          to_tensor(std::vector<int64_t>(rows, 7))};
}

TEST(Model, TellsItsInputs) {
  const Model model = stored();
  ASSERT_EQ(model.inputs().size(), 2);
  EXPECT_EQ(model.inputs()[0].name, "x");
  EXPECT_EQ(model.inputs()[0].shape, (Shape{-1, 3}));
  EXPECT_EQ(model.inputs()[1].dtype, naught::DType::int64);
}

TEST(Model, ServesManyThreadsAtManySizes) {
  const Model model = stored();
  std::vector<std::jthread> threads;
  threads.reserve(8);
  for (int thread = 0; thread < 8; ++thread) {
    threads.emplace_back([&model, thread] {
      for (int64_t call = 0; call < 200; ++call) {
        const int64_t rows = (call * 7 + thread) % 40;
        const std::vector<Tensor> results = model(inputs(rows));
        std::vector<float> expected;
        for (int64_t row = 0; row < rows; ++row) expected.insert(expected.end(), {0.5F, 1.5F});
        ASSERT_EQ(results[0].shape(), (Shape{rows, 1, 2}));
        ASSERT_EQ(results[0].to_vector<float>(), expected);
        ASSERT_EQ(results[2].item().to_int(), 7 * rows);
        ASSERT_TRUE(results[0].stop_gradient());
      }
    });
  }
}

TEST(Model, RefusesWhatDoesNotSuitIt) {
  const Model model = stored();
  const std::vector<Tensor> given = inputs(2);
  EXPECT_THROW(model({given[0]}), naught::TypeError);
  EXPECT_THROW(model({given[0], given[0]}), naught::TypeError);
  EXPECT_THROW(model({to_tensor(std::vector<float>(2), Shape{1, 2}), given[1]}),
               naught::ValueError);
  EXPECT_THROW(Model::load(NAUGHT_FIXTURES "/absent"), std::filesystem::filesystem_error);
}

}  // namespace
