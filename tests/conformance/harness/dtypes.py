"""Dtypes by name: their groups, precision and promotion, stated without the library's help."""

from typing import NamedTuple

import numpy as np

BOOL = ("bool",)
SIGNED = ("int8", "int16", "int32", "int64")
INTEGER = ("uint8", *SIGNED)
HALF = ("float16", "bfloat16")
FLOATING = (*HALF, "float32", "float64")
COMPLEX = ("complex64", "complex128")

INTEGRAL = BOOL + INTEGER
INEXACT = FLOATING + COMPLEX
REAL = INTEGRAL + FLOATING
REAL_NUMBERS = INTEGER + FLOATING
NUMBERS = INTEGER + INEXACT
ALL = BOOL + NUMBERS

_CATEGORIES = (BOOL, INTEGER, FLOATING, COMPLEX)
_WIDEST = ("bool", "int64", "float64", "complex128")
_DEFAULT = ("bool", "int64", "float32", "complex64")


class Limits(NamedTuple):
    eps: float
    smallest_normal: float
    largest: float


def limits(dtype):
    if dtype == "bfloat16":
        return Limits(2.0**-7, 2.0**-126, (2 - 2.0**-7) * 2.0**127)
    info = np.finfo(dtype)
    return Limits(float(info.eps), float(info.smallest_normal), float(info.max))


def category(dtype):
    return next(rank for rank, group in enumerate(_CATEGORIES) if dtype in group)


def widest(dtype):
    """The dtype in which references compute values of `dtype`."""
    return _WIDEST[category(dtype)]


def rounded(values, dtype):
    """What `values` become in `dtype`, held in the widest dtype of that category."""
    values = np.asarray(values)
    if dtype in BOOL:
        return values.astype(bool)
    if dtype not in COMPLEX:
        values = values.real
    with np.errstate(all="ignore"):
        if dtype != "bfloat16":
            return values.astype(dtype).astype(widest(dtype), copy=False)
        values = values.astype("float64")
        spacing = np.ldexp(1.0, np.maximum(np.frexp(values)[1], -125) - 8)
        return rounded(np.rint(values / spacing) * spacing, "float32")


def promote(a, b):
    """The dtype in which tensors of two dtypes meet."""
    low, high = sorted((a, b), key=ALL.index)
    if (low, high) == HALF:
        return "float32"
    if (low, high) == ("uint8", "int8"):
        return "int16"
    if (low, high) == ("float64", "complex64"):
        return "complex128"
    return high


def promote_with_number(dtype, number_dtype):
    """As `promote`, for a Python number: only its category counts."""
    if category(number_dtype) <= category(dtype):
        return dtype
    return promote(dtype, _DEFAULT[category(number_dtype)])


# Rules from the dtype of the operands to the dtype of the result.


def same(dtype):
    return dtype


def always(result):
    return lambda dtype: result


def inexact(dtype):
    return dtype if dtype in INEXACT else "float32"


def summed(dtype):
    return dtype if dtype in INEXACT else "int64"


def multiplied(dtype):
    return "int64" if dtype in BOOL else dtype


def real_part(dtype):
    return {"complex64": "float32", "complex128": "float64"}.get(dtype, dtype)


def real_inexact(dtype):
    return real_part(inexact(dtype))


def complex_of(dtype):
    return promote(dtype, "complex64")
