#pragma once

#include <filesystem>

#include "naught/tensor.h"

namespace naught {

namespace io {
struct SavedModel;
}

struct InputSpec {
  std::string name;
  /// -1 stands for any size, 0 included.
  Shape shape;
  DType dtype;

  /// Throws unless the tensor suits it.
  void check(const Tensor& tensor) const;
};

/// A model that Python's `jit.save` wrote. Any number of threads may call it at once, and copies
/// share its weights.
class Model {
 public:
  /// `path` is the one that was given to `jit.save`. No code from the file is run. A damaged file,
  /// or one from a newer version, is a ValueError; one that cannot be read is a
  /// std::filesystem::filesystem_error.
  static Model load(const std::filesystem::path& path, Place place = get_device());

  const std::vector<InputSpec>& inputs() const { return inputs_; }

  /// The results, with any nesting that Python gave them flattened.
  std::vector<Tensor> operator()(const std::vector<Tensor>& inputs) const;

 private:
  Model() = default;

  std::shared_ptr<const io::SavedModel> saved_;
  std::vector<InputSpec> inputs_;
  std::vector<Tensor> weights_;
};

}  // namespace naught
