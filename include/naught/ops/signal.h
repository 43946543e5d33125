#pragma once

#include "naught/op.h"

namespace naught {

NAUGHT_OP(Tensor, stft,
          (const Tensor& x, int64_t n_fft, std::optional<int64_t> hop_length = {},
           std::optional<int64_t> win_length = {}, const std::optional<Tensor>& window = {},
           bool center = true, std::string_view pad_mode = "reflect", bool normalized = false,
           std::optional<bool> onesided = {}),
          kSignal,
          "The spectra [..., bins, frames] of the frames of `n_fft` samples that start every "
          "`hop_length`, by default n_fft / 4. Each is first multiplied by `window`, centred in "
          "it. `center` pads half a frame at both ends of x. Real frames give half of their bins, "
          "unless `onesided` is false.");
NAUGHT_OP(Tensor, istft,
          (const Tensor& x, int64_t n_fft, std::optional<int64_t> hop_length = {},
           std::optional<int64_t> win_length = {}, const std::optional<Tensor>& window = {},
           bool center = true, bool normalized = false, bool onesided = true,
           std::optional<int64_t> length = {}, bool return_complex = false),
          kSignal,
          "The inverse of stft, cut or padded with zeros to `length`. The windows must overlap so "
          "that they leave no sample out.");

}  // namespace naught
