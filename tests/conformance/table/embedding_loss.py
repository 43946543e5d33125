import numpy as np
from numpy import inf

from ..harness import specials
from ..harness.domains import ANY, NONZERO, POSITIVE, UNIT, Domain, among
from ..harness.dtypes import FLOATING, REAL, inexact
from ..harness.row import Row, Slope, Unlike, each
from .classification import log_softmax
from .loss import REDUCTIONS, floating_loss, reduced


def norm(x, p, axis, keepdims=False):
    if np.isinf(p):
        return (np.max if p > 0 else np.min)(abs(x), axis, keepdims=keepdims, initial=max(-p, 0))
    if p == 0:
        return (x != 0).sum(axis, keepdims=keepdims) * 1.0
    return (abs(x) ** p).sum(axis, keepdims=keepdims) ** (1 / p)


def cosine_similarity(x1, x2, axis=1, eps=1e-8):
    x1, x2 = np.broadcast_arrays(x1, x2)
    return (x1 * x2).sum(axis) / np.maximum(norm(x1, 2, axis) * norm(x2, 2, axis), eps)


def pairwise_distance(x, y, p=2.0, epsilon=1e-6, keepdim=False):
    return norm(x - y + epsilon, p, -1, keepdim)


def cosine_embedding(x1, x2, label, margin=0.0):
    cosine = (x1 * x2).sum(-1) / np.sqrt(((x1**2).sum(-1) + 1e-11) * ((x2**2).sum(-1) + 1e-11))
    return np.select([label == 1, label == -1], [1 - cosine, np.maximum(0, cosine - margin)])


def of_distances(near, far, between=inf, margin=1.0):
    if any(np.any(distance < 0) for distance in (near, far, between)):
        raise ValueError
    return np.maximum(0, near - np.minimum(far, between) + margin)


def triplet(x, positive, negative, margin=1.0, swap=False, **options):
    between = pairwise_distance(positive, negative, **options) if swap else inf
    near, far = (pairwise_distance(x, other, **options) for other in (positive, negative))
    return of_distances(near, far, between, margin)


def npair(anchor, positive, labels, l2_reg=0.002):
    alike = labels[:, None] == labels
    entropies = -(alike * log_softmax(anchor @ positive.T)).sum(1) / alike.sum(1)
    return entropies + l2_reg / 4 * (anchor**2 + positive**2).sum(1)


SIGNS = Domain(among(1, -1, -1, 0).draw, "int64")
ROUNDS_EXPONENT = Unlike("Paddle rounds 1 / p to float32", ["float64"],
                         lambda case: case.keywords.get("p") == 3)  # fmt: skip
SUMS = {"conditioned": True, "specials": specials.none}

ROWS = [
    Row("cosine_similarity", "a b c, a b c | a b, 1 b | a 1, a b", cosine_similarity, FLOATING,
        NONZERO, each(axis=[0, -1], eps=[30.0]), magnitude=1, **SUMS),
    Row("pairwise_distance", "a b, a b | a 1, b | b, b", pairwise_distance, FLOATING, ANY,
        each(p=[0.0, 1.0, 3.0, inf], epsilon=[0.25], keepdim=[True]),
        slopes=[Slope([[1, 2], [1, 2]], [[0, 0], [0, 0]], {"epsilon": 0.0})],
        paddle=[ROUNDS_EXPONENT], **SUMS),
    floating_loss("cosine_embedding_loss", "a b, a b, a | b, b, 1", reduced(cosine_embedding),
                  (NONZERO, NONZERO, SIGNS), [{"margin": -0.5}], magnitude=1, **SUMS),
    floating_loss("triplet_margin_loss", "a b, a b, a b", reduced(triplet), ANY,
                  [{"margin": 2.5, "swap": True}, {"p": 1.0, "epsilon": 0.25}],
                  magnitude=lambda x, near, _, p=2, **__: norm(x - near, p, -1).max(initial=0),
                  **SUMS),
    Row("triplet_loss_of_distances", "a, a | a, a, a", reduced(of_distances), REAL, POSITIVE,
        [*REDUCTIONS, {"margin": 0.25}], result=inexact, raises=ValueError,
        paddle=[Unlike("Only naught has this step by itself")], **SUMS),
    Row("npair_loss", "a b, a b, a", reduced(npair), FLOATING,
        (UNIT, UNIT, Domain(among(0, 1, 2).draw, "int64")), each(l2_reg=[0.5], empty=[0.0]),
        magnitude=1, longest=257, reproducible=False, space=lambda x, *_: x[0] ** 2, **SUMS),
]  # fmt: skip
