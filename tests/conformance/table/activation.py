import numpy as np
from numpy import inf
from scipy import special

from ..harness import specials
from ..harness.domains import ANY, DISTINCT, NONZERO, UNIT, between
from ..harness.dtypes import COMPLEX, FLOATING, REAL, REAL_NUMBERS, inexact
from ..harness.row import Row, Slope, Unlike, each, only, unary


def extended_log_softmax(x, axis):
    shifted = x.astype(np.longdouble) - np.max(x, axis, keepdims=True, initial=0, where=x < inf)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


def log_softmax(x, axis=-1):
    return extended_log_softmax(x, axis).astype(float)


def softmax(x, axis=-1):
    return np.exp(extended_log_softmax(x, axis)).astype(float)


def sigmoid(x):
    # SciPy's gives 0 where the answer is a denormal.
    return np.where(x < -700, np.exp(x), special.expit(x))


def softmax_rows(name, reference, **options):
    options["conditioned"] = True
    return [
        Row(name, "a b c", reference, FLOATING, ANY, each(axis=(0, -2)), **options),
        Row(name, "a | ()", reference, FLOATING, ANY, each(dtype=["float64"]), **options),
        Row(name, "a", reference, FLOATING, between(990, 1000), specials=specials.none, **options),
    ]


def swish(x, inplace=False):
    return x * (1 / (1 + np.exp(-x)) if np.iscomplexobj(x) else sigmoid(x))


def leaky_relu(x, negative_slope=0.01):
    return np.where(x < 0, x * negative_slope, x)


def prelu(x, weight, data_format="NCHW"):
    if weight.size != 1 and x.shape[1 if data_format[1] == "C" else -1] != weight.size:
        raise ValueError
    trailing = x.ndim - 2 if data_format[1] == "C" else 0
    slope = weight.reshape(() if weight.size == 1 else (weight.size, *[1] * trailing))
    return np.where(x > 0, x, x * slope)


def rrelu(x, lower=1 / 8, upper=1 / 3, training=True):
    return leaky_relu(x, (lower + upper) / 2)


def elu(x, alpha=1.0):
    return np.where(x > 0, x, alpha * np.expm1(x))


def celu(x, alpha=1.0):
    return np.where(x > 0, x, alpha * np.expm1(x / alpha))


def selu(x, scale=1.0507009873554805, alpha=1.6732632423543772):
    return scale * elu(x, alpha)


def hardsigmoid(x, slope=0.1666667, offset=0.5):
    return np.clip(slope * x + offset, 0, 1)


def hardswish(x):
    return np.where(x <= -3, 0, x * (np.minimum(x + 3, 6) / 6))


def softplus(x, beta=1, threshold=20):
    return np.where(beta * x > threshold, x, np.logaddexp(0, beta * x) / beta)


def stanh(x, scale_a=0.67, scale_b=1.7159):
    return scale_b * np.tanh(scale_a * x)


def gelu(x, approximate=False):
    if approximate in (True, "tanh"):
        return x * ((1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))) / 2)
    return x * special.ndtr(x)


def glu(x, axis=-1):
    first, second = np.split(x, 2, axis)
    return first * sigmoid(second)


def maxout(x, groups, axis=1):
    x = np.moveaxis(x, axis, -1)
    return np.moveaxis(x.reshape(*x.shape[:-1], x.shape[-1] // groups, groups).max(-1), -1, axis)


def function(name, reference, variants=({},), dtypes=REAL, domain=ANY, **options):
    return unary(name, reference, dtypes, domain, variants, result=inexact, **options)


def kinks(at, slopes, **keywords):
    return [Slope([at], [slopes], keywords)]


def not_a_denormal(value):
    """Also not where the sigmoid is one, so that a product with it would lack digits."""
    return not -800 < value < -80


NARROW = [Unlike("Paddle rounds the parameters to float32", ["float64", "complex128"])]
IN_COMPLEX64 = [Unlike("Paddle computes in complex64", ["complex128"])]
ON_COMPLEX = {"dtypes": COMPLEX, "domain": UNIT, "specials": specials.none}


ROWS = [
    unary("relu", lambda x: np.where(x <= 0, 0, x), REAL_NUMBERS, ulps=0, slopes=[Slope([0], [0])]),
    unary("sigmoid", sigmoid, REAL, result=inexact,
          slopes=[Slope([[-inf, -1e4, 0, 1e4, inf]], [[0, 0, 0.25, 0, 0]])]),
    *softmax_rows("softmax", softmax),
    *softmax_rows("log_softmax", log_softmax, magnitude=1),
    function("sigmoid", lambda x: 1 / (1 + np.exp(-x)), paddle=IN_COMPLEX64, **ON_COMPLEX),
    unary("relu6", lambda x: np.clip(x, 0, 6), REAL_NUMBERS, between(-2, 8), ulps=0,
          signed_zeros=False, slopes=kinks([0, 6], [0, 0])),
    function("leaky_relu", leaky_relu, each(negative_slope=[2.0]), slopes=kinks([0], [1])),
    Row("prelu", "a b c 2, b | a b, b | a b, 1 | (), ()", prelu, REAL, result=inexact),
    Row("prelu", "a c b, b", prelu, FLOATING, ANY, only(data_format=["NLC"])),
    unary("rrelu", rrelu, FLOATING, ANY, [{"training": False}, {"lower": 0.25, "upper": 0.25}],
          paddle=NARROW),
    function("thresholded_relu", lambda x, threshold=1.0,
             value=0.0: np.where(x <= threshold, value, x),
             each(threshold=[-0.5], value=[2.0]), ulps=0, slopes=kinks([1], [0])),
    function("hardtanh", lambda x, min=-1.0, max=1.0: np.clip(x, min, max),
             each(min=[-2.5], max=[3]), ulps=0, slopes=kinks([-1, 1], [0, 0])),
    function("hardsigmoid", hardsigmoid, each(slope=[0.25], offset=[0.75]), magnitude=0.5,
             slopes=kinks([-2, 2], [0, 0], slope=0.25), paddle=NARROW),
    function("hardswish", hardswish, slopes=kinks([-3, 3], [0, 1])),
    function("hardshrink", lambda x, threshold=0.5: np.where(abs(x) < threshold, 0, x),
             each(threshold=[2.0]), ulps=0, slopes=kinks([-0.5, 0.5], [1, 1])),
    function("softshrink", lambda x, threshold=0.5: x - np.clip(x, -threshold, threshold),
             each(threshold=[2.0]), signed_zeros=False, slopes=kinks([-0.5, 0.5], [0, 0])),
    function("elu", elu, each(alpha=[2.0]), slopes=kinks([0], [2], alpha=2.0)),
    function("celu", celu, each(alpha=[0.5])),
    function("selu", selu, each(scale=[1.5], alpha=[0.5]), paddle=NARROW),
    function("log_sigmoid", special.log_expit, slopes=kinks([-inf, 0, inf], [1, 0.5, 0])),
    function("softplus", softplus, each(beta=[2.0], threshold=[1.0]),
             slopes=kinks([-inf, 0, inf], [0, 0.5, 1])),
    function("softsign", lambda x: x / (1 + abs(x)), domain=NONZERO, slopes=kinks([0], [1])),
    function("softsign", lambda x: x / (1 + abs(x)), **ON_COMPLEX,
             paddle=[Unlike("Paddle's gradient is wrong", gradient_only=True)]),
    function("tanhshrink", lambda x: x - np.tanh(x), magnitude=lambda x: abs(np.tanh(x)),
             signed_zeros=False),
    function("stanh", stanh, each(scale_a=[2.0], scale_b=[0.5]), paddle=NARROW),
    function("stanh", stanh, paddle=NARROW, **ON_COMPLEX),
    function("swish", swish, specials=not_a_denormal, slopes=kinks([-1e4, 0, 1e4], [0, 0.5, 1])),
    function("swish", swish, paddle=[Unlike("Paddle refuses complex numbers")], **ON_COMPLEX),
    function("silu", swish, each(inplace=[False]), specials=not_a_denormal),
    function("silu", swish, paddle=IN_COMPLEX64, **ON_COMPLEX),
    function("mish", lambda x: x * np.tanh(np.logaddexp(0, x)), specials=not_a_denormal,
             slopes=kinks([-1e4, 0, 1e4], [0, 0.6, 1])),
    function("gelu", gelu, each(approximate=[True, "tanh", "none"]),
             magnitude=lambda x, **_: np.minimum(abs(x), 8) / 2),
    Row("glu", "a 2*b", glu, REAL, result=inexact),
    Row("glu", "a 2*b c", glu, FLOATING, ANY, only(axis=[1])),
    Row("maxout", "a 3*b c 2", maxout, REAL, DISTINCT, only(groups=[3]), ulps=0,
        signed_zeros=False),
    Row("maxout", "a c 1 2*b", maxout, FLOATING, DISTINCT, [{"groups": 2, "axis": -1}], ulps=0,
        signed_zeros=False),
    # Its values are in tests/python/test_distributions.py.
    Row("gumbel_softmax", "a b | ()", lambda x, **_: x, FLOATING, ANY,
        each(temperature=[0.5], hard=[True], axis=[0]), uninitialised=True),
]  # fmt: skip
