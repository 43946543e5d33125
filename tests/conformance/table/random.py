import numpy as np
from scipy import stats

from ..harness.domains import ANY, POSITIVE, PROBABILITY, SHAPE, SIZE, Domain, between
from ..harness.dtypes import COMPLEX, FLOATING, HALF, INTEGER, REAL_NUMBERS, always
from ..harness.row import Row, Unlike, each, factory, only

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


def log_normal(mean=1.0, std=2.0, shape=None):
    return stats.lognorm(std, scale=np.exp(mean))


def multinomial(x, num_samples=1, replacement=False):
    result = np.zeros((*x.shape[:-1], num_samples))
    if num_samples > 1 and not replacement:
        if num_samples > x.shape[-1]:
            raise ValueError
    elif result.size > 0 and x.size == 0:
        raise ValueError
    return result


def like(name, distribution, variants=({},), dtypes=FLOATING, domain=ANY, **options):
    """The row of an operator whose result is shaped like its first operand."""
    options |= {"distribution": distribution, "uninitialised": distribution is None}
    return Row(name, SHAPES, lambda x, **_: x, dtypes, domain, variants, **options)


def filling(name, distribution, *fields, **options):
    """Likewise, where the operand's elements do not count."""
    return like(name, lambda x, **keywords: distribution(**keywords), *fields, **options)


COUNTS = Domain(between(1, 120).draw, "int64")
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
    filling("rand_like", stats.uniform, each(dtype=["float64"])),
    filling("randn_like", stats.norm, each(dtype=["float64"])),
    filling("randint_like", randint, [{"low": 3, "high": 9}, {"low": 5, "dtype": "int32"}],
            REAL_NUMBERS),
    filling("randint_like", randint, only(low=[2]), ["bool"]),
    Row("log_normal", "a b, a b | (), ()", np.add, ["float32", "float64"],
        (between(-1, 1), between(0.1, 0.3)), numbers=(0, 1), distribution=log_normal),
    Row("log_normal", "a b, a b", np.add, HALF + COMPLEX, between(0.1, 0.3), uninitialised=True),
    Row("log_normal", "", shaped, ["float32"], distribution=log_normal,
        variants=[{"mean": 0.5, "std": 0.25, "shape": shape} for shape in SOME_SHAPES]),
    filling("uniform_", lambda **keywords: uniform(None, **keywords),
            [{}, {"min": -2.0, "max": 6.0}, {"seed": 7}]),
    filling("normal_", normal, each(mean=[1.0], std=[2.0])),
    filling("log_normal_", log_normal, [{"mean": 0.5, "std": 0.25}]),
    filling("bernoulli_", lambda p=0.5: stats.bernoulli(p), each(p=[0.25])),
    filling("exponential_", lambda lam=1.0: stats.expon(scale=1 / lam), each(lam=[4.0])),
    filling("geometric_", lambda probs: stats.expon(scale=-1 / np.log1p(-probs)),
            only(probs=[0.3])),
    like("poisson", stats.poisson, domain=between(0.5, 40)),
    like("standard_gamma", stats.gamma, domain=between(0.5, 8)),
    Row("binomial", "a b, a b | a 1, b | (), ()", np.add, FLOATING, (COUNTS, PROBABILITY),
        result=always("int64"), distribution=stats.binom),
    Row("multinomial", "a b | a", multinomial, FLOATING, POSITIVE,
        [{}, {"num_samples": 3}, {"num_samples": 5, "replacement": True}],
        result=always("int64"), raises=ValueError, uninitialised=True),
    # These have no real moments. Their values are in tests/python/test_distributions.py.
    like("cauchy_", None, each(loc=[1.0], scale=[2.0])),
    *(like(name, None, dtypes=COMPLEX) for name in ("rand_like", "randn_like", "normal_")),
    like("uniform_", None, dtypes=COMPLEX, paddle=[Unlike("Paddle refuses complex numbers")]),
    *(factory(name, SHAPES, shaped, COMPLEX, SHAPE, uninitialised=True)
      for name in ("rand", "uniform", "randn")),
    Row("normal", "a b, a b", np.add, COMPLEX, uninitialised=True),
]  # fmt: skip
