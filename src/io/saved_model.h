#pragma once

#include "graph/executable.h"
#include "naught/model.h"

namespace naught::io {

/// What a model's file holds. The graph's parameters are the inputs, then the weights.
struct SavedModel {
  struct Weight {
    std::string name;
    /// "parameter", "frozen", "buffer" or "constant"
    std::string role;
    Tensor value;
  };

  std::shared_ptr<const graph::Executable> executable;
  std::vector<std::string> input_names;
  std::vector<Weight> weights;
  /// How Python nests the results.
  std::string structure;

  InputSpec input(size_t position) const;
  /// Checks the inputs, and runs on the device of the first tensor. `values` stands for the
  /// weights.
  std::vector<Tensor> run(const std::vector<Tensor>& inputs,
                          const std::vector<Tensor>& values) const;
};

/// The file is `prefix` with ".naught" added, unless it ends so.
void write_model(const std::filesystem::path& prefix, const SavedModel& model);
SavedModel read_model(const std::filesystem::path& prefix, Place place);

}  // namespace naught::io
