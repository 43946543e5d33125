from dataclasses import replace

import numpy as np
from numpy import inf, nan

from ..harness import specials
from ..harness.domains import (
    ANY,
    POSITIVE,
    PROBABILITY,
    UNIT,
    Domain,
    argument,
    constant,
    indices,
    prepared,
)  # fmt: skip
from ..harness.dtypes import FLOATING, HALF
from ..harness.row import Row, Unlike, each
from .loss import PARTIAL_LABEL_GRADIENT, UNREDUCED, floating_loss, folded, reduced


def log_softmax(x, axis=-1):
    shifted = x - np.max(x, axis, keepdims=True, initial=-inf)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


def one_hot(label, x, axis, ignore_index=None):
    """In the shape of x, with zeros for the labels that are ignored."""
    ids = label if label.ndim == x.ndim else np.expand_dims(label, axis)
    if np.delete(ids.shape, axis).tolist() != np.delete(x.shape, axis).tolist():
        raise ValueError
    if np.any(((ids < 0) | (ids >= x.shape[axis])) & (ids != ignore_index)):
        raise IndexError
    return (ids == along(np.arange(x.shape[axis]), x, axis)) & (ids != ignore_index)


def along(vector, x, axis):
    return vector.reshape([x.shape[axis]] + [1] * (x.ndim - 1 - axis % x.ndim))


def weighted(losses, weights, reduction, empty):
    if reduction == "mean" and losses.size:
        return (losses * weights).sum() / (weights.sum() or 1)
    return folded(losses * weights, reduction, empty)


def cross_entropy(x, label, weight=None, ignore_index=-100, reduction="mean", soft_label=False,
                  axis=-1, use_softmax=True, label_smoothing=0.0, empty=nan):  # fmt: skip
    target = label if soft_label else one_hot(label, x, axis, ignore_index)
    kept = np.ones(1) if soft_label else target.sum(axis, keepdims=True)
    target = (1 - label_smoothing) * target + kept * label_smoothing / max(x.shape[axis], 1)
    logarithms = log_softmax(x, axis) if use_softmax else np.log(x)
    losses = -np.where(target == 0, 0, target * logarithms).sum(axis, keepdims=True)
    weights = np.broadcast_to(kept if ignore_index >= 0 else 1, losses.shape)
    if weight is not None:
        weights = (target * along(weight, x, axis)).sum(axis, keepdims=True)
    if label.ndim < x.ndim and not label_smoothing:
        losses, weights = losses.squeeze(axis), weights.squeeze(axis)
    return weighted(losses, weights, reduction, empty)


def softmax_with_cross_entropy(x, label, numeric_stable_mode=True, return_softmax=False, **options):
    losses = cross_entropy(x, label, reduction="none", **options)
    shares = np.exp(log_softmax(x, options.get("axis", -1)))
    return (losses, shares) if return_softmax else losses


def nll_loss(x, label, weight=None, ignore_index=-100, reduction="mean", empty=nan):
    target = one_hot(label, x, 1, ignore_index)
    weights = target * (1 if weight is None else along(weight, x, 1))
    return weighted(-np.where(target, x, 0).sum(1), weights.sum(1), reduction, empty)


def margin_cross_entropy(x, label, margin1=1.0, margin2=0.5, margin3=0.0, scale=64.0, group=None,
                         return_softmax=False, reduction="mean", empty=nan):  # fmt: skip
    target = one_hot(label, x, 1)
    logarithms = log_softmax(
        scale * np.where(target, np.cos(margin1 * np.arccos(x) + margin2) - margin3, x)
    )
    loss = folded(-(target * logarithms).sum(1, keepdims=True), reduction, empty)
    return (loss, np.exp(logarithms)) if return_softmax else loss


def multi_margin(x, label, p=1, margin=1.0, weight=None):
    target = one_hot(label, x, 1)
    gaps = np.maximum(0, margin - (target * x).sum(1, keepdims=True) + x)
    return (~target * gaps**p).mean(1) * (1 if weight is None else target @ weight)


def dice(x, label, epsilon=1e-5):
    target, axes = one_hot(label, x, -1), tuple(range(1, x.ndim))
    return 1 - 2 * (target * x).sum(axes) / ((target + x).sum(axes) + epsilon)


def label_smooth(label, prior_dist=None, epsilon=0.1):
    prior = 1 / max(label.shape[-1], 1) if prior_dist is None else prior_dist
    return (1 - epsilon) * label + epsilon * prior


def adaptive(x, label, head_weight, tail_weights, cutoffs, head_bias=0, empty=nan):
    head = log_softmax(x @ head_weight + head_bias)
    clusters = [
        head[..., [cutoffs[0] + k]] + log_softmax(x @ first @ second)
        for k, (first, second) in enumerate(zip(tail_weights[::2], tail_weights[1::2], strict=True))
    ]
    whole = np.concatenate([head[..., : cutoffs[0]], *clusters], -1)
    found = (one_hot(label, whole, -1) * whole).sum(-1)
    return found, folded(-found, "mean", empty)


def alignments(logarithms, labels, blank):
    """The log-probability of all the paths that spell `labels`, by where each label starts."""
    ends_in_blank = np.array([0.0] + [-inf] * len(labels))
    ends_in_label = np.full(len(labels) + 1, -inf)
    repeats = np.r_[True, labels[1:] == labels[:-1]][: len(labels)]
    for frame in logarithms:
        starts = np.logaddexp(ends_in_blank[:-1], np.where(repeats, -inf, ends_in_label[:-1]))
        ends_in_blank = np.logaddexp(ends_in_blank, ends_in_label) + frame[blank]
        ends_in_label[1:] = np.logaddexp(ends_in_label[1:], starts) + frame[labels]
    return np.logaddexp(ends_in_blank[-1], ends_in_label[-1])


def ctc(x, labels, frames, lengths, blank=0, reduction="mean", norm_by_times=False,
        zero_infinity=False, empty=nan):  # fmt: skip
    if blank >= x.shape[2] or any(frames > len(x)) or any(lengths > labels.shape[1]):
        raise ValueError
    sequences = zip(log_softmax(x).swapaxes(0, 1), labels, frames, lengths, strict=True)
    losses = np.array([-alignments(x[:t], ids[:n], blank) for x, ids, t, n in sequences])
    losses = np.where(zero_infinity & np.isinf(losses), 0, losses)
    return folded(
        losses / np.maximum(lengths, 1) if reduction == "mean" else losses, reduction, empty
    )


def integers(low, high, dtype="int64"):
    """Between two functions of the sizes, both included."""

    def draw(rng, shape, _, sizes):
        return rng.integers(low(**sizes), high(**sizes), shape, endpoint=True)

    return Domain(draw, dtype)


def some_ignored(domain):
    def draw(rng, shape, dtype, sizes):
        return np.where(rng.random(shape) < 0.3, -100, domain.draw(rng, shape, dtype, sizes))

    return Domain(draw, domain.dtype)


def labelled(name, pattern, reference, domains, variants=(), **options):
    options = {"raises": IndexError, "magnitude": 1} | options
    return floating_loss(name, pattern, reference, domains, variants, **options)


IDS = indices("c")
SHARES = prepared(lambda x: x / x.sum(-1, keepdims=True), PROBABILITY)
SOFT = {"soft_label": True}
SMOOTHED = {"label_smoothing": 0.25}
NO_SPECIALS = {"specials": specials.none}
NO_KERNEL = Unlike("Paddle has no CPU kernel")
LOOSE_SOFTMAX = Unlike("Paddle's softmax output has no gradient", gradient_only=True,
                       when=lambda case: "return_softmax" in case.keywords)  # fmt: skip
SMOOTHS_IN_FLOAT32 = Unlike("Paddle smooths labels in float32", ["float64"],
                            lambda case: "label_smoothing" in case.keywords)  # fmt: skip
OVERRUNS = Unlike("Paddle corrupts its heap on ignored labels with more than one axis",
                  when=lambda case: len(case.operands[1].shape) > 1)  # fmt: skip
SEQUENCES = (
    ANY,
    integers(lambda **_: 1, lambda **_: 3, "int32"),
    integers(lambda a, b, c: a + 2 * c, lambda a, b, c: a + 2 * c + 1),
    integers(lambda c, **_: min(c, 1), lambda c, **_: c),
)
ANY_LENGTHS = (integers(lambda **_: 0, lambda a, **_: a), integers(lambda **_: 0, lambda c, **_: c))
FEASIBLE = labelled("ctc_loss", "a+2*c+1 b 5, b c, b, b", ctc, SEQUENCES, [{"blank": 4}],
                    longest=9, space=lambda x, ids, *_: x[0] * ids[1], **NO_SPECIALS)  # fmt: skip

ROWS = [
    labelled("cross_entropy", "a c, a | a b c, a b 1, weight=c | c, ()", cross_entropy,
             (ANY, IDS, constant(POSITIVE)),
             [{"ignore_index": 1}, {"ignore_index": 0} | UNREDUCED]),
    labelled("cross_entropy", "a c, a | a c, a, weight=c", cross_entropy,
             (ANY, some_ignored(indices("c", "int32")), POSITIVE), **NO_SPECIALS),
    labelled("cross_entropy", "a c, a | a c, a, weight=c",
             cross_entropy, (PROBABILITY, IDS, POSITIVE),
             [SMOOTHED, SMOOTHED | UNREDUCED, {"use_softmax": False},
              SMOOTHED | {"use_softmax": False}], paddle=[SMOOTHS_IN_FLOAT32], **NO_SPECIALS),
    Row("cross_entropy", "a c b, a b | a c b, a 1 b, weight=c", cross_entropy, FLOATING,
        (ANY, IDS, POSITIVE), [{"axis": 1}, {"axis": -2, "ignore_index": 1} | UNREDUCED],
        raises=IndexError, conditioned=True, magnitude=1, **NO_SPECIALS),
    Row("cross_entropy", "a c, a c | a c, a c, weight=c", cross_entropy, FLOATING,
        (ANY, SHARES, POSITIVE), [SOFT, SOFT | UNREDUCED, SOFT | SMOOTHED], conditioned=True,
        magnitude=1, paddle=[SMOOTHS_IN_FLOAT32, PARTIAL_LABEL_GRADIENT], **NO_SPECIALS),
    Row("softmax_with_cross_entropy", "a c, a 1", softmax_with_cross_entropy, FLOATING, (ANY, IDS),
        each(return_softmax=[True], ignore_index=[1], numeric_stable_mode=[False], axis=[1]),
        raises=IndexError, conditioned=True, magnitude=1, paddle=[LOOSE_SOFTMAX], **NO_SPECIALS),
    Row("softmax_with_cross_entropy", "a c, a c", softmax_with_cross_entropy, FLOATING,
        (ANY, constant(SHARES)), [SOFT], conditioned=True, magnitude=1, **NO_SPECIALS),
    labelled("nll_loss", "a c, a | a c b, a b, weight=c", nll_loss,
             (ANY, some_ignored(IDS), constant(POSITIVE)), specials=specials.moderate,
             paddle=[OVERRUNS]),
    labelled("nll_loss", "a c b, a b, c", nll_loss, (ANY, IDS, POSITIVE), **NO_SPECIALS),
    Row("nll_loss", "a c, a 1", nll_loss, FLOATING, (ANY, IDS), each(ignore_index=[1]),
        raises=IndexError, conditioned=True, **NO_SPECIALS),
    labelled("margin_cross_entropy", "a c, a", margin_cross_entropy, (UNIT, IDS),
             [{"margin1": 1.25, "margin2": 0.0, "margin3": 0.25, "scale": 4.0, "group": False},
              {"return_softmax": True, "reduction": None, "scale": 2.0}],
             magnitude=64, paddle=[NO_KERNEL], **NO_SPECIALS),
    labelled("multi_margin_loss", "a c, a | a c, a, weight=c", reduced(multi_margin),
             (ANY, IDS, POSITIVE), [{"p": 2}, {"p": 3, "margin": 0.5}], **NO_SPECIALS),
    Row("dice_loss", "a c, a 1 | a b c, a b 1", reduced(dice), FLOATING, (PROBABILITY, IDS),
        each(epsilon=[0.5], empty=[0.0]), raises=IndexError, magnitude=1, **NO_SPECIALS),
    Row("label_smooth", "a b | a b, b | a b, 1 b", label_smooth, FLOATING, PROBABILITY,
        each(epsilon=[0.25]), specials=specials.nonfinite,
        paddle=[Unlike("Paddle rounds epsilon to float32", ["float64"])]),
    Row("adaptive_log_softmax_with_loss",
        "a b, a, b 4, [b 2, 2 3, b 1, 1 2], (), head_bias=4 | b, (), b 4, [b 2, 2 3, b 1, 1 2], ()",
        adaptive, FLOATING,
        (UNIT, integers(lambda **_: 0, lambda **_: 6), *[UNIT] * 5, argument([2, 5, 7]), UNIT),
        each(empty=[0.0]), conditioned=True, magnitude=1, longest=257, reproducible=False,
        paddle=[Unlike("The operator takes the pairs of tail weights as one list")], **NO_SPECIALS),
    replace(FEASIBLE, dtypes=(*HALF, "float32")),
    # The gradient comes from differences of log-probabilities that grow with the length.
    replace(FEASIBLE, dtypes=["float64"], ulps=64),
    Row("ctc_loss", "a b 4, b c, b, b", ctc, FLOATING, (*SEQUENCES[:2], *ANY_LENGTHS),
        [{"zero_infinity": True}, {"zero_infinity": True} | UNREDUCED], conditioned=True,
        magnitude=1, longest=9, paddle=[Unlike("Paddle divides by a length of 0")], **NO_SPECIALS),
    Row("ctc_loss", "a b 4, b c, b, b", ctc, FLOATING, (*SEQUENCES[:2], *ANY_LENGTHS),
        [{"norm_by_times": True} | UNREDUCED], conditioned=True, magnitude=1, longest=9,
        differentiable=False, paddle=[Unlike("Paddle gives 0 for labels that do not fit")],
        **NO_SPECIALS),
]  # fmt: skip
