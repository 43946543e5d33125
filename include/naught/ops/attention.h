#pragma once

#include "naught/op.h"

// Attention, and the other fused steps of a transformer.

namespace naught {

NAUGHT_OP(Tensor, scaled_dot_product_attention,
          (const Tensor& query, const Tensor& key, const Tensor& value,
           const std::optional<Tensor>& attn_mask = {}, double dropout_p = 0.0,
           bool is_causal = false, bool training = true,
           std::optional<std::string_view> backend = {}, std::optional<double> scale = {},
           bool enable_gqa = true),
          kFunctional,
          "softmax(scale * query @ key.T + attn_mask) @ value for each head, with tensors of "
          "[batch, length, heads, width], or without the batch. The mask broadcasts to [batch, "
          "heads, queries, keys]; a bool one is true for the keys to attend to, and with is_causal "
          "query i sees no key after i. A query that sees no key gives zeros. With enable_gqa, "
          "runs of query heads share a head of the keys and values. `backend` must be None.");
NAUGHT_OP(Results, fused_rotary_position_embedding,
          (const Tensor& q, const std::optional<Tensor>& k = {},
           const std::optional<Tensor>& v = {}, const std::optional<Tensor>& sin = {},
           const std::optional<Tensor>& cos = {}, const std::optional<Tensor>& position_ids = {},
           bool use_neox_rotary_style = true, bool time_major = false,
           double rotary_emb_base = 10000.0),
          kFused,
          "q, k and v, of [batch, length, heads, width], with pairs of features rotated by their "
          "position: neighbours with use_neox_rotary_style, and otherwise one from each half. sin "
          "and cos have a row for each position; by default pair i turns by position * "
          "rotary_emb_base^(-2 i / width).");
NAUGHT_OP(Results, fused_rms_norm,
          (const Tensor& x, const std::optional<Tensor>& norm_weight,
           const std::optional<Tensor>& norm_bias, double epsilon, int64_t begin_norm_axis = 1,
           const std::optional<Tensor>& bias = {}, const std::optional<Tensor>& residual = {},
           double quant_scale = -1.0, int64_t quant_round_type = 0, double quant_max_bound = 0.0,
           double quant_min_bound = 0.0),
          kFused,
          "For s = x + bias + residual, the pair of s / sqrt(mean(s^2) + epsilon) * norm_weight + "
          "norm_bias, over the axes from begin_norm_axis on, and s. A positive quant_scale makes "
          "the first int8: times quant_scale * quant_max_bound, rounded with halves to even (type "
          "0) or away from zero (type 1), and clipped to the bounds.");
NAUGHT_OP(Tensor, fused_linear,
          (const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias = {},
           bool transpose_weight = false, Keyword<bool> trans_x = false),
          kFused, "linear, with the last two axes of the weight or of x first exchanged if asked.");
NAUGHT_OP(Tensor, swiglu, (const Tensor& x, const std::optional<Tensor>& y = {}),
          kFused | kFunctional, "silu(x) * y; without y, of the two halves of the last axis of x.");
NAUGHT_OP(Tensor, softmax_mask_fuse, (const Tensor& x, const Tensor& mask), kIncubate,
          "softmax(x + mask) along the last axis. A row that is all -inf gives zeros.");

}  // namespace naught
