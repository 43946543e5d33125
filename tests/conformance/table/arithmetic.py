import numpy as np

from ..harness import specials
from ..harness.domains import ANY, NONZERO, POSITIVE, TIED, UNIT, among, between
from ..harness.dtypes import (
    ALL,
    BOOL,
    COMPLEX,
    FLOATING,
    HALF,
    INEXACT,
    INTEGER,
    INTEGRAL,
    NUMBERS,
    REAL,
    REAL_NUMBERS,
    SIGNED,
    always,
    inexact,
    real_part,
)
from ..harness.row import Row, Slope, Unlike, binary, each, only, unary


def division(function):
    def reference(x, y):
        if np.result_type(x, y).kind == "i" and np.any(np.broadcast_arrays(x, y)[1] == 0):
            raise ValueError
        return function(x, y)

    return reference


def power(x, y):
    if np.result_type(x, y).kind != "i":
        return np.power(x, np.full(np.broadcast(x, y).shape, y))  # No short cut for 0.5 or 2.
    return np.where((y < 0) & (np.abs(x) != 1), 0, np.power(x, np.where(y < 0, y % 2, y)))


def clip(x, min=None, max=None):
    x = x if min is None else np.where(x < min, min, x)
    return x if max is None else np.where(x > max, max, x)


def scale(x, scale=1, bias=0, bias_after_scale=True, act=None):
    result = x * scale + bias if bias_after_scale else (x + bias) * scale
    return {None: result, "relu": np.maximum(result, 0), "tanh": np.tanh(result)}[act]


def rounded_quotient(x, y, rounding_mode):
    if rounding_mode == "floor":
        return np.floor_divide(x, y)
    return (x - np.fmod(x, y)) // y if np.result_type(x, y).kind == "i" else np.trunc(x / y)


def heaviside(x, y):
    return np.where(x == 0, y, x > 0)


TIE = [Slope([2, 2], [0.5, 0.5])]
FIRST_AT_A_TIE = [Slope([[2, np.nan], [2, 2]], [[1, 0], [0, 1]])]
ROUNDED_TWICE = {"conditioned": True, "specials": specials.none}
LIMITS = [{"min": 1}, {"max": 2}, {"min": 1, "max": 3}, {}]
SCALES = [{}, {"scale": 3, "bias": 2}, {"scale": 3, "bias": 2, "bias_after_scale": False}]

ROWS = [
    binary("add", np.add, ulps=0),
    binary("subtract", np.subtract, NUMBERS, ulps=0),
    binary("multiply", np.multiply, REAL, ulps=0),
    binary("multiply", np.multiply, COMPLEX, specials=specials.none),
    binary("divide", np.divide, REAL, (ANY, NONZERO), result=inexact, ulps=0,
           paddle=[Unlike("Paddle keeps a quotient of bools as bool", BOOL)]),
    binary("divide", np.divide, COMPLEX, (ANY, NONZERO), specials=specials.none),
    binary("floor_divide", division(np.floor_divide), REAL_NUMBERS, (ANY, NONZERO), ulps=1),
    binary("floor_divide", division(np.floor_divide), INTEGER, (ANY, among(0)), raises=ValueError),
    binary("remainder", division(np.remainder), REAL_NUMBERS, (ANY, NONZERO), ulps=0),
    binary("remainder", division(np.remainder), INTEGER, (ANY, among(0)), raises=ValueError),
    binary("maximum", np.maximum, REAL, ulps=0, signed_zeros=False, slopes=TIE),
    binary("minimum", np.minimum, REAL, ulps=0, signed_zeros=False, slopes=TIE),
    unary("neg", np.negative, NUMBERS, ulps=0),
    unary("abs", np.abs, REAL, ulps=0, slopes=[Slope([0], [0])]),
    unary("abs", np.abs, COMPLEX, result=real_part, slopes=[Slope([0], [0])]),
    unary("sign", np.sign, REAL_NUMBERS, ulps=0, signed_zeros=False),
    unary("sign", np.sign, COMPLEX, NONZERO, specials=specials.none,
          paddle=[Unlike("Paddle gives 0, but x / |x| does vary", gradient_only=True)]),
    unary("square", np.square, NUMBERS, specials=specials.real),
    unary("reciprocal", lambda x: 1 / x, ALL, NONZERO, result=inexact, specials=specials.real),
    unary("floor", np.floor, REAL_NUMBERS, ulps=0),
    unary("ceil", np.ceil, REAL_NUMBERS, ulps=0),
    unary("trunc", np.trunc, REAL_NUMBERS, ulps=0),
    unary("round", np.round, REAL_NUMBERS, ulps=0),
    unary("round", np.round, REAL_NUMBERS, among(-25, -14.3125, 0.125, 0.4375, 15, 35, 71.875),
          only(decimals=(1, 2, -1)), ulps=1, specials=specials.none, differentiable=False,
          slopes=[Slope([0.375], [0], {"decimals": 1})],
          paddle=[Unlike("Paddle does not round integers to tens", INTEGER)]),
    binary("pow", power, REAL_NUMBERS, (POSITIVE, between(0, 3)),
           slopes=[Slope([[0, 0, 2], [2, 0, 0]], [[0, 0, 0], [0, 0, np.log(2)]])]),
    binary("pow", power, FLOATING, (POSITIVE, ANY), specials=specials.none),
    binary("pow", power, SIGNED, (NONZERO, ANY), promotes=False, specials=specials.none,
           paddle=[Unlike("Paddle hangs on a negative power of an integer")]),
    binary("pow", power, COMPLEX, (POSITIVE, ANY), conditioned=True, specials=specials.none,
           paddle=[Unlike("Paddle's gradient is wrong", gradient_only=True)]),
    unary("pow", power, REAL_NUMBERS, ANY, only(y=(0, 1, 2, 3, 7))),
    unary("pow", power, FLOATING, POSITIVE, only(y=(0.5, -0.5, -1, -2, 2.5))),
    unary("clip", clip, REAL_NUMBERS, ANY, LIMITS, ulps=0,
          slopes=[Slope([[0, 1, 3, 4]], [[0, 1, 1, 0]], {"min": 1, "max": 3})]),
    Row("clip", "a b, b, () | a, (), ()", clip, REAL_NUMBERS, (ANY, between(-3, 1), between(2, 3)),
        ulps=0, elementwise=True, numbers=(1, 2), specials=specials.nonfinite,
        paddle=[Unlike("Paddle's limits are scalars", when=lambda case: case.operands[1].shape)]),
    unary("clip", clip, BOOL, ANY, only(min=[1], max=[0]), result=always("int64"),
          paddle=[Unlike("Paddle refuses bool")]),
    unary("scale", scale, ALL, ANY, SCALES, conditioned=True, specials=specials.moderate),
    unary("scale", scale, INTEGER, POSITIVE, [{"scale": 2.5, "bias": 0.75}],
          specials=specials.none, paddle=[Unlike("Paddle truncates the scale and bias first")]),
    Row("scale", "a b, ()", scale, INEXACT, conditioned=True, specials=specials.none),
    unary("scale", scale, ["float32", "float64"], ANY, only(act=("relu", "tanh")),
          specials=specials.none),
    binary("add", lambda x, y, alpha: x + alpha * y, NUMBERS, ANY, only(alpha=[3]),
           **ROUNDED_TWICE),
    binary("subtract", lambda x, y, alpha: x - alpha * y, NUMBERS, ANY, only(alpha=[3]),
           **ROUNDED_TWICE),
    binary("divide", rounded_quotient, REAL_NUMBERS, (between(-9, 9), NONZERO),
           only(rounding_mode=("floor", "trunc")), ulps=0, specials=specials.none,
           paddle=[Unlike("Paddle has no gradient", gradient_only=True)]),
    binary("fmax", np.fmax, REAL, ulps=0, signed_zeros=False, slopes=FIRST_AT_A_TIE),
    binary("fmin", np.fmin, REAL, ulps=0, signed_zeros=False, slopes=FIRST_AT_A_TIE),
    binary("heaviside", heaviside, REAL_NUMBERS, (TIED, ANY), ulps=0, differentiable=False,
           slopes=[Slope([[0, 1], [3, 3]], [[0, 0], [1, 0]])]),
    binary("gcd", lambda x, y: np.gcd(x * 1, y * 1), INTEGRAL, between(-60, 60)),
    binary("lcm", lambda x, y: np.lcm(x * 1, y * 1), INTEGRAL, between(-11, 11),
           specials=specials.none),
    Row("lerp", "a b, a b, a b | a 1, b, () | (), (), ()", lambda x, y,
        weight: x + weight * (y - x),
        ALL, UNIT, result=inexact, elementwise=True, numbers=(2,), **ROUNDED_TWICE),
    Row("add_n", "[a b, a b] | [a, a, a, a, a] | [()]", lambda inputs: sum(inputs),
        (*INTEGRAL, "float32", "float64", *COMPLEX), **ROUNDED_TWICE),
    Row("add_n", "[a b, a b] | [a, a, a, a]", lambda inputs: sum(inputs), HALF, **ROUNDED_TWICE),
    Row("increment", "1 | () | a b", lambda x, value=1: x + value, ALL, ANY, each(value=[3]),
        updates=[0], specials=specials.real,
        paddle=[Unlike("Paddle has no gradient", gradient_only=True)]),
    unary("positive", np.positive, NUMBERS, ulps=0),
]  # fmt: skip
