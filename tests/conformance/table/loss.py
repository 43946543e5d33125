import numpy as np
from numpy import inf, nan
from scipy import special, stats

from ..harness import specials
from ..harness.domains import ANY, POSITIVE, PROBABILITY, among, between, constant
from ..harness.dtypes import ALL, FLOATING, INTEGER, REAL, inexact, real_inexact
from ..harness.row import PAIRS, Row, Slope, Unlike, each


def folded(losses, reduction, empty):
    if reduction in ("none", None):
        return losses
    count = {"sum": 1, "mean": losses.size, "batchmean": (*losses.shape, 1)[0]}[reduction]
    return losses.sum() / count if count else np.float64(empty)


def reduced(terms, default="mean"):
    def reference(*operands, reduction=default, empty=nan, **keywords):
        return folded(np.asarray(terms(*operands, **keywords)), reduction, empty)

    return reference


def kl_div(x, t, log_target=False):
    if log_target:
        return np.where(t == -inf, 0, np.exp(t) * (t - x))
    return np.where(t <= 0, 0, t * (np.log(t) - x))


def hinge(x, label, margin=1.0):
    # Rounded so that a finite difference finds the label's gradient of zero.
    label = np.round(label, 3)
    return np.select([label == 1, label == -1], [x, np.maximum(0, margin - x)])


def log_loss(p, y, epsilon=1e-4):
    return -y * np.log(p + epsilon) - (1 - y) * np.log(1 - p + epsilon)


def smooth_l1(x, y, delta=1.0, is_huber=True):
    return special.huber(delta, x - y) / (1 if is_huber else delta)


def binary_cross_entropy(p, y, weight=1):
    if np.any((p < 0) | (p > 1)):
        raise ValueError
    return -weight * (y * np.maximum(np.log(p), -100) + (1 - y) * np.maximum(np.log1p(-p), -100))


def with_logits(x, y, weight=1, pos_weight=1):
    return -weight * (pos_weight * y * special.log_expit(x) + (1 - y) * special.log_expit(-x))


def focal(x, y, normalizer=1, alpha=0.25, gamma=2.0):
    miss = y * special.expit(-x) + (1 - y) * special.expit(x)
    return (alpha * y + (1 - alpha) * (1 - y)) * miss**gamma * with_logits(x, y) / normalizer


def multi_label(x, y, weight=1, reduction="mean", empty=nan):
    terms = with_logits(x, y, weight)
    return folded(terms.mean(-1) if x.shape[-1] else np.full(x.shape[:-1], empty), reduction, empty)


def ranking(x, other, y, margin=0.0):
    return np.maximum(0, margin - y * (x - other))


def poisson(x, y, log_input=True, full=False, epsilon=1e-8):
    losses = np.exp(x) - y * x if log_input else x - y * np.log(x + epsilon)
    return losses + np.where(full & (y > 1), y * np.log(y) - y + np.log(2 * np.pi * y) / 2, 0)


def gaussian(x, y, variance, full=False, epsilon=1e-6):
    if np.any(variance < 0):
        raise ValueError
    v = np.maximum(variance if variance.ndim == x.ndim else variance[..., None], epsilon)
    return -stats.norm.logpdf(x - y, scale=np.sqrt(v)) - (0 if full else np.log(2 * np.pi) / 2)


def finite_and_moderate(value):
    return specials.moderate(value) and not specials.nonfinite(value)


REDUCTIONS = each(reduction=("none", "sum"), empty=[0.0])


def floating_loss(name, pattern, reference, domains=ANY, variants=(), **options):
    options = {"specials": finite_and_moderate, "conditioned": True} | options
    return Row(name, pattern, reference, FLOATING, domains, [*REDUCTIONS, *variants], **options)


def loss(name, terms, dtypes, domains=ANY, variants=(), **options):
    variants = [*REDUCTIONS, *variants]
    options = {"specials": specials.moderate, "conditioned": True, "promotes": True} | options
    return Row(name, "a b, a b | a 1, b | (), ()", reduced(terms), dtypes, domains, variants,
               result=real_inexact, **options)  # fmt: skip


LOG_TARGET = {"log_target": True}
CERTAIN = Slope([[-1, -1, -inf], [1, 0, 0]], [[-1, 0, 0], [2, 0, 0]], {"reduction": "sum"})
STAYS_0D = Unlike("Paddle makes a 0-D loss 1-D", when=lambda case: not case.pattern.letters)
NOT_TRUNCATED = Unlike("Paddle keeps integers, and so truncates their mean", INTEGER)
PARTIAL_LABEL_GRADIENT = Unlike("Paddle's gradient for a label lacks a term", gradient_only=True)
FIXED_LABEL = constant(PROBABILITY)
UNREDUCED = {"reduction": "none"}

ROWS = [
    loss("kl_div", kl_div, REAL, (ANY, between(-0.5, 2)),
         [{"reduction": "batchmean"}, LOG_TARGET, LOG_TARGET | {"reduction": "none"}],
         slopes=[CERTAIN]),
    loss("hinge_embedding_loss", hinge, REAL, (ANY, among(1, -1, -1, 0)), [{"margin": 2.5}],
         paddle=[STAYS_0D]),
    loss("l1_loss", lambda x, y: np.abs(x - y), ALL, slopes=[Slope([2, 2], [0, 0])],
         paddle=[NOT_TRUNCATED]),
    loss("mse_loss", lambda x, y: (x - y) ** 2, REAL, paddle=[NOT_TRUNCATED]),
    Row("log_loss", "a 1, a 1 | " + PAIRS, log_loss, FLOATING, PROBABILITY, each(epsilon=[0.25]),
        magnitude=1, elementwise=True, specials=specials.nonfinite),
    Row("log_loss", "a 1, a 1", log_loss, REAL, among(0, 1), each(epsilon=[1e-8]), result=inexact,
        magnitude=1, differentiable=False, specials=specials.none),
    Row("square_error_cost", PAIRS, lambda x, y: (x - y) ** 2, REAL, result=inexact,
        elementwise=True, specials=specials.moderate, paddle=[NOT_TRUNCATED]),
    floating_loss("smooth_l1_loss", "a b, a b | (), ()", reduced(smooth_l1), ANY,
                  [{"delta": 2.5}, {"delta": 0.5, "is_huber": False}]),
    floating_loss("binary_cross_entropy", "a b, a b | a b, a b, weight=b",
                  reduced(binary_cross_entropy), (PROBABILITY, PROBABILITY, POSITIVE),
                  raises=ValueError, specials=specials.none, magnitude=1),
    floating_loss("binary_cross_entropy", "a, a", reduced(binary_cross_entropy),
                  (PROBABILITY, FIXED_LABEL), raises=ValueError, magnitude=1),
    floating_loss("binary_cross_entropy_with_logits", "a b, a b, weight=a 1, pos_weight=b",
                  reduced(with_logits), (ANY, PROBABILITY, POSITIVE, POSITIVE)),
    floating_loss("binary_cross_entropy_with_logits", "a, a", reduced(with_logits),
                  (ANY, FIXED_LABEL),
                  slopes=[Slope([[0, -1e4, 1e4], [1, 1, 1]], [[-0.5, -1, 0]], UNREDUCED)]),
    floating_loss("sigmoid_focal_loss", "a b, a b | a, a, 1", reduced(focal, "sum"),
                  (ANY, PROBABILITY, POSITIVE),
                  [{"reduction": "mean"}, {"alpha": 0.75, "gamma": 0.5}, {"gamma": 0.0}],
                  specials=specials.none, paddle=[PARTIAL_LABEL_GRADIENT]),
    floating_loss("sigmoid_focal_loss", "a b, a b", reduced(focal, "sum"), (ANY, FIXED_LABEL),
                  specials=specials.none),
    floating_loss("soft_margin_loss", "a b, a b", reduced(lambda x, y: -special.log_expit(x * y))),
    floating_loss("multi_label_soft_margin_loss", "a b, a b | a b, a b, weight=b", multi_label,
                  (ANY, PROBABILITY, POSITIVE)),
    Row("margin_ranking_loss", "a b, a b, a b | a 1, b, b", reduced(ranking), REAL,
        (ANY, ANY, among(1, -1)), [*REDUCTIONS, {"margin": 0.5}], result=inexact, conditioned=True,
        specials=specials.moderate, paddle=[NOT_TRUNCATED]),
    floating_loss("poisson_nll_loss", "a b, a b", reduced(poisson), POSITIVE,
                  [{"full": True}, {"log_input": False, "epsilon": 0.25},
                   {"log_input": False, "full": True} | UNREDUCED], specials=specials.none,
                  magnitude=lambda x, y, **_: np.max(1 + x + y, initial=1)),
    floating_loss("gaussian_nll_loss", "a b, a b, a b | a b, a b, a 1 | a b, b, a",
                  reduced(gaussian), (ANY, ANY, POSITIVE), [{"full": True}, {"epsilon": 1.5}],
                  raises=ValueError, magnitude=1),
]  # fmt: skip
