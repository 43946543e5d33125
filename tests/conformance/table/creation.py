import numpy as np

from ..harness import specials
from ..harness.domains import ANY, POSITIVE, SHAPE, SIZE, constant
from ..harness.dtypes import ALL, COMPLEX, FLOATING, HALF, INEXACT, REAL, SIGNED, always
from ..harness.row import Row, each, factory, only

SHAPES = "a b | ()"
DEFAULT_DTYPE = {"dtype": None}


def arange(start=0, end=None, step=1):
    start, end = (0, start) if end is None else (start, end)
    return start + step * np.arange(max(np.ceil((end - start) / step), 0))


def linspace(start, stop, num):
    return np.linspace(start, stop, num, dtype=np.longdouble).astype(float)


def logspace(start, stop, num, base=10.0):
    return base ** linspace(start, stop, num)


def eye(num_rows, num_columns=None):
    return np.eye(num_rows, num_columns)


def like(name, reference, keywords=None, **options):
    variants = [variant | (keywords or {}) for variant in each(dtype=("int32", "float64"))]
    return Row(name, SHAPES, reference, ALL, ANY, variants, ulps=0, differentiable=False, **options)


def cast(*fields, **options):
    return Row("cast", *fields, reshapes=True, **options)


def is_nan(value):
    return specials.real(value) and np.isnan(value)


ROWS = [
    factory("empty", SHAPES, np.zeros, ALL, SHAPE, [{}, DEFAULT_DTYPE], uninitialised=True),
    factory("zeros", SHAPES, np.zeros, ALL, SHAPE, [{}, DEFAULT_DTYPE]),
    factory("ones", SHAPES, np.ones, ALL, SHAPE, [{}, DEFAULT_DTYPE]),
    factory("full", SHAPES, np.full, ALL, SHAPE,
            [{"fill_value": 3}, {"fill_value": 2.7}, {"fill_value": 3} | DEFAULT_DTYPE]),
    factory("full", "a", np.full, INEXACT, SHAPE, only(fill_value=(-np.inf, np.nan, -0.0))),
    factory("full", "a", np.full, ["int64"], SHAPE, [{"fill_value": 2**62 + 1}]),
    like("empty_like", np.zeros_like, uninitialised=True),
    like("zeros_like", np.zeros_like),
    like("ones_like", np.ones_like),
    like("full_like", lambda x, fill_value: np.full(x.shape, fill_value), {"fill_value": 3}),
    factory("arange", "a", arange, ALL, SIZE,
            [{}, DEFAULT_DTYPE, {"end": 70, "step": 3}, {"end": 0, "step": -2}],
            result=always("int64"), longest=101),
    factory("arange", "a", arange, ["int64", "float32", "float64"], SIZE),
    factory("arange", "", arange, FLOATING, ulps=2,
            variants=[{"start": 0.5, "end": 9.0, "step": 0.3}, {"end": 9.5} | DEFAULT_DTYPE]),
    factory("linspace", "", linspace, INEXACT, ulps=2, magnitude=3,
            variants=[{"start": 3, "stop": -0.7, "num": num} for num in (0, 1, 2, 67, 70_001)]),
    factory("linspace", "", linspace, ALL,
            variants=[{"start": 0, "stop": 10, "num": 5} | dtype for dtype in ({}, DEFAULT_DTYPE)]),
    factory("logspace", "", logspace, FLOATING, ulps=16,
            variants=[{"start": 3, "stop": -0.7, "num": num} | base
                      for num in (0, 1, 67) for base in each(base=[2.0])]),
    factory("logspace", "", logspace, ALL,
            variants=[{"start": 0, "stop": 2, "num": 3} | dtype for dtype in ({}, DEFAULT_DTYPE)]),
    Row("fill_", SHAPES, lambda x, value: np.full(x.shape, value), variants=only(value=(3, 0.0)),
        ulps=0),
    Row("zero_", SHAPES, np.zeros_like, ulps=0),
    Row("assign", SHAPES, np.copy, ulps=0),
    Row("assign", "a b, a b | a, b 2", lambda x, output: x, ALL, (ANY, constant(ANY)), ulps=0,
        updates=[1]),
    Row("shape", "a b c | ()", lambda x: np.array(x.shape, int), result=always("int64")),
    Row("rank", SHAPES, np.ndim, result=always("int32")),
    factory("eye", "a, b | a", eye, ALL, SIZE, [{}, DEFAULT_DTYPE], longest=301),
    Row("clone", SHAPES, np.copy, ulps=0),
    Row("contiguous", SHAPES, np.copy, ulps=0),
    cast(SHAPES, np.copy, ALL, ANY, only(dtype=("bool", "float32", "float64", *COMPLEX)),
        ulps=0, elementwise=True),
    # By way of float32, which can move a value that is nearly half way to the other neighbour.
    cast(SHAPES, np.copy, ALL, ANY, only(dtype=HALF), ulps=1, elementwise=True),
    cast("a", np.copy, ALL, ANY, only(dtype=SIGNED), specials=specials.none),
    cast("a", np.nan_to_num, REAL, POSITIVE, only(dtype=("uint8", *SIGNED)),
        elementwise=True, specials=is_nan),
    Row("astype", SHAPES, np.copy, ALL, ANY, only(dtype=("bool", "float64", "complex128")), ulps=0),
    Row("numel", SHAPES, np.size, result=always("int64")),
]  # fmt: skip
