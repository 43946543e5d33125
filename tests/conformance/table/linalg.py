import numpy as np
from numpy import inf

from ..harness import specials
from ..harness.domains import TIED
from ..harness.dtypes import ALL, FLOATING, INTEGER, NUMBERS
from ..harness.row import Row, Slope, Unlike, each, only


def matmul(x, y, transpose_x=False, transpose_y=False):
    return (x.mT if transpose_x else x) @ (y.mT if transpose_y else y)


def linear(x, weight, bias=0):
    return x @ weight + bias


def pdist(x, p=2.0):
    first, second = np.triu_indices(len(x), 1)
    gaps = np.abs(x[first] - x[second]).astype(np.longdouble)
    if p == 0:
        return np.sign(gaps).sum(1).astype(float)
    if p == inf:
        return gaps.max(1, initial=0).astype(float)
    return ((gaps**p).sum(1) ** (1 / np.longdouble(p))).astype(float)


def is_batched(case):
    return any(len(x.shape) > 2 for x in case.arrays.values())


INTEGER_BATCHES = Unlike("Paddle can corrupt its heap", INTEGER, is_batched)


def wrong_gradient(dtypes=ALL, when=lambda case: True):
    return Unlike("Paddle's gradient disagrees with finite differences", dtypes, when, True)


def product(name, pattern, reference, dtypes=NUMBERS, variants=({},), **options):
    """A library adds the terms one after another, so the error grows with the inner size."""

    def magnitude(*operands, **keywords):
        return reference(*map(np.abs, operands), **keywords)

    options = {"magnitude": magnitude, "ulps": 16, "signed_zeros": False, "promotes": True,
               "reproducible": False, "specials": specials.moderate,
               "paddle": [INTEGER_BATCHES]} | options  # fmt: skip
    return Row(name, pattern, reference, dtypes, variants=variants, **options)


COINCIDENT = Slope([[[1, 2], [1, 2], [4, 6]]], [[[-0.6, -0.8], [-0.6, -0.8], [1.2, 1.6]]])
INEXACT_PDIST = [
    Unlike("Paddle rounds 1 / p to float32", ["float64"], lambda case: case.keywords == {"p": 3}),
    Unlike("Paddle's gradient is off in the 12th digit", ["float64"], gradient_only=True),
    Unlike("Paddle gives NaN", when=lambda case: case.keywords == {"p": 0.5}, gradient_only=True),
]

ROWS = [
    product("matmul", "a b, b c | b, b | a b, b | b, b c", matmul),
    product("matmul", "d a b, d b c | d a b, b c | a b, d b c | d 1 a b, 2 b 3", matmul),
    product("matmul", "b a, b c", matmul, variants=only(transpose_x=[True])),
    product("matmul", "2 a b, c b", matmul, variants=only(transpose_y=[True])),
    product("matmul", "b a, 2 c b", matmul, variants=[{"transpose_x": True, "transpose_y": True}]),
    product("linear", "a b, b c, c | a b, b c | a 2 b, b c, c | b, b c, c", linear),
    Row("pdist", "a b", pdist, FLOATING, variants=each(p=(0, 0.5, 1, 3, inf)), conditioned=True,
        specials=specials.moderate, longest=71, slopes=[COINCIDENT], paddle=INEXACT_PDIST),
    Row("pdist", "a b", pdist, FLOATING, TIED, only(p=[0]), differentiable=False, longest=71),
]  # fmt: skip
