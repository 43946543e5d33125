import numpy as np

from ..harness import specials
from ..harness.domains import ANY, DISTINCT, FACTORS, TIED, between, constant, with_zeros
from ..harness.dtypes import ALL, FLOATING, INEXACT, REAL, inexact, multiplied, summed
from ..harness.row import ByCall, Row, Slope, each


def cumsum(x, axis=None):
    if x.dtype.kind not in "fc":
        return np.cumsum(x, axis)
    # NumPy's own rounding errors pile up along the axis.
    return np.cumsum(x, axis, np.promote_types(x.dtype, np.longdouble)).astype(x.dtype)


def cumprod(x, dim=None):
    return np.cumprod(x, dim)


def logcumsumexp(x, axis=None):
    x = x.ravel() if axis is None else x
    return np.logaddexp.accumulate(x.astype(np.longdouble), axis or 0).astype(float)


def records(extremum):
    def reference(x, axis=None):
        lanes = np.moveaxis(x.ravel() if axis is None else x, axis or 0, -1)
        reached = (lanes == extremum.accumulate(lanes, -1)) | (lanes != lanes)
        positions = np.maximum.accumulate(reached * np.arange(lanes.shape[-1]), -1)
        values = np.take_along_axis(lanes, positions, -1)
        return np.moveaxis(values, -1, axis or 0), np.moveaxis(positions, -1, axis or 0)

    return reference


def running_extremum(name, extremum):
    result = ByCall(lambda case: [case.dtype, case.keywords.get("dtype", "int64")])
    reference, options = records(extremum), {"result": result, "ulps": 0}
    return [
        Row(name, "a b c", reference, REAL, DISTINCT, each(axis=(0, 1, -1)), **options),
        Row(name, "a | ()", reference, REAL, constant(TIED), each(dtype=["int32"]), **options),
    ]


def diff(x, n=1, axis=-1, prepend=None, append=None):
    return np.diff(
        np.concatenate([p for p in (prepend, x, append) if p is not None], axis), n, axis
    )


def areas(y, x=None, dx=1.0, axis=-1):
    y = np.moveaxis(y, axis, -1)
    if x is not None:
        dx = np.diff(x if x.ndim == 1 else np.moveaxis(x, axis, -1))
    return (y[..., 1:] + y[..., :-1]) * dx / 2


def trapezoid(y, **keywords):
    terms = areas(y, **keywords)
    return terms.sum(-1, np.promote_types(terms.dtype, np.longdouble)).astype(terms.dtype)


def cumulative_trapezoid(y, axis=-1, **keywords):
    return np.moveaxis(cumsum(areas(y, axis=axis, **keywords), -1), -1, axis)


def integral(name, reference):
    return [
        scan(name, "a b", reference, ALL, ANY, each(axis=[0], dx=[0.5]), result=inexact),
        scan(name, "a b, x=a b | a b, x=b | a b, dx=()", reference, FLOATING, ANY, [{}]),
        scan(name, "a b 2, x=b", reference, FLOATING, ANY, [{"axis": 1}]),
    ]


def scan(name, pattern, reference, dtypes, domain, variants, **options):
    return Row(name, pattern, reference, dtypes, domain, variants, conditioned=True,
               specials=specials.moderate, **options)  # fmt: skip


AT_ZEROS = [Slope([[3, 0, 5, 2]], [[1, 48, 0, 0]]), Slope([[3, 0, 5, 0]], [[1, 18, 0, 0]])]

ROWS = [
    scan("cumsum", "a b c", cumsum, ALL, ANY, each(axis=(0, 1, -1)), result=summed),
    scan("cumsum", "a | ()", cumsum, ALL, ANY, each(dtype=["complex128"]), result=summed),
    scan("cumprod", "a b c", cumprod, ALL, FACTORS, each(dim=(0, 1, -1)), result=multiplied),
    scan("cumprod", "a | ()", cumprod, REAL, FACTORS, each(dtype=["float64"]), result=multiplied,
         longest=101),
    scan("cumprod", "a b", cumprod, INEXACT, with_zeros(FACTORS), each(dim=(0, 1)), longest=9,
         slopes=AT_ZEROS),
    scan("logcumsumexp", "a b c", logcumsumexp, REAL, ANY, each(axis=(0, 1, -1)), result=inexact,
         magnitude=1),
    scan("logcumsumexp", "a | ()", logcumsumexp, REAL, between(-120, 120), each(dtype=["float64"]),
         result=inexact, magnitude=1),
    *running_extremum("cummax", np.maximum),
    *running_extremum("cummin", np.minimum),
    scan("diff", "a b c", diff, ALL, ANY, each(axis=(0, 1), n=(0, 2))),
    scan("diff", "a b, prepend=a c, append=a 1 | a, append=b", diff, ALL, ANY, each(n=[3])),
    *integral("trapezoid", trapezoid),
    *integral("cumulative_trapezoid", cumulative_trapezoid),
]  # fmt: skip
