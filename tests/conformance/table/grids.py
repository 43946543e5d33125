import itertools

import numpy as np

from ..harness import specials
from ..harness.domains import NONZERO
from ..harness.dtypes import NUMBERS
from ..harness.row import Row, each, only
from .manipulation import moves


def meshgrid(*args, indexing="ij"):
    return list(np.meshgrid(*args, indexing=indexing))


def cartesian_prod(x):
    return np.stack([grid.ravel() for grid in meshgrid(*x)], 1) if len(x) > 1 else x[0]


def combinations(x, r=2, with_replacement=False):
    choose = itertools.combinations_with_replacement if with_replacement else itertools.combinations
    return x[np.array([*choose(range(len(x)), r)], int).reshape(-1, r)] if r else x[:0]


def vander(x, n=None, increasing=False):
    return np.vander(x, n, increasing)


def powers(pattern, variants):
    return Row("vander", pattern, vander, NUMBERS, NONZERO, variants, specials=specials.nonfinite)


ROWS = [
    moves("meshgrid", "a, b, c | a, () | a", meshgrid, each(indexing=("ij", "xy"))),
    moves("cartesian_prod", "[a, b, c] | [a]", cartesian_prod),
    moves("combinations", "min(a,9) | min(a,6)+3", combinations,
          [*each(r=(0, 1, 3, 4)), {"r": 3, "with_replacement": True}]),
    powers("min(a,5)", each(increasing=[True])),
    powers("a", only(n=(0, 1, 4))),
]  # fmt: skip
