#pragma once

#include "naught/op.h"

namespace naught {

NAUGHT_OP(Tensor, sum,
          (const Tensor& x, const Axes& axis = {}, std::optional<DType> dtype = {},
           bool keepdim = false),
          kPure | kFusible,
          "The sum along `axis`; 0 over nothing. bool and integers sum to int64.");
NAUGHT_OP(Tensor, mean,
          (const Tensor& x, const Axes& axis = {}, bool keepdim = false,
           Keyword<std::optional<DType>> dtype = {}, Keyword<double> empty = kNaN),
          kPure | kFusible, "The mean along `axis`; `empty` over nothing.");
NAUGHT_OP(Tensor, prod,
          (const Tensor& x, const Axes& axis = {}, bool keepdim = false,
           std::optional<DType> dtype = {}),
          kPure, "The product along `axis`; 1 over nothing.");
NAUGHT_OP(Tensor, logsumexp, (const Tensor& x, const Axes& axis = {}, bool keepdim = false), kPure,
          "log(sum(exp(x))) along `axis`, without overflow; -inf over nothing.");
NAUGHT_OP(
    Tensor, var,
    (const Tensor& x, const Axes& axis = {}, std::optional<bool> unbiased = {},
     bool keepdim = false, Keyword<double> correction = 1),
    kPure | kFusible,
    "The variance along `axis`; NaN over nothing. The squares are divided by their count less "
    "`correction`, or less `unbiased` if that is given instead.");
NAUGHT_OP_AS("std", Tensor, stddev,
             (const Tensor& x, const Axes& axis = {}, bool unbiased = true, bool keepdim = false),
             kPure | kFusible, "The standard deviation along `axis`; NaN over nothing.");

NAUGHT_OP(Tensor, nansum,
          (const Tensor& x, const Axes& axis = {}, std::optional<DType> dtype = {},
           bool keepdim = false),
          kPure | kFusible, "The sum of the elements that are not NaN.");
NAUGHT_OP(Tensor, nanmean,
          (const Tensor& x, const Axes& axis = {}, bool keepdim = false,
           Keyword<double> empty = kNaN),
          kPure | kFusible,
          "The mean of the elements that are not NaN; `empty` if there are none.");
NAUGHT_OP(Tensor, count_nonzero, (const Tensor& x, const Axes& axis = {}, bool keepdim = false),
          kPure | kFusible, "How many elements along `axis` are nonzero.");
NAUGHT_OP(Tensor, reduce_as, (const Tensor& x, const Tensor& target), kPure,
          "x summed down to the shape of `target`, which must broadcast to that of x.");
NAUGHT_OP(Tensor, trace,
          (const Tensor& x, int64_t offset = 0, int64_t axis1 = 0, int64_t axis2 = 1), kPure,
          "The sum along a diagonal of axis1 and axis2. Integers keep their dtype.");

NAUGHT_OP(Tensor, dist, (const Tensor& x, const Tensor& y, double p = 2), kPure,
          "The p-norm of all the elements of x - y.");
NAUGHT_OP(
    Tensor, renorm, (const Tensor& x, double p, int64_t axis, double max_norm), kUpdating,
    "x with each slice along `axis` whose p-norm exceeds `max_norm` scaled down to that norm.");

NAUGHT_OP(Tensor, any, (const Tensor& x, const Axes& axis = {}, bool keepdim = false),
          kPure | kFusible, "Whether any element along `axis` is nonzero; false over nothing.");
NAUGHT_OP(Tensor, all, (const Tensor& x, const Axes& axis = {}, bool keepdim = false),
          kPure | kFusible, "Whether every element along `axis` is nonzero; true over nothing.");

NAUGHT_OP(
    Tensor, max,
    (const Tensor& x, const Axes& axis = {}, bool keepdim = false,
     Keyword<std::optional<Scalar>> initial = {}),
    kPure | kFusible,
    "The largest element along `axis`, with `initial` as one more. Over nothing it is an error. "
    "Ties share the gradient.");
NAUGHT_OP(Tensor, min,
          (const Tensor& x, const Axes& axis = {}, bool keepdim = false,
           Keyword<std::optional<Scalar>> initial = {}),
          kPure | kFusible, "The smallest element along `axis`; otherwise as max.");
NAUGHT_OP(Tensor, amax,
          (const Tensor& x, const Axes& axis = {}, bool keepdim = false,
           Keyword<std::optional<Scalar>> initial = {}),
          kPure | kFusible, "The same as max.");
NAUGHT_OP(Tensor, amin,
          (const Tensor& x, const Axes& axis = {}, bool keepdim = false,
           Keyword<std::optional<Scalar>> initial = {}),
          kPure | kFusible, "The same as min.");
NAUGHT_OP(Tensor, argmax,
          (const Tensor& x, std::optional<int64_t> axis = {}, bool keepdim = false,
           DType dtype = DType::int64),
          kPure, "The position of the first largest element, or of the first NaN.");
NAUGHT_OP(Tensor, argmin,
          (const Tensor& x, std::optional<int64_t> axis = {}, bool keepdim = false,
           DType dtype = DType::int64),
          kPure, "The position of the first smallest element, or of the first NaN.");

}  // namespace naught
