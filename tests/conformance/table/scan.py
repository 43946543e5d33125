import numpy as np

from ..harness import specials
from ..harness.domains import ANY, FACTORS, with_zeros
from ..harness.dtypes import ALL, INEXACT, REAL, multiplied, summed
from ..harness.row import Row, Slope, each


def cumsum(x, axis=None):
    if x.dtype.kind not in "fc":
        return np.cumsum(x, axis)
    # NumPy's own rounding errors pile up along the axis.
    return np.cumsum(x, axis, np.promote_types(x.dtype, np.longdouble)).astype(x.dtype)


def cumprod(x, dim=None):
    return np.cumprod(x, dim)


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
]  # fmt: skip
