"""The values at which arithmetic goes wrong, and cases that hold them."""

import itertools
import math

import numpy as np

from . import patterns
from .cases import cases, generator
from .dtypes import BOOL, COMPLEX, INTEGER, limits


def special_values(dtype, thorough):
    """`thorough` adds the points at which the methods of elementary functions change."""
    if dtype in BOOL:
        return [False, True]
    if dtype in INTEGER:
        # Without 0, which is among the ordinary values and would make a whole division an error.
        info = np.iinfo(dtype)
        return [v for v in (info.min, info.min + 1, -1, 1, 2, info.max) if v and v >= info.min]
    eps, smallest_normal, largest = limits(dtype)
    if dtype in COMPLEX:
        parts = (0.0, 1.5, -largest, math.inf, math.nan)
        return [complex(*pair) for pair in itertools.product(parts, parts)]
    sizes = [0.0, smallest_normal * eps, 1e4, largest, math.inf]
    if thorough:
        sizes += [smallest_normal / 2, smallest_normal, eps**2, 1e-4]
        sizes += [0.5, 1 - eps / 2, 1.0, 1 + eps, 1.5, 2.0, 2.5, 3.0, 20.0]
        # Where exp overflows, where fractions end, and far past any cheap reduction of an angle.
        sizes += [math.log(largest) - 1, math.log(largest) + 1, 0.5 / eps + 0.5, 1e10, 1e22]
    return [math.nan, *sizes, *(-size for size in sizes)]


# Filters for `Row.specials`.


def none(value):
    return False


def real(value):
    return not isinstance(value, complex)


def nonfinite(value):
    return real(value) and not math.isfinite(value)


def moderate(value):
    """Real, and not so large or small that an intermediate square would leave the range."""
    return real(value) and not (0 < abs(value) < 1e-15 or 1e15 < abs(value) < math.inf)


def _crossed(case, values):
    """Every combination of the values, one from each operand."""
    grids = np.meshgrid(*[np.array(values)] * len(case.data))
    changes = dict(zip(case.data, grids, strict=True))
    for i, x in case.arrays.items():
        changes.setdefault(i, np.resize(x.values, grids[0].shape))
    return [case.with_values(changes)]


def _planted(case, values):
    """One at a time among ordinary values, so that the order of a sum cannot matter."""
    rng = generator(case)
    free = {i: x for i, x in case.data.items() if not case.row.domain(i).structured}
    for (position, operand), value in itertools.product(free.items(), values):
        changed = operand.values.copy()
        changed.flat[rng.integers(changed.size)] = value
        yield case.with_values({position: changed})


def chosen_values(row, dtype):
    return (
        []
        if row.prepare
        else list(filter(row.specials, special_values(dtype, thorough=row.elementwise)))
    )


def special_cases(row, dtype):
    values = chosen_values(row, dtype)
    first = patterns.parse(row.pattern)[0]
    for case in cases(row, dtype, lambda p: patterns.vectorised(p) if p is first else []):
        yield from _crossed(case, values) if row.elementwise else _planted(case, values)
