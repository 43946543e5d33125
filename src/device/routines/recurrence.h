#pragma once

#include <cstdint>

namespace naught::routine {

/// The time loop of a recurrent layer. Sequences are [batch, time, width], or else time-major.
///
/// The inputs' share of the gates; weight_hh; bias_hh; int64 lengths, which may be left out; the
/// states -> the outputs; the last states; if asked for, the trail that the way back needs. Only an
/// LSTM has a second state.
struct Recurrence {
  enum Cell : uint8_t { kTanh, kRelu, kGru, kLstm };

  int64_t gates() const { return cell == kLstm ? 4 : cell == kGru ? 3 : 1; }
  int states() const { return cell == kLstm ? 2 : 1; }
  /// A step leaves so many values for each unit. The first run of them is the state before it.
  int64_t trail_width() const { return cell == kLstm ? 6 : cell == kGru ? 5 : 2; }

  Cell cell;
  bool is_reverse;
  bool time_major;
};

/// The trail; weight_hh; the gradient of the outputs; the lengths; the gradients of the last states
/// -> the gradient of the inputs' share of the gates; those of the first states; for a GRU, that of
/// the state's share of the gates, which differs. Gradients that are zero may be left out.
struct RecurrenceGradient {
  Recurrence forward;
};

}  // namespace naught::routine
