import functools
from dataclasses import replace

import numpy as np

from ..harness import specials
from ..harness.domains import ANY, POSITIVE, Domain, argument, between
from ..harness.dtypes import ALL, COMPLEX, FLOATING, INEXACT, NUMBERS, inexact, summed
from ..harness.row import Row, Unlike, each, only
from .linalg import product, wrong_gradient

WIDE = ("int32", "int64", "float32", "float64", "complex64", "complex128")


def addmm(input, x, y, beta=1.0, alpha=1.0):
    whole = alpha * (x @ y)
    return whole + np.broadcast_to(beta * input if beta else 0, whole.shape)


def bilinear(x1, x2, weight, bias=0):
    return (np.moveaxis(x1 @ weight, 0, 1) * x2[:, None]).sum(-1) + bias


def cross(x, y, axis=9):
    return np.cross(x, y, axis=x.shape.index(3) if axis in (9, None) else axis)


def tensordot(x, y, axes=2, y_axes=None):
    return np.tensordot(x, y, axes if isinstance(axes, int) else (axes, y_axes or axes))


def multi_dot(x):
    return functools.reduce(np.matmul, x)


def einsum(equation, pattern, dtypes=WIDE, reference=None, **options):
    """The half types would round each product of more than two operands."""
    reference = reference or functools.partial(np.einsum, equation)
    domains = [argument(equation), *[between(-2, 2)] * 5]
    return product("einsum", "(), " + pattern.replace("|", "| (),"), lambda _,
                   *operands: reference(*operands), dtypes,
                   magnitude=lambda _, *operands: reference(*map(np.abs, operands)),
                   domains=domains, promotes=False, specials=specials.none, longest=71,
                   **options)  # fmt: skip


def cov(x, rowvar=True, ddof=True, fweights=None, aweights=None):
    rows = np.atleast_2d(x if rowvar else x.T)
    trust = np.ones(rows.shape[1]) if aweights is None else aweights
    weights = trust if fweights is None else trust * fweights
    total = weights.sum()
    centred = rows - (rows @ weights / total)[:, None]
    count = total - ddof * (weights @ trust) / total
    count = 0.0 if ddof and len(weights) == 1 and fweights is None else count
    matrix = (centred * weights) @ centred.conj().T / np.float64(count)
    return matrix[0, 0] if len(rows) == 1 else matrix


def corrcoef(x, rowvar=True):
    matrix = cov(x, rowvar)
    spread = np.sqrt(np.atleast_2d(matrix).diagonal().real)
    return (matrix / spread / spread[:, None]).reshape(matrix.shape)


def statistic(name, pattern, reference, dtypes, domains, variants, magnitude):
    return Row(name, pattern, reference, dtypes, domains, variants, result=inexact, ulps=16,
               magnitude=magnitude, signed_zeros=False, reproducible=False, longest=71,
               specials=specials.none)  # fmt: skip


VARIED = replace(ANY, structured=True)  # A constant variable has no correlation.
COUNTS = Domain(between(2, 5).draw, "int64")
SCALES = [{}, {"beta": 0.5, "alpha": 3.0}, {"beta": 0.0}]
TWO_LISTS = Unlike("Paddle takes both lists in axes")

ROWS = [
    product("mm", "a b, b c | c a b, b", np.matmul),
    product("bmm", "c a b, c b 5", np.matmul),
    product("mv", "a b, b", np.matmul),
    product("addmm", "a c, a b, b c | c, a b, b c | a 1, a b, b c", addmm, INEXACT, SCALES,
            longest=301),
    product("baddbmm", "2 a c, 2 a b, 2 b c | 1 1 c, a 2 b, a b c", addmm, INEXACT, SCALES,
            longest=301),
    product("multi_dot", "[a b, b c] | [a, a b, b]", multi_dot, WIDE, promotes=False,
            magnitude=lambda x: multi_dot([*map(np.abs, x)]), specials=specials.none, longest=301),
    product("multi_dot", "[a b, b 2, 2 c, c a, a]", multi_dot, WIDE, promotes=False, longest=71,
            magnitude=lambda x: multi_dot([*map(np.abs, x)]), specials=specials.none),
    product("multi_dot", "[a b, b]", multi_dot, promotes=False,
            magnitude=lambda x: multi_dot([*map(np.abs, x)])),
    product("bilinear", "a b, a c, 5 b c, 1 5 | 5 b, 5 c, a b c", bilinear, INEXACT, longest=71,
            specials=specials.none),
    product("dot", "a b, a b | b, b", lambda x, y: (x * y).sum(-1)),
    product("vecdot", "a b, a b | a b, 1 b", lambda x, y, axis=-1: (x.conj() * y).sum(axis),
            variants=each(axis=[0]), result=summed),
    product("inner", "a b, c b | a 2 b, b | b, b | (), a", np.inner, longest=301),
    product("outer", "a, b | a 2, 3 b", np.outer, longest=301),
    product("kron", "a b, c 2 | a, 2 b | (), a | 2 1 a 2 1 2, b 2 1 1 2 2", np.kron, longest=41),
    product("cross", "3 a, 3 a", cross, variants=each(axis=[0, None]), magnitude=32,
            specials=specials.nonfinite),
    product("cross", "a b 3, a b 3 | a 1 3, b 3", cross, variants=only(axis=[-1]), magnitude=32,
            specials=specials.nonfinite, longest=301),
    product("tensordot", "a b c, b c 2", tensordot),
    product("tensordot", "a b, b c", tensordot, WIDE, only(axes=[0, 1]), longest=15),
    product("tensordot", "a 2 b, a c b", tensordot, WIDE, only(axes=[[2, 0]]), longest=71),
    product("tensordot", "a 2 b, b a c", tensordot, WIDE, [{"axes": [0, -1], "y_axes": [1, 0]}],
            longest=71, paddle=[TWO_LISTS]),

    einsum("ij,kj->ki", "a b, c b", NUMBERS),
    einsum("bqhd, bkhd -> bhqk", "a b 2 c, a 5 2 c"),
    einsum("...ij,...j", "a 1 b c, 2 c | b c, c"),
    einsum("ij,ij,j->i", "a b, 1 b, b | a 1, a b, b"),
    einsum("ij,kl,jk,li->", "a b, c 2, b c, 2 a"),
    einsum("iji,jk->j", "a b a, b c"),
    einsum("cab", "a b c", paddle=[wrong_gradient(COMPLEX)]),
    einsum("i,->ii", "a, ()", reference=lambda x, y: np.diag(x * y), paddle=[]),

    statistic("cov", "a b | b", cov, ALL, ANY, each(ddof=[False]), 16),
    statistic("cov", "b a", cov, INEXACT, ANY, only(rowvar=[False]), 16),
    statistic("cov", "a b, fweights=b, aweights=b", cov, FLOATING, [ANY, COUNTS, POSITIVE],
              each(ddof=[False]), 16),
    statistic("corrcoef", "a b | b", corrcoef, ALL, VARIED, [{}], 1),
    statistic("corrcoef", "b a", corrcoef, INEXACT, VARIED, only(rowvar=[False]), 1),
]  # fmt: skip
