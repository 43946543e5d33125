#pragma once

#include <cstdint>

namespace naught::routine {

/// Rows of x -> their softmax
struct Softmax {
  enum Kind : uint8_t {
    kProbabilities,
    kLogarithms,
    kProbabilitiesOrZeros,  ///< A row that is all -inf gives zeros
  };

  Kind kind;
  int64_t width;
};

/// The result, its gradient -> the gradient of x
struct SoftmaxBackward {
  Softmax forward;
};

/// Logits, with the classes last; int64 labels, which it checks -> a loss for each label; for each,
/// the shift of the row's exponentials and their sum
struct CrossEntropy {
  static constexpr int kVariables = 1;
  static constexpr bool kReadsResult = false;

  int axis;
  int64_t ignore_index;
  double smoothing;
};

}  // namespace naught::routine
