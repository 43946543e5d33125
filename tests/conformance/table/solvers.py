from dataclasses import replace

import numpy as np
import scipy.linalg

from ..harness import specials
from ..harness.domains import (
    ANY,
    POSITIVE_DEFINITE,
    UNIT,
    WELL_CONDITIONED,
    Domain,
    prepared,
)
from ..harness.dtypes import COMPLEX, always, same
from ..harness.row import Row, Slope, Unlike, cubic, each, only
from .linalg import wrong_gradient

FACTORED = ("float32", "float64", *COMPLEX)


def factoring(name, pattern, reference, domains, variants=({},), **options):
    """LAPACK's error is a multiple of the size, in units of the largest element."""
    options = {"ulps": 64, "magnitude": 4, "signed_zeros": False, "longest": 41, "work": cubic,
               "specials": specials.none, "reproducible": False} | options  # fmt: skip
    return Row(name, pattern, reference, FACTORED, domains, variants, **options)


def adjoint(x):
    return x.conj().mT


def each_matrix(function, x, shape, dtype=None):
    results = np.zeros((*x.shape[:-2], *shape), dtype or x.dtype)
    for index in np.ndindex(x.shape[:-2] if x.size else 0):
        results[index] = function(x[index])
    return results


def solve(x, y, left=True):
    if not left:
        return np.linalg.solve(x.mT, y.mT).mT
    if y.shape == x.shape[:-1]:
        return np.linalg.solve(x, y[..., None])[..., 0]
    return np.linalg.solve(x, y)


def triangle(x, upper, unit=False):
    kept = np.triu(x, int(unit)) if upper else np.tril(x, -int(unit))
    return kept + np.eye(*x.shape[-2:]) if unit else kept


def triangular_solve(x, y, upper=True, transpose=False, unitriangular=False):
    t = triangle(x, upper, unitriangular)
    return np.linalg.solve(t.mT if transpose else t, y)


def from_cholesky(factor, upper):
    t = triangle(factor, upper)
    return adjoint(t) @ t if upper else t @ adjoint(t)


def lu(x, pivot=True, get_infos=False):
    def unpivoted(a):
        a = a.copy()
        for j in range(k):
            a[j + 1 :, j] /= a[j, j]
            a[j + 1 :, j + 1 :] -= np.outer(a[j + 1 :, j], a[j, j + 1 :])
        return a, np.arange(k)

    k = min(x.shape[-2:])
    factor = scipy.linalg.lu_factor if pivot else unpivoted
    factors = each_matrix(lambda a: factor(a)[0], x, x.shape[-2:])
    pivots = each_matrix(lambda a: factor(a)[1] + 1, x, [k], int)
    return (factors, pivots, np.zeros(x.shape[:-2], int))[: 2 + get_infos]


def lu_unpack(x, y, unpack_ludata=True, unpack_pivots=True):
    m, k = x.shape[-2], min(x.shape[-2:])
    if y.shape[-1] != k:
        raise ValueError
    p = np.tile(np.eye(m, dtype=x.dtype), (*y.shape[:-1], 1, 1))
    for *index, i in np.ndindex(y.shape):
        columns, j = p[tuple(index)].T, y[(*index, i)] - 1
        columns[[i, j]] = columns[[j, i]]
    none = np.zeros(0, x.dtype)
    factors = triangle(x[..., :k], False, True), triangle(x[..., :k, :], True)
    return p if unpack_pivots else none, *(factors if unpack_ludata else (none, none))


def lu_solve(b, lu, pivots, trans="N"):
    p, lower, upper = lu_unpack(lu, pivots)
    a = p @ lower @ upper
    return np.linalg.solve({"N": a, "T": a.mT, "C": adjoint(a)}[trans], b)


def matrix_exp(x):
    """SciPy's loses more digits than ours. This is Taylor's series in extended precision."""
    if x.ndim == 0:
        return np.exp(x)
    halvings = int(np.abs(x).sum(-1).max(initial=0)).bit_length() + 3
    small = x * np.longdouble(0.5**halvings)
    result = identity = np.eye(x.shape[-1])
    for k in range(11, 0, -1):
        result = identity + small @ result / k
    return np.linalg.matrix_power(result, 2**halvings).astype(x.dtype)


def exp_sensitivity(x):
    """The relative condition number is at least the norm."""
    norm = np.abs(np.atleast_1d(x)).sum(-1).max(initial=1)
    return norm * np.abs(matrix_exp(x)).max(initial=1)


def _pivots(rng, shape, dtype, sizes):
    return rng.integers(np.arange(shape[-1]), max(shape[-1], 1), shape) + 1


# Its largest elements are off the diagonal, so rows are exchanged.
SHUFFLED = prepared(lambda x: np.roll(x, 1, -2), WELL_CONDITIONED)
NEAR_UNITARY = prepared(lambda x: x / 2, SHUFFLED)
TRIANGULAR = prepared(lambda x: x / 2, WELL_CONDITIONED)
PIVOTS = Domain(_pivots, "int32", structured=True)
SYSTEMS = "a c c, a c b | c c, a c b | a 1 c c, 2 c b"
SQUARES = "a b b | b b"
ANY_SHAPE = "a b c | b+2 b | 2 b b"

SINGULAR = [
    Slope([[[1, 2], [2, 4]]], [[[4, -2], [-2, 1]]]),
    Slope([[[0, 1, 0], [0, 0, 1], [0, 0, 0]]], [[[0, 0, 0], [0, 0, 0], [1, 0, 0]]]),
    Slope([[[0]]], [[[1]]]),
]
UNASKED = Unlike("Paddle's unused results are float32", when=lambda case: bool(case.keywords))
UNCONJUGATED = Unlike("Paddle transposes where it should conjugate too", COMPLEX)
LU_SOLVE = [
    replace(UNCONJUGATED, when=lambda case: case.keywords == {"trans": "C"}),
    wrong_gradient(when=lambda case: case.dtype in COMPLEX or case.keywords),
]
CHOLESKY_INVERSE = [UNCONJUGATED, Unlike("Paddle reads both triangles", gradient_only=True)]

ROWS = [
    factoring("solve", f"{SYSTEMS} | a c c, c | a c c, a c", solve, [SHUFFLED, ANY], promotes=True),
    factoring("solve", "a c c, b c", solve, [SHUFFLED, ANY], only(left=[False])),
    factoring("inv", SQUARES, np.linalg.inv, SHUFFLED),
    factoring("triangular_solve", SYSTEMS, triangular_solve, [TRIANGULAR, ANY],
              [*each(upper=[False], transpose=[True], unitriangular=[True]),
               {"upper": False, "transpose": True, "unitriangular": True}], promotes=True,
              paddle=[wrong_gradient(when=lambda case: len(case.keywords) == 3)]),
    factoring("det", SQUARES, np.linalg.det, NEAR_UNITARY, magnitude=0, slopes=SINGULAR),
    factoring("slogdet", SQUARES, lambda x: np.stack(np.linalg.slogdet(x)), NEAR_UNITARY,
              paddle=[wrong_gradient(COMPLEX)]),
    factoring("lu", ANY_SHAPE, lu, SHUFFLED, each(get_infos=[True]), result=(same,
              always("int32"))),
    factoring("lu", ANY_SHAPE, lu, WELL_CONDITIONED, only(pivot=[False]),
              result=(same, always("int32")), paddle=[Unlike("Paddle's CPU always pivots")]),
    factoring("lu_unpack", "a b c, a min(b,c) | b+2 b, b", lu_unpack, [ANY, PIVOTS],
              each(unpack_ludata=[False], unpack_pivots=[False]), constant_outputs=[0], ulps=0,
              paddle=[UNASKED]),
    factoring("lu_solve", "a c b, a c c, a c | c b, a c c, c", lu_solve, [ANY, TRIANGULAR, PIVOTS],
              each(trans="TC"), paddle=LU_SOLVE),
    factoring("cholesky", SQUARES, np.linalg.cholesky, POSITIVE_DEFINITE, each(upper=[True])),
    factoring("cholesky_solve", "a c b, a c c | c b, a c c | a c b, c c",
              lambda x, y, upper=False: np.linalg.solve(from_cholesky(y, upper), x),
              [ANY, TRIANGULAR], each(upper=[True]), paddle=[wrong_gradient()]),
    factoring("cholesky_inverse", SQUARES,
              lambda x, upper=False: np.linalg.inv(from_cholesky(x, upper)),
              prepared(np.tril, TRIANGULAR, tangent=np.tril), paddle=CHOLESKY_INVERSE),
    factoring("cholesky_inverse", "b b", lambda x, upper: np.linalg.inv(from_cholesky(x, upper)),
              prepared(np.triu, TRIANGULAR, tangent=np.triu), only(upper=[True]),
              paddle=CHOLESKY_INVERSE),
    factoring("matrix_power", SQUARES, lambda x, n: np.linalg.matrix_power(x, n), NEAR_UNITARY,
              only(n=[0, 1, 2, 5, -1, -3]), paddle=[wrong_gradient(COMPLEX)]),
    factoring("matrix_exp", "2 5 5 | b b | ()", matrix_exp, UNIT, ulps=16,
              magnitude=exp_sensitivity),
    factoring("matrix_exp", "a 3 3", matrix_exp, ANY, magnitude=exp_sensitivity,
              paddle=[Unlike("Paddle halves once too seldom, and loses digits", ["float64"])]),
]  # fmt: skip
