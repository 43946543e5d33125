import numpy as np
from numpy import inf
from scipy import special

from ..harness import specials
from ..harness.domains import ANY, MASK, UNIT, among, argument, indices
from ..harness.dtypes import FLOATING, always, same
from ..harness.row import Row, Unlike, each
from .normalization import affine, standardized


def softmax_or_zeros(x):
    powers = np.exp(x - np.max(x, -1, keepdims=True, initial=-1e300))
    total = powers.sum(-1, keepdims=True)
    return powers / np.where(total == 0, 1, total)


def attention(q, k, v, attn_mask=None, dropout_p=0.0, is_causal=False, training=True, backend=None,
              scale=None, enable_gqa=True):  # fmt: skip
    if k.shape[:-1] != v.shape[:-1] or q.shape[-2] % max(k.shape[-2], 1):
        raise ValueError
    sharing = q.shape[-2] // max(k.shape[-2], 1)
    q, k, v = (x.swapaxes(-2, -3) for x in (q, k.repeat(sharing, -2), v.repeat(sharing, -2)))
    scores = q @ k.mT * (scale or max(q.shape[-1], 1) ** -0.5)
    if attn_mask is not None:
        scores = scores + (np.where(attn_mask, 0, -inf) if attn_mask.dtype == bool else attn_mask)
    if is_causal:
        scores = np.where(np.tri(*scores.shape[-2:], dtype=bool), scores, -inf)
    weights = softmax_or_zeros(scores) * (0 if training and dropout_p == 1 else 1)
    return (weights @ v).swapaxes(-2, -3)


def rotary(q, k=None, v=None, sin=None, cos=None, position_ids=None, use_neox_rotary_style=True,
           time_major=False, rotary_emb_base=10000.0):  # fmt: skip
    width, features = q.shape[-1], np.arange(q.shape[-1])
    half = max(width // 2, 1)
    pair, side = (
        np.divmod(features, 2) if use_neox_rotary_style else np.divmod(features, half)[::-1]
    )
    partner = features + (1 - 2 * side) * (1 if use_neox_rotary_style else half)
    at = np.arange(q.shape[0 if time_major else 1])[None] if position_ids is None else position_ids
    if sin is None:
        angles = at[..., None] * rotary_emb_base ** (-pair / half)
        sin, cos = np.sin(angles), np.cos(angles)
    else:
        sin, cos = (t.reshape(t.shape[t.ndim // 2 - 1], width)[at] for t in (sin, cos))
    sin, cos = ((t.swapaxes(0, 1) if time_major else t)[:, :, None] for t in (sin, cos))
    given = [x for x in (q, k, v) if x is not None]
    if any(x.shape[:2] + x.shape[3:] != q.shape[:2] + q.shape[3:] for x in given):
        raise ValueError
    return [x * cos + (2 * side - 1) * x[..., partner] * sin for x in given]


def rms_norm(x, weight, norm_bias, epsilon, begin_norm_axis=1, bias=None, residual=0):
    row = x.shape[begin_norm_axis:]
    total = affine(x, row, None, bias) + residual
    axes = tuple(range(-len(row), 0))
    return affine(standardized(total, axes, epsilon, centres=False), row, weight, norm_bias), total


def quantized_rms_norm(*operands, quant_scale, quant_max_bound, quant_min_bound, quant_round_type):
    y, total = rms_norm(*operands)
    scaled = y * quant_scale * quant_max_bound
    away = np.trunc(scaled + np.copysign(0.5, scaled))
    whole = away if quant_round_type else np.rint(scaled)
    return np.clip(whole, quant_min_bound, quant_max_bound).astype(int), total


def fused_linear(x, weight, bias=0, transpose_weight=False, trans_x=False):
    return (x.mT if trans_x else x) @ (weight.T if transpose_weight else weight) + bias


def swiglu(x, y=None):
    gate, y = (x[..., : x.shape[-1] // 2], x[..., x.shape[-1] // 2 :]) if y is None else (x, y)
    return gate * special.expit(gate) * y


def row(name, pattern, reference, domains, variants=({},), **options):
    options = {"conditioned": True, "magnitude": 1, "specials": specials.none} | options
    return Row(name, pattern, reference, FLOATING, domains, variants, **options)


def attention_row(pattern, mask, variants, **options):
    return row("scaled_dot_product_attention", pattern, attention, (UNIT, ANY, UNIT, mask),
               variants, longest=131, reproducible=False, **options)  # fmt: skip


CAUSAL = {"is_causal": True}
NO_KERNEL = Unlike("Paddle has no CPU kernel")
BLIND = Unlike("Paddle gives NaN where every key is masked, and drops the mask if is_causal")
# Halves, with a sign, whatever the dtype.
QUANTIZED = {"quant_scale": 0.125, "quant_max_bound": 4.0, "quant_min_bound": -2.0}
ODD_WEIGHTS = among(-7, -5, -3, -1, 1, 2, 3, 5, 11)

ROWS = [
    attention_row("a b 2 d, a c 2 d, a c 2 3 | c 2*a b, d a b, d a b", None,
                  [*each(is_causal=[True], scale=[0.25], backend=[None]),
                   {"dropout_p": 0.5, "training": False}, {"dropout_p": 1.0}]),
    attention_row("a b 2 3, a c 2 3, a c 2 3, b c | 2 c a 3, 2 b a 3, 2 b a 3, 2 a c b", ANY,
                  each(enable_gqa=[False])),
    attention_row("a b 2 3, a c 2 3, a c 2 3, a 1 1 c | 2 c a 3, 2 b a 3, 2 b a 3, a c b", MASK,
                  [{}, CAUSAL], paddle=[BLIND]),
    row("fused_rotary_position_embedding",
        "a b 2 2*c, a b 1 2*c, a b 1 2*c, b 2*c, b 2*c"
        " | a b 2 2*c, sin=1 b+1 1 2*c, cos=1 b+1 1 2*c",
        rotary, ANY, each(use_neox_rotary_style=[False]), magnitude=16, paddle=[NO_KERNEL]),
    row("fused_rotary_position_embedding", "a b 2 2*c", rotary, ANY,
        each(use_neox_rotary_style=[False], time_major=[True], rotary_emb_base=[50.0]),
        longest=257, magnitude=4, paddle=[NO_KERNEL]),
    row("fused_rotary_position_embedding", "a b 2 4, sin=c 4, cos=c 4, position_ids=a b", rotary,
        (ANY, ANY, ANY, indices("c")), raises=IndexError, magnitude=16, paddle=[NO_KERNEL]),
    row("fused_rms_norm", "a b, b, b, (), bias=b, residual=a b", rms_norm,
        (ANY, ANY, ANY, argument(0.25), ANY, ANY)),
    row("fused_rms_norm", "a b c, b*c, (), () | a b c, b c, (), ()", rms_norm,
        (ANY, ANY, argument(None), argument(1e-6)), each(begin_norm_axis=[-2]),
        paddle=[Unlike("Without a residual, Paddle's second result is unset")]),
    row("fused_rms_norm", "a b, b, (), ()", quantized_rms_norm,
        (among(-2, 2), ODD_WEIGHTS, argument(None), argument(0.0)),
        [QUANTIZED | {"quant_round_type": kind} for kind in (0, 1)], result=(always("int8"), same),
        differentiable=False, paddle=[NO_KERNEL]),
    row("fused_linear", "a b, b c | 2 a b, b c, c", fused_linear, ANY, reproducible=False,
        longest=1025),
    row("fused_linear", "b a, c b, c", fused_linear, ANY,
        [{"transpose_weight": True, "trans_x": True}], reproducible=False, longest=1025,
        paddle=[NO_KERNEL]),
    row("swiglu", "a b, a b | a 2*b", swiglu, ANY, magnitude=0),
    row("softmax_mask_fuse", "a 2 b c, a 1 b c", lambda x, mask: softmax_or_zeros(x + mask), ANY,
        magnitude=0),
]  # fmt: skip
