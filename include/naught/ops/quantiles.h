#pragma once

#include "naught/op.h"

namespace naught {

NAUGHT_OP(Results, median,
          (const Tensor& x, std::optional<int64_t> axis = {}, bool keepdim = false,
           std::string_view mode = "avg"),
          kPure,
          "The middle element along `axis`; NaN over nothing, or if any is NaN. Of a middle pair, "
          "mode 'avg' "
          "gives the mean, in float32 unless x is float64. 'min' gives the lower, and with an axis "
          "its position too.");
NAUGHT_OP(Results, nanmedian,
          (const Tensor& x, const std::optional<Integers>& axis = {}, bool keepdim = false,
           std::string_view mode = "avg"),
          kPure,
          "The median of the elements that are not NaN. Where there are none it is NaN, at "
          "position -1. A list "
          "of axes gives no positions.");

/// The fractions of a quantile: numbers, or a tensor of at most one axis.
using Fractions = std::variant<Tensor, Numbers>;

NAUGHT_OP(Tensor, quantile,
          (const Tensor& x, const Fractions& q, const Axes& axis = {}, bool keepdim = false,
           std::string_view interpolation = "linear"),
          kPure | kVariable,
          "The value at fraction q of the way through the sorted elements along `axis`; NaN over "
          "nothing, or if "
          "any is NaN. Between two elements, `interpolation` is 'linear', 'lower', 'higher', "
          "'nearest' or "
          "'midpoint'. Unless there is just one q, they make a new first axis.");
NAUGHT_OP(Tensor, nanquantile,
          (const Tensor& x, const Fractions& q, const Axes& axis = {}, bool keepdim = false,
           std::string_view interpolation = "linear"),
          kPure | kVariable, "The quantile of the elements that are not NaN.");

}  // namespace naught
