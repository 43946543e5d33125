import numpy as np
from numpy import inf

from ..harness import specials
from ..harness.domains import ANY, NONZERO, TIED
from ..harness.dtypes import ALL, COMPLEX, FLOATING, INEXACT, real_inexact, real_part
from ..harness.row import ByCall, Row, Slope, Unlike, each, only
from .decompositions import SEPARATED
from .solvers import SHUFFLED, factoring


def vector_norm(x, p=2.0, axis=None, keepdim=False):
    sizes = np.abs(x).astype(np.longdouble)
    along = {"axis": tuple(axis) if isinstance(axis, list) else axis, "keepdims": keepdim}
    if p == 0:
        return np.sign(sizes).sum(**along).astype(float)
    if abs(p) == inf:
        extreme = sizes.max(initial=0, **along) if p > 0 else sizes.min(initial=inf, **along)
        return extreme.astype(float)
    return ((sizes**p).sum(**along) ** (1 / np.longdouble(p))).astype(float)


def matrix_norm(x, p="fro", axis=(-2, -1), keepdim=False):
    matrices = np.moveaxis(x, axis, (-2, -1))
    if p == "fro":
        result = vector_norm(matrices, axis=[-2, -1])
    elif p in ("nuc", 2, -2):
        result = vector_norm(np.linalg.svdvals(matrices), 1 if p == "nuc" else p * inf, -1)
    else:
        result = vector_norm(np.abs(matrices).sum(-2 if abs(p) == 1 else -1), p * inf, -1)
    return np.expand_dims(result, tuple(axis)) if keepdim else result


def norm(x, p=2, axis=None, keepdim=False):
    if p == "nuc" or np.size(axis) == 2:
        return matrix_norm(x, p, axis or (0, 1), keepdim)
    return vector_norm(x, 2 if p == "fro" else p, axis, keepdim)


def cond(x, p=2):
    if p in (2, -2):
        return matrix_norm(x, p) / matrix_norm(x, -p)
    return matrix_norm(x, p) * matrix_norm(np.linalg.inv(x), p)


def cdist(x, y, p=2.0, compute_mode=None):
    if x.shape[-1] != y.shape[-1]:
        raise ValueError
    return vector_norm(x[..., None, :] - y[..., None, :, :], p, -1)


def cancelled(x, y, **keywords):
    """A matrix product leaves the error of the squared lengths in the squared distance."""
    return ((x**2).sum(-1)[..., None] + (y**2).sum(-1)[..., None, :]) / cdist(x, y)


DOUBLE = ("float64", "complex128")
COMPLEX_FROBENIUS = Unlike("Paddle sums squares, not squared magnitudes", COMPLEX,
                           lambda case: case.keywords.get("p", "fro") == "fro")  # fmt: skip
INEXACT_NORMS = [
    Unlike("Paddle rounds 1 / p to float32", DOUBLE, lambda case: case.keywords.get("p") == 3),
    Unlike("Paddle's gradient is off in the 12th digit", DOUBLE, gradient_only=True),
]


def length(name, pattern, reference, dtypes, domains, variants, **options):
    options = {"result": ByCall(lambda case: real_inexact(case.keywords.get("dtype", case.dtype))),
               "ulps": 8, "specials": specials.moderate, "signed_zeros": False,
               "paddle": INEXACT_NORMS} | options  # fmt: skip
    return Row(name, pattern, reference, dtypes, domains, variants, **options)


AT_ZERO = [Slope([[0, 0]], [[0, 0]], {"p": p}) for p in (2, 1, 3, 0.5, -1, inf)]
INDUCED = (1, -1, inf, -inf)
MODES = ("use_mm_for_euclid_dist", "donot_use_mm_for_euclid_dist")

ROWS = [
    length("vector_norm", "a b | ()", vector_norm, ALL, ANY, each(p=[1, inf], keepdim=[True]),
           slopes=AT_ZERO),
    length("vector_norm", "a b", vector_norm, INEXACT, NONZERO,
           [{"p": p, "axis": 1} for p in (3, 0.5, -1, -inf)]),
    length("vector_norm", "a 2 b", vector_norm, FLOATING, ANY,
           [{"axis": [0, 2], "keepdim": True}, {"axis": -2, "dtype": "float64"}]),
    length("vector_norm", "a b", vector_norm, FLOATING, TIED, only(p=[0]), differentiable=False),
    length("matrix_norm", "a b c", matrix_norm, ALL, ANY,
           [{}, {"axis": [2, 0], "keepdim": True, "p": 1}], paddle=[*INEXACT_NORMS,
           COMPLEX_FROBENIUS]),
    length("matrix_norm", "a b", matrix_norm, INEXACT, ANY, only(p=INDUCED)),
    factoring("matrix_norm", "a b c", matrix_norm, SEPARATED,
              [*only(p=["nuc", 2]), {"p": -2, "axis": [2, 1], "keepdim": True}], result=real_part),
    length("norm", "a b", norm, ALL, ANY, each(p=["fro", 1], axis=[0], keepdim=[True])),
    length("norm", "a b", norm, FLOATING, ANY, [{"p": 1, "axis": [0, 1], "dtype": "float64"}]),
    factoring("norm", "a b", norm, SEPARATED, [{"p": "nuc"}, {"axis": [0, 1]}], result=real_part),
    factoring("cond", "a b c", cond, SEPARATED, each(p=[-2]), result=real_part),
    factoring("cond", "a b b", cond, SHUFFLED, only(p=["fro", *INDUCED]), result=real_part,
              paddle=[COMPLEX_FROBENIUS]),
    factoring("cond", "a 4 4", cond, SHUFFLED, only(p=["nuc"]), result=real_part),
    length("cdist", "a c, b c | a 1 b c, 2 3 c", cdist, FLOATING, ANY,
           [*only(p=[0, 1, 3, inf]), {"compute_mode": MODES[1]}], longest=71, promotes=True),
    length("cdist", "a c, b c | 2 a c, 26 c", cdist, FLOATING, ANY, each(compute_mode=MODES[:1]),
           longest=71, magnitude=cancelled, specials=specials.none, reproducible=False),
]  # fmt: skip
