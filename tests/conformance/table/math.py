import numpy as np
from numpy import inf
from scipy import special

from ..harness import specials
from ..harness.domains import ANY, NONZERO, POSITIVE, UNIT, between, scaled
from ..harness.dtypes import ALL, COMPLEX, INEXACT, INTEGER, REAL, inexact
from ..harness.row import Slope, Unlike, binary, unary

PI = 4 * np.arctan(np.longdouble(1))
KEEPS_DTYPE = [Unlike("Paddle truncates the factor", ["bool", "uint8"])]
TINY = scaled(ANY, 1e-4)


def sinc(x):
    # NumPy's rounds pi * x first, and so misses the zeros at the integers.
    whole = np.rint(x)
    sine = np.sin(PI * (x - whole)) * (1 - 2 * (whole % 2))
    return np.where(x == 0, 1, sine / (PI * x)).astype(float)


def function(name, reference, domain=ANY, dtypes=ALL, **options):
    return unary(name, reference, dtypes, domain, result=inexact, specials=specials.real, **options)


def logarithm(name, reference):
    # Near the unit circle, the rounding of a complex number's magnitude is all of the real part.
    return [
        function(name, reference, POSITIVE, REAL),
        function(name, reference, ANY, COMPLEX, conditioned=True),
    ]


ROWS = [
    function("sqrt", np.sqrt, POSITIVE),
    function("rsqrt", lambda x: 1 / np.sqrt(x), POSITIVE),
    function("exp", np.exp, paddle=[Unlike("Paddle computes in complex64", ["complex128"])]),
    function("expm1", np.expm1),
    function("expm1", special.expm1, TINY, INEXACT, differentiable=False),
    *logarithm("log", np.log),
    *logarithm("log2", np.log2),
    *logarithm("log10", np.log10),
    function("log1p", special.log1p, between(-0.8, 4)),
    function("log1p", special.log1p, TINY, INEXACT, differentiable=False),
    function("sin", np.sin),
    function("cos", np.cos),
    function("tan", np.tan, between(-1.3, 1.3)),
    function("asin", np.arcsin, UNIT),
    function("acos", np.arccos, UNIT),
    function("atan", np.arctan, NONZERO),
    binary("atan2", np.arctan2, REAL, NONZERO, result=inexact,
           paddle=[Unlike("Paddle gives float64, unlike its other functions", INTEGER)]),
    function("sinh", np.sinh),
    function("cosh", np.cosh),
    function("tanh", np.tanh, slopes=[Slope([[-inf, -1e4, 0, 1e4, inf]], [[0, 0, 1, 0, 0]])]),
    function("asinh", np.arcsinh, NONZERO),
    function("acosh", np.arccosh, between(1.1, 4)),
    function("atanh", np.arctanh, UNIT),
    function("erf", special.erf, dtypes=REAL),
    function("sinc", sinc, dtypes=REAL, signed_zeros=False,
             slopes=[Slope([[0, 1, -2]], [[0, -1, -0.5]])]),
    binary("logaddexp", np.logaddexp, REAL, result=inexact, conditioned=True, magnitude=1,
           slopes=[Slope([[1, -inf, -inf], [1, 0, -inf]], [[0.5, 0, 0.5], [0.5, 1, 0.5]])]),
    binary("hypot", np.hypot, REAL, NONZERO, result=inexact, slopes=[Slope([0, 0], [0, 0])]),
    function("deg2rad", np.deg2rad, dtypes=REAL, paddle=KEEPS_DTYPE),
    function("rad2deg", np.rad2deg, dtypes=REAL, paddle=KEEPS_DTYPE),
]  # fmt: skip
