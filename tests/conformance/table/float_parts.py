import numpy as np

from ..harness import specials
from ..harness.domains import ANY, NONZERO, among, constant
from ..harness.dtypes import (
    BOOL,
    FLOATING,
    INTEGER,
    INTEGRAL,
    REAL,
    REAL_NUMBERS,
    always,
    inexact,
    limits,
)
from ..harness.row import Unlike, binary, each, unary


def copysign(x, y):
    if np.result_type(x, y).kind == "f":
        return np.copysign(x, y)
    return np.where(y < 0, -np.abs(x * 1), np.abs(x * 1))


def ldexp(x, y):
    y = np.clip(y, -3000, 3000)
    whole = np.rint(np.nan_to_num(y))
    return (np.ldexp(x.astype(np.longdouble), whole.astype(int)) * np.exp2(y - whole)).astype(float)


def frexp(x):
    mantissa, exponent = np.frexp(x)
    return mantissa, exponent.astype(float)


def nextafter_row(dtype):
    eps, smallest_normal, largest = limits(dtype)

    def reference(x, y):
        # Below a power of two the spacing is half that above it.
        beyond = np.clip(abs(np.nextafter(x, y)), smallest_normal, largest)
        spacing = np.ldexp(eps, np.frexp(np.fmin(beyond, np.fmax(abs(x), smallest_normal)))[1] - 1)
        moved = np.where(np.isinf(x), np.sign(x) * largest, x + np.where(y > x, spacing, -spacing))
        moved = np.copysign(moved, np.where(x == 0, y, x))
        return np.where(x == y, y, np.where(np.isnan(x) | np.isnan(y), np.nan, moved))

    return binary("nextafter", reference, [dtype], ulps=0, numbers=(),
                  paddle=[Unlike("Paddle has no gradient", gradient_only=True)])  # fmt: skip


def nan_to_num_row(dtype):
    largest = limits(dtype).largest

    def reference(x, nan=0.0, posinf=largest, neginf=-largest):
        return np.nan_to_num(x, nan=nan, posinf=posinf, neginf=neginf)

    variants = each(nan=[1.5], posinf=[7.0], neginf=[-9.0])
    return unary("nan_to_num", reference, [dtype], ANY, variants, ulps=0)


def has_a_sign(value):
    return value == value


ROWS = [
    unary("signbit", np.signbit, REAL, result=always("bool"), specials=has_a_sign),
    binary("copysign", copysign, BOOL + INTEGER, specials=specials.none, promotes=False),
    binary("copysign", copysign, FLOATING, NONZERO, ulps=0, specials=has_a_sign),
    unary("frac", lambda x: x - np.trunc(x), REAL_NUMBERS, ulps=0),
    binary("ldexp", ldexp, REAL, result=inexact, numbers=(), specials=specials.none),
    binary("ldexp", ldexp, FLOATING, (ANY, constant(among(-140, -20, 0, 3, 125))),
           numbers=(), promotes=False, differentiable=False),
    unary("frexp", frexp, REAL, NONZERO, result=inexact, ulps=0),
    *map(nextafter_row, FLOATING),
    *map(nan_to_num_row, FLOATING),
    unary("nan_to_num", lambda x: x, INTEGRAL, paddle=[Unlike("Paddle refuses integers")]),
]  # fmt: skip
