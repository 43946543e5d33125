import numpy as np
from numpy import nan
from scipy import special

from ..harness import specials
from ..harness.domains import ANY, DISTINCT, FACTORS, TIED, between, constant, mostly, with_zeros
from ..harness.dtypes import (
    ALL,
    COMPLEX,
    FLOATING,
    INTEGRAL,
    REAL,
    always,
    inexact,
    multiplied,
    real_inexact,
    summed,
)
from ..harness.row import Row, Slope, Unlike, each, only

AXES = [{}, {"axis": 0}, {"axis": 1, "keepdim": True}, {"axis": -1}, {"axis": [0, 2]}]
ONE_AXIS = [{}, {"axis": 0}, {"axis": 1, "keepdim": True}, {"axis": -1, "dtype": "int32"}]
WHOLE = [{"keepdim": True}, {"axis": 0}, {"axis": []}]
EXTENDED = {"f": np.longdouble, "c": np.clongdouble}


def reducing(function, extended=True):
    """Gives a NumPy reduction Paddle's keywords. NumPy's own long sums are not exact enough."""

    def reference(x, axis=None, keepdim=False, **keywords):
        axis = tuple(axis) or None if isinstance(axis, list) else axis
        wide = x.astype(EXTENDED.get(x.dtype.kind, x.dtype)) if extended else x
        axis = axis if x.ndim else None
        result = np.asarray(function(wide, axis=axis, keepdims=keepdim and x.ndim > 0, **keywords))
        return result.astype({"f": float, "c": complex}.get(result.dtype.kind, result.dtype))

    return reference


def mean(x, empty=nan, **keywords):
    return np.mean(x, **keywords) if x.size else np.full_like(np.sum(x, **keywords) * 1.0, empty)


def logsumexp(x, **keywords):
    total = x.sum(**keywords)
    return special.logsumexp(x, **keywords).reshape(total.shape) if x.size else np.log(total)


def spread(function):
    def reference(x, unbiased=True, correction=1, **keywords):
        return function(x, ddof=correction * unbiased, **keywords)

    return reference


def nanmean(x, empty=nan, **keywords):
    count = np.sum(x == x, **keywords)
    return np.where(count, np.nansum(x * 1.0, **keywords) / count, empty)


def reduce_as(x, target):
    extra = x.ndim - target.ndim
    axes = [k for k in range(x.ndim) if k < extra or target.shape[k - extra] == 1]
    return reducing(np.sum)(x, axes, True).reshape(target.shape) if axes else x


def norm(x, p, axis=None):
    size = abs(x).astype(np.longdouble)
    if np.isinf(p):
        return size.max(axis, initial=0) if p > 0 else size.min(axis, initial=np.inf)
    return np.sum(np.sign(size), axis) if p == 0 else np.sum(size**p, axis) ** (1 / p)


def renorm(x, p, axis, max_norm):
    slices = np.moveaxis(x, axis, -1)
    norms = norm(slices, p, tuple(range(x.ndim - 1))).astype(float)
    return np.moveaxis(slices * np.where(norms > max_norm, max_norm / norms, 1), -1, axis)


def reduction(name, function, dtypes, domain=ANY, extra=(), extended=True, **options):
    """Along each kind of axis of a 3-D tensor, and over all of a 1-D and a 0-D one."""
    reference = reducing(function, extended)
    options = {"specials": specials.moderate} | options
    return [
        Row(name, "a b c", reference, dtypes, domain, AXES, **options),
        Row(name, "a | ()", reference, dtypes, domain, [*WHOLE, *extra], **options),
    ]


def extremum(name, function, sign):
    tie = Slope([np.array([2, 1, 2, 2]) * sign], [[1 / 3, 0, 1 / 3, 1 / 3]])
    return [
        *reduction(name, function, REAL, DISTINCT, extended=False, ulps=0, signed_zeros=False,
                   raises=ValueError, specials=specials.real, slopes=[tie]),
        Row(name, "a b", reducing(function, False), REAL, between(0, 1.2),
            [{"initial": 1}, {"initial": 1, "axis": 0}], ulps=0, signed_zeros=False, longest=301,
            paddle=[Unlike("Paddle has no `initial`")]),
    ]  # fmt: skip


def position(name, function):
    reference = reducing(function, extended=False)
    options = {"result": always("int64"), "raises": ValueError}
    return [
        Row(name, "a b c", reference, REAL, DISTINCT, ONE_AXIS, **options),
        Row(name, "a | ()", reference, REAL, TIED, WHOLE[:2], **options),
    ]


WIDER = [{"dtype": "complex128"}]
BIASED = [{"unbiased": False}]
CORRECTED = only(correction=[0, 0.5, 2])
SHRINKS = [{"p": p, "axis": axis, "max_norm": 6.0} for p, axis in [(2.0, 0), (1.0, -1), (2.5, 1)]]

SUMS_WIDEN = Unlike("Paddle sums narrow integers in their own dtype", ["uint8", "int8", "int16"])
ALWAYS_SUMMED = Unlike(
    "Paddle keeps the dtype if it has nothing to sum",
    ["bool", "int32"],
    lambda case: case.operands[0].shape == case.operands[1].shape,
)
NOT_TRUNCATED = Unlike("Paddle truncates the mean of integers", INTEGRAL)
REAL_SPREAD = Unlike("Paddle's result is complex", COMPLEX)
SPREAD = {"result": real_inexact, "conditioned": True, "paddle": [NOT_TRUNCATED, REAL_SPREAD]}

ROWS = [
    *reduction("sum", np.sum, ALL, ANY, WIDER, result=summed, conditioned=True,
               paddle=[SUMS_WIDEN]),
    *reduction("mean", mean, ALL, ANY, [*WIDER, {"empty": 0.0}], result=inexact, conditioned=True,
               paddle=[NOT_TRUNCATED]),
    *reduction("prod", np.prod, ALL, FACTORS, result=multiplied, conditioned=True,
               paddle=[Unlike("Paddle's gradient is wrong", COMPLEX, gradient_only=True)]),
    Row("prod", "a", reducing(np.prod), REAL, FACTORS, only(dtype=["float64"]), conditioned=True,
        specials=specials.nonfinite, longest=101),
    Row("prod", "a b", reducing(np.prod), FLOATING, with_zeros(FACTORS), each(axis=[0, 1]),
        conditioned=True, specials=specials.none, longest=9,
        paddle=[Unlike("Paddle divides by the zeros", gradient_only=True)]),
    *reduction("logsumexp", logsumexp, REAL, extended=False, result=inexact, conditioned=True,
               specials=specials.real),
    *reduction("var", spread(np.var), ALL, ANY, BIASED + CORRECTED, **SPREAD),
    Row("var", "a", reducing(spread(np.var)), ["float32"], between(1000, 1001), ulps=16,
        specials=specials.none),
    *reduction("std", spread(np.std), ALL, ANY, BIASED, **SPREAD),
    *reduction("nansum", np.nansum, ALL, ANY, [{"dtype": "complex128"}], result=summed,
               conditioned=True),
    *reduction("nanmean", nanmean, ALL, ANY, [{"empty": 0.0}], result=inexact, conditioned=True),
    *reduction("count_nonzero", np.count_nonzero, ALL, with_zeros(ANY), extended=False,
               result=always("int64")),
    Row("reduce_as", "a b c, b 1 | a b, a b | a, ()", reduce_as, ALL, (ANY, constant(ANY)),
        result=summed, conditioned=True, specials=specials.moderate,
        paddle=[SUMS_WIDEN, ALWAYS_SUMMED]),
    Row("trace", "a b c", lambda x, **axes: np.trace(x, **axes), ALL, ANY,
        [{}, {"offset": 1, "axis1": -1, "axis2": 0}, {"offset": -2}, {"offset": 9}],
        result=multiplied, conditioned=True, specials=specials.moderate),
    Row("dist", "a b, a b | a 1, b | (), ()", lambda x, y, p=2: norm(x * 1.0 - y, p).astype(float),
        ALL, ANY, each(p=[0, 1, 0.5, 4, -2]), result=real_inexact, conditioned=True,
        specials=specials.none, promotes=True,
        paddle=[Unlike("Paddle adds 1e-12 to a divisor", ["float64"], gradient_only=True)]),
    Row("dist", "a b, ()", lambda x, y, p: norm(x - y, p).astype(float), FLOATING,
        (DISTINCT, between(0.01, 0.02)), only(p=[np.inf, -np.inf]), conditioned=True,
        specials=specials.nonfinite, longest=101),
    Row("renorm", "a b c", renorm, ALL, ANY, SHRINKS, result=inexact, conditioned=True,
        specials=specials.none),
    Row("renorm", "a", renorm, FLOATING, ANY, [{"p": 2.0, "axis": 0, "max_norm": 2.0}],
        specials=specials.none),
    *reduction("any", np.any, ALL, mostly(0, 1), extended=False, result=always("bool")),
    *reduction("all", np.all, ALL, mostly(1, 0), extended=False, result=always("bool")),
    *extremum("max", np.max, +1),
    *extremum("min", np.min, -1),
    *extremum("amax", np.max, +1),
    *extremum("amin", np.min, -1),
    *position("argmax", np.argmax),
    *position("argmin", np.argmin),
]  # fmt: skip
