import numpy as np
from numpy import inf
from scipy import special

from ..harness import specials
from ..harness.domains import ANY, between
from ..harness.dtypes import FLOATING, REAL, REAL_NUMBERS, inexact
from ..harness.row import Row, Slope, each, unary


def extended_log_softmax(x, axis):
    shifted = x.astype(np.longdouble) - np.max(x, axis, keepdims=True, initial=0, where=x < inf)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


def log_softmax(x, axis=-1):
    return extended_log_softmax(x, axis).astype(float)


def softmax(x, axis=-1):
    return np.exp(extended_log_softmax(x, axis)).astype(float)


def sigmoid(x):
    # SciPy's gives 0 where the answer is a denormal.
    return np.where(x < -700, np.exp(x), special.expit(x))


def softmax_rows(name, reference, **options):
    options["conditioned"] = True
    return [
        Row(name, "a b c", reference, FLOATING, ANY, each(axis=(0, -2)), **options),
        Row(name, "a | ()", reference, FLOATING, ANY, each(dtype=["float64"]), **options),
        Row(name, "a", reference, FLOATING, between(990, 1000), specials=specials.none, **options),
    ]


ROWS = [
    unary("relu", lambda x: np.where(x <= 0, 0, x), REAL_NUMBERS, ulps=0, slopes=[Slope([0], [0])]),
    unary("sigmoid", sigmoid, REAL, result=inexact,
          slopes=[Slope([[-inf, -1e4, 0, 1e4, inf]], [[0, 0, 0.25, 0, 0]])]),
    *softmax_rows("softmax", softmax),
    *softmax_rows("log_softmax", log_softmax, magnitude=1),
]  # fmt: skip
