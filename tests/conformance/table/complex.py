import numpy as np

from ..harness.domains import ANY, NONZERO, POSITIVE
from ..harness.dtypes import ALL, REAL, complex_of, real_inexact, real_part
from ..harness.row import binary, unary


def from_parts(real, imag):
    # Not real + 1j * imag, which makes NaN of an infinity.
    return np.stack(np.broadcast_arrays(real, imag), -1).view(complex)[..., 0]


def polar(abs, angle):
    return from_parts(abs * np.cos(angle), abs * np.sin(angle))


ROWS = [
    unary("real", np.real, result=real_part, ulps=0),
    unary("imag", np.imag, result=real_part, ulps=0),
    unary("conj", lambda x: x.conj(), ulps=0),
    unary("angle", np.angle, ALL, NONZERO, result=real_inexact),
    binary("complex", from_parts, REAL, result=complex_of, ulps=0, numbers=()),
    binary("polar", polar, REAL, (POSITIVE, ANY), result=complex_of, numbers=()),
]  # fmt: skip
