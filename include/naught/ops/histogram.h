#pragma once

#include "naught/op.h"

namespace naught {

NAUGHT_OP(
    Tensor, bincount,
    (const Tensor& x, const std::optional<Tensor>& weights = {}, int64_t minlength = 0), kPure,
    "For each integer from 0 to the largest in the 1-D x, how often it occurs, or the sum of its "
    "weights. Zeros follow up to `minlength`.");
NAUGHT_OP(
    Tensor, histogram,
    (const Tensor& input, int64_t bins = 100, double min = 0.0, double max = 0.0,
     const std::optional<Tensor>& weight = {}, bool density = false),
    kPure,
    "How many elements fall in each of `bins` equal parts of [min, max], or if those are equal, of "
    "the "
    "input's own range. Sums of weights are float32, and so is a density, which integrates to 1.");
NAUGHT_OP(
    Tensor, histogram_bin_edges,
    (const Tensor& input, int64_t bins = 100, double min = 0.0, double max = 0.0), kPure,
    "The edges of `bins` equal parts of [min, max], or if both are 0, of the input's own range. A "
    "single point is widened by a half each way, and the range of nothing is [0, 1].");

/// The number of bins, for all axes or for each; or the edges along each.
using Bins = std::variant<std::vector<Tensor>, Integers>;

NAUGHT_OP(std::vector<Tensor>, histogramdd,
          (const Tensor& x, const Bins& bins = 10, const std::optional<Numbers>& ranges = {},
           bool density = false, const std::optional<Tensor>& weights = {}),
          kPure | kVariable,
          "The histogram of the points along the last axis of x, then its edges along each axis. "
          "`ranges` "
          "lists the low and the high end of each axis in turn, and defaults to the points' own.");

}  // namespace naught
