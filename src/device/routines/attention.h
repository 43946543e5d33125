#pragma once

namespace naught::routine {

/// Queries, keys and values of [batch, length, heads, width]; a bias for the scores that broadcasts
/// to [batch, heads, keys, queries]; a bool mask, of just that shape, of the weights that dropout
/// keeps -> the result; for each [batch, head, query], the shift of the exponentials; the
/// reciprocal of their sum. The bias and the mask may be left out.
struct Attention {
  static constexpr int kVariables = 3;
  static constexpr bool kReadsResult = true;

  double scale;
  /// The factor on the weights that dropout keeps.
  double gain;
  bool is_causal;
};

}  // namespace naught::routine
