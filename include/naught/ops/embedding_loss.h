#pragma once

#include "naught/op.h"

// Distances between vectors, and the losses that compare vectors by them.

namespace naught {

NAUGHT_OP(Tensor, cosine_similarity,
          (const Tensor& x1, const Tensor& x2, int64_t axis = 1, double eps = 1e-8), kFunctional,
          "The dot product along `axis` over the product of the norms, which counts as at least "
          "eps. The two are broadcast.");
NAUGHT_OP(Tensor, pairwise_distance,
          (const Tensor& x, const Tensor& y, double p = 2.0, double epsilon = 1e-6,
           bool keepdim = false),
          kFunctional, "The p-norm of x - y + epsilon along the last axis.");
NAUGHT_OP(Tensor, cosine_embedding_loss,
          (const Tensor& input1, const Tensor& input2, const Tensor& label, double margin = 0.0,
           std::string_view reduction = "mean", Keyword<double> empty = kNaN),
          kFunctional,
          "For the cosine of each pair of rows: 1 - cosine where the label is 1, "
          "max(0, cosine - margin) where it is -1, and 0 elsewhere.");
NAUGHT_OP(
    Tensor, triplet_margin_loss,
    (const Tensor& input, const Tensor& positive, const Tensor& negative, double margin = 1.0,
     double p = 2.0, double epsilon = 1e-6, bool swap = false, std::string_view reduction = "mean",
     Keyword<double> empty = kNaN),
    kFunctional,
    "max(0, d(input, positive) - d(input, negative) + margin) for d = pairwise_distance. With "
    "swap, d(positive, negative) takes the second one's place where it is smaller.");
NAUGHT_OP(Tensor, triplet_loss_of_distances,
          (const Tensor& to_positive, const Tensor& to_negative,
           const std::optional<Tensor>& between = {}, double margin = 1.0,
           std::string_view reduction = "mean", Keyword<double> empty = kNaN),
          kFusible,
          "max(0, to_positive - min(to_negative, between) + margin): the triplet loss for any "
          "measure of distance.");
NAUGHT_OP(Tensor, npair_loss,
          (const Tensor& anchor, const Tensor& positive, const Tensor& labels,
           double l2_reg = 0.002, Keyword<double> empty = kNaN),
          kFunctional,
          "The mean cross entropy of anchor @ positive.T against the rows with the same label, "
          "plus l2_reg / 4 times the mean squared norm of each of the two.");

}  // namespace naught
