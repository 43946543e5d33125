#pragma once

#include "base/sliding.h"
#include "device/routines/resampling.h"
#include "naught/tensor.h"

namespace naught {

/// One for each of some axes, in order.
using Tables = std::vector<Taps>;

/// These runs, with weights of 0 for the caller to set.
Taps blank_taps(int axis, int64_t input, std::vector<Taps::Run> runs);
/// With weights of 1.
Taps box_taps(int axis, int64_t input, std::vector<Taps::Run> runs);

/// `output` nearly equal runs that cover the input.
std::vector<Taps::Run> adaptive_runs(int64_t input, int64_t output);
/// The parts of undilated windows that are not padding.
std::vector<Taps::Run> sliding_runs(const SlidingAxis& axis);

/// A copy with the table's axis made two: the runs, and the elements of each. A short run repeats
/// its last element.
Tensor runs_of(const Tensor& x, const Taps& taps);

/// The weighted sums, with gradients of every order. x has a dtype that arithmetic is done in.
Tensor resampled(const Tensor& x, Tables tables);
/// Likewise, if the device has a fast kernel.
std::optional<Tensor> quickly_resampled(const Tensor& x, Tables tables);

/// x divided by a number for each position along `axis`.
Tensor divided_along(const Tensor& x, int axis, const std::vector<double>& divisors);

}  // namespace naught
