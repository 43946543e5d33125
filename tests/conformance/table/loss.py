import numpy as np
from numpy import inf, nan

from ..harness import specials
from ..harness.domains import ANY, PROBABILITY, among, between
from ..harness.dtypes import ALL, FLOATING, INTEGER, REAL, inexact, real_inexact
from ..harness.row import PAIRS, Row, Slope, Unlike, each


def reduced(terms):
    def reference(input, label, reduction="mean", empty=nan, **keywords):
        losses = terms(input, label, **keywords)
        if reduction == "none":
            return losses
        count = {"sum": 1, "mean": losses.size, "batchmean": (*losses.shape, 1)[0]}[reduction]
        return losses.sum() / count if count else np.float64(empty)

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


def loss(name, terms, dtypes, domains=ANY, variants=(), **options):
    variants = [*each(reduction=("none", "sum"), empty=[0.0]), *variants]
    options = {"specials": specials.moderate, "conditioned": True, "promotes": True} | options
    return Row(name, "a b, a b | a 1, b | (), ()", reduced(terms), dtypes, domains, variants,
               result=real_inexact, **options)  # fmt: skip


LOG_TARGET = {"log_target": True}
CERTAIN = Slope([[-1, -1, -inf], [1, 0, 0]], [[-1, 0, 0], [2, 0, 0]], {"reduction": "sum"})
STAYS_0D = Unlike("Paddle makes a 0-D loss 1-D", when=lambda case: not case.pattern.letters)
NOT_TRUNCATED = Unlike("Paddle keeps integers, and so truncates their mean", INTEGER)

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
]  # fmt: skip
