#pragma once

#include <cstdint>

// Both take x, a weight and a bias, of which the last two may be left out, and give the normalised
// x, the means and the biased variances.

namespace naught::routine {

/// Normalises each row; the weight and the bias have an element for each column.
struct RowNorm {
  static constexpr int kVariables = 3;
  static constexpr bool kReadsResult = false;

  int64_t rows;
  int64_t width;
  double epsilon;
  /// If not, the mean is taken to be 0.
  bool centres;
};

/// Normalises each group of channels in an x of [samples, before, groups, members, after]; the
/// weight and the bias have an element for each channel. Two more inputs, which may be left out,
/// give the mean and the variance of each channel, to be used in place of the pooled ones.
struct ChannelNorm {
  static constexpr int kVariables = 3;
  static constexpr bool kReadsResult = false;

  int64_t samples;
  int64_t before;
  int64_t groups;
  int64_t members;
  int64_t after;
  double epsilon;
  /// All the samples share their statistics.
  bool pools_samples;
};

}  // namespace naught::routine
