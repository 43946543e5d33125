#include <unistd.h>

#include "support.h"

namespace naught::testing {
namespace {

TEST(Safetensors, KeepsViewsEmptyTensorsAndMetadata) {
  const auto path = std::filesystem::path(::testing::TempDir()) /
                    ("naught-" + std::to_string(getpid()) + ".safetensors");
  const Tensor matrix = reshape(leaf({1, 2, 3, 4, 5, 6}), {2, 3});
  save_safetensors(
      path, {{{"view", transpose(matrix, {1, 0})}, {"none", zeros({0, 3})}}, {{"step", "7"}}});
  const TensorFile loaded = load_safetensors(path);
  EXPECT_TRUE(holds(loaded.tensors.at("view"), {3, 2}, {1, 4, 2, 5, 3, 6}));
  EXPECT_TRUE(holds(loaded.tensors.at("none"), {0, 3}, {}));
  EXPECT_EQ(loaded.metadata.at("step"), "7");

  resize_file(path, file_size(path) - 1);
  EXPECT_THROW(load_safetensors(path), ValueError);
  remove(path);
  EXPECT_THROW(load_safetensors(path), std::filesystem::filesystem_error);
}

}  // namespace
}  // namespace naught::testing
