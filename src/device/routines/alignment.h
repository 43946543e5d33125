#pragma once

namespace naught::routine {

/// The recursion of connectionist temporal classification. Log-probabilities of [time, batch,
/// classes]; the class of each state, as [batch, states]; each sequence's number of frames, and of
/// labels, all int64 and in range -> the float64 log-likelihoods; [batch, time + 1, 3, states]
/// weights of the three ways into each state
struct Alignment {
  static constexpr int kVariables = 1;
  static constexpr bool kReadsResult = false;
};

}  // namespace naught::routine
