import numpy as np
from numpy import inf
from scipy import special

from ..harness import specials
from ..harness.domains import ANY, POSITIVE, PROBABILITY, UNIT, Domain, between
from ..harness.dtypes import FLOATING, REAL, inexact
from ..harness.row import Slope, Unlike, binary, only, unary

# The error of SciPy's incomplete gamma function near x = 1/2, against 30-digit arithmetic.
SCIPY_ULPS = 64


def logit(x, eps=None):
    return special.logit(np.clip(x, eps, 1 - eps) if eps else x)


def lgamma(x):
    # SciPy's overflows for denormals, and is -inf at -inf.
    return np.where(abs(x) < 1e-300, -np.log(abs(x)), np.where(x == -inf, inf, special.gammaln(x)))


def polygamma(x, n):
    return special.polygamma(n, x)


def multigammaln(x, p):
    return sum(lgamma(x - j / 2) for j in range(p)) + p * (p - 1) / 4 * np.log(np.pi)


def odd(function):
    # SciPy's lose the sign of a zero.
    return lambda x: np.copysign(function(x), x)


def unscaled(scaled):
    # SciPy's own overflow early, and are NaN at infinity.
    def reference(x):
        half = np.exp(np.minimum(abs(x), 800) / 2)
        return scaled(np.clip(x, -800, 800)) * half * half

    return reference


def share(function):
    def reference(x, y):
        if any((side < 0).any() for side in np.broadcast_arrays(x, y)):
            raise ValueError
        return function(x, y)

    return reference


def function(name, reference, domain=ANY, variants=({},), dtypes=REAL, **options):
    return unary(name, reference, dtypes, domain, variants, result=inexact, **options)


def share_rows(name, reference):
    options = {"result": inexact, "numbers": (), "raises": ValueError, "specials": specials.none}
    options["paddle"] = [
        Unlike("Paddle has no gradient in x", gradient_only=True),
        Unlike(
            "Paddle does not broadcast", when=lambda case: len({x.shape for x in case.operands}) > 1
        ),
    ]
    fewer_digits = options | {"paddle": [Unlike("Paddle loses digits")]}
    return [
        binary(name, share(reference), REAL, POSITIVE, magnitude=1, ulps=SCIPY_ULPS, **options),
        binary(
            name, share(reference), FLOATING, between(10, 40), magnitude=1, ulps=16, **fewer_digits
        ),
        binary(name, share(reference), ["float32"], (POSITIVE, between(-4, -1)), **options),
    ]


def not_negative(value):
    return not np.signbit(value)


BETWEEN_POLES = Domain(
    lambda rng, shape, *_: rng.uniform(0.2, 0.8, shape) - rng.integers(1, 6, shape)
)
NEAR_ONE = Domain(lambda rng, shape, *_: 1 - 10 ** rng.uniform(-15, -1, shape))

ROWS = [
    function("erfinv", odd(special.erfinv), UNIT,
             specials=lambda value: not 0 < abs(value) < 1e-300),
    function("erfinv", special.erfinv, NEAR_ONE, dtypes=["float32", "float64"],
             differentiable=False,
             specials=specials.none, paddle=[Unlike("Paddle loses digits near 1")]),
    function("logit", logit, PROBABILITY),
    function("logit", logit, PROBABILITY, only(eps=[0.125]), FLOATING,
             slopes=[Slope([[0, 0.125, 1]], [[0, 64 / 7, 0]], {"eps": 0.125})]),
    function("lgamma", lgamma, POSITIVE, magnitude=1),
    function("lgamma", lgamma, BETWEEN_POLES, dtypes=FLOATING, magnitude=4, specials=specials.none),
    function("digamma", special.digamma, POSITIVE, magnitude=2.5, specials=not_negative),
    function("digamma", special.digamma, BETWEEN_POLES, dtypes=FLOATING, magnitude=8,
             specials=specials.none),
    function("polygamma", polygamma, between(0.5, 4), only(n=(1, 2, 7)), ulps=12,
             specials=lambda value: value > 0),
    function("polygamma", polygamma, BETWEEN_POLES, only(n=(0, 1, 2, 3)), FLOATING, ulps=12,
             magnitude=lambda x, n: 4**(n + 1), specials=specials.none),
    function("multigammaln", multigammaln, between(2, 6), only(p=(1, 3)), magnitude=2,
             specials=specials.none),
    *share_rows("gammainc", special.gammainc),
    *share_rows("gammaincc", special.gammaincc),
    function("i0", unscaled(special.i0e), between(-30, 30), ulps=10),
    function("i0e", special.i0e, between(-30, 30), ulps=10),
    function("i1", unscaled(odd(special.i1e)), between(-30, 30), ulps=10,
             slopes=[Slope([0], [0.5])]),
    function("i1e", odd(special.i1e), between(-30, 30), ulps=10, slopes=[Slope([0], [0.5])]),
]  # fmt: skip
