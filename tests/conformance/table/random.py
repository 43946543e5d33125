import numpy as np
from scipy import stats

from ..harness.domains import ANY, POSITIVE, PROBABILITY, SHAPE, SIZE
from ..harness.dtypes import FLOATING, HALF, INTEGER, always
from ..harness.row import Row, Unlike, each, factory

SHAPES = "a b | ()"
SOME_SHAPES = ([70, 1001], [0, 3], [1], [])
DTYPES = each(dtype=[None])
NARROW = ("uint8", "int8", "int16", *HALF)
WIDE = ("int32", "int64", "float32", "float64")


def shaped(shape=(1,), **_):
    return np.zeros(shape)


def uniform(shape, min=0.0, max=1.0, seed=0):
    return stats.uniform(min, max - min)


def normal(mean=0.0, std=1.0, shape=None):
    return stats.norm(mean, std)


def randint(low=0, high=None, shape=None):
    return stats.randint(*map(float, (0, low) if high is None else (low, high)))


def bernoulli(x, p=None):
    return stats.bernoulli(x if p is None else p)


BEYOND_INT32 = Unlike("Paddle's limits are int32", when=lambda case: case.keywords["low"] > 2**31)
NONE_IS_DEFAULT = Unlike("Paddle gives float64", when=lambda case: case.keywords["dtype"] is None)

ROWS = [
    factory("rand", SHAPES, shaped, FLOATING, SHAPE, DTYPES, distribution=uniform),
    factory("uniform", SHAPES, shaped, FLOATING, SHAPE,
            [{}, {"min": -2.0, "max": 6.0}, {"seed": 7}], distribution=uniform),
    factory("randn", SHAPES, shaped, FLOATING, SHAPE, DTYPES, distribution=lambda _: stats.norm()),
    Row("normal", "a b, a b | a b, b | (), ()", np.add, FLOATING, (ANY, POSITIVE), numbers=(0, 1),
        distribution=normal),
    Row("normal", "", shaped, ["float32"], distribution=normal,
        variants=[{"mean": 3.0, "std": 2.0, "shape": shape} for shape in SOME_SHAPES]),
    factory("randint", "", shaped, INTEGER, result=always("int64"), distribution=randint,
            variants=[{"low": 3, "high": 9, "shape": shape} for shape in SOME_SHAPES]),
    factory("randint", "", shaped, ["int64"], result=always("int64"), distribution=randint,
            variants=[{"low": 5, "dtype": None}, {"low": 2**40, "shape": [20_000]}],
            paddle=[BEYOND_INT32]),
    factory("randperm", "a", np.zeros, WIDE, SIZE, DTYPES, result=always("int64"),
            distribution=randint, paddle=[NONE_IS_DEFAULT]),
    factory("randperm", "a", np.zeros, NARROW, SIZE, longest=127, distribution=randint,
            paddle=[Unlike("Paddle refuses these dtypes")]),
    Row("bernoulli", SHAPES, lambda x, p=None: x, FLOATING, PROBABILITY, each(p=[0.25]),
        distribution=bernoulli),
]  # fmt: skip
