import numpy as np

from ..harness.domains import DISTINCT, TIED
from ..harness.dtypes import REAL, always
from ..harness.row import Row, each


def argsort(x, axis=-1, descending=False, stable=False):
    if x.ndim == 0:
        return np.zeros((), int)
    if not descending:
        return np.argsort(x, axis, kind="stable")
    # Mirrored twice, so that equal elements keep their order.
    return x.shape[axis] - 1 - np.flip(np.argsort(np.flip(x, axis), axis, kind="stable"), axis)


def sort(x, axis=-1, **keywords):
    return np.take_along_axis(x, argsort(x, axis, **keywords), axis) if x.ndim else x


ORDERS = each(axis=(0, 1), descending=[True])
STABLE = [{"stable": True}, {"stable": True, "descending": True}]

ROWS = [
    Row("argsort", "a b c", argsort, REAL, DISTINCT, ORDERS, result=always("int64")),
    Row("argsort", "a | ()", argsort, REAL, TIED, STABLE, result=always("int64")),
    Row("sort", "a b c", sort, REAL, DISTINCT, ORDERS, ulps=0),
    Row("sort", "a | ()", sort, REAL, DISTINCT, STABLE, ulps=0),
]
