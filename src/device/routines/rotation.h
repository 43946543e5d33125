#pragma once

namespace naught::routine {

/// x of [a, b, heads, width]; sines and cosines of [a or 1, b or 1, 1, width] -> x with each pair
/// of features rotated
struct Rotation {
  static constexpr int kVariables = 1;
  static constexpr bool kReadsResult = false;

  /// If not, a pair has a feature from each half.
  bool pairs_neighbours;
};

}  // namespace naught::routine
