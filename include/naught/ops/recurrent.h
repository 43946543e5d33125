#pragma once

#include "naught/op.h"

namespace naught {

NAUGHT_OP(
    Results, recurrence,
    (const Tensor& x, const Tensor& weight_ih, const Tensor& weight_hh, const Tensor& bias_ih,
     const Tensor& bias_hh, const std::optional<Tensor>& hidden = {},
     const std::optional<Tensor>& cell = {}, const std::optional<Tensor>& sequence_length = {},
     const std::optional<Tensor>& weight_ho = {}, std::string_view mode = "LSTM",
     bool is_reverse = false, bool time_major = false),
    0,
    "Runs a cell of mode 'RNN_TANH', 'RNN_RELU', 'GRU' or 'LSTM' over x of [batch, time, "
    "features], or one step over [batch, features]. Returns the outputs, the last hidden "
    "state and an LSTM's last cell state; these start as zeros by default. The weights have "
    "a row for each unit of each gate: reset, update, candidate; or input, forget, candidate, "
    "output. `weight_ho` projects an LSTM's output. Past its sequence_length, a sample keeps "
    "its states and gives zeros.");

}  // namespace naught
