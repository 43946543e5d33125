"""Random operators follow their distributions, and their seed alone decides what they draw."""

import numpy as np
import pytest

import naught

from .harness import patterns
from .harness.arrays import Array, read_all
from .harness.cases import cases, noting
from .harness.dtypes import FLOATING, limits
from .harness.machine import with_each_thread_count
from .harness.verdicts import assert_same_bits
from .table import for_each_dtype

# A right generator strays this many standard errors once in 500 million tries.
STANDARD_ERRORS = 6


def samples(row, dtype, elements):
    """The cases with enough elements to say something."""
    sizing = patterns.large(elements, row.longest)
    found = cases(row, dtype, lambda pattern: sizing(pattern)[-1:] or patterns.small(pattern))
    return [case for case in found if case.expected[0].size >= 100]


def seeded(case, seed):
    naught.seed(seed)
    return read_all(case.call())


def assert_mean_is(terms, expected, rounding):
    error = STANDARD_ERRORS * terms.std() / np.sqrt(terms.size)
    assert abs(terms.mean() - np.mean(expected)) <= error + rounding


def is_random(row, dtype):
    return row.distribution


@for_each_dtype(where=is_random)
def test_range_and_moments(row, dtype):
    found = samples(row, dtype, 20_000)
    assert found
    for case in found:
        drawn = seeded(case, 1)[0]
        values, distribution = drawn.values, case.evaluate(row.distribution)
        low, high = distribution.support()
        mean, variance, skew, kurtosis = distribution.stats("mvsk")
        scores = ((values - mean) / np.sqrt(variance)).ravel()
        rounding = 4 * limits(drawn.dtype).eps if drawn.dtype in FLOATING else 0
        with noting(case):
            is_discrete = hasattr(distribution, "pmf")
            inside = (
                distribution.pmf(values) > 0 if is_discrete else (low <= values) & (values < high)
            )
            assert inside.all()
            for power, moment in enumerate((0, 1, skew, kurtosis + 3), start=1):
                assert_mean_is(scores**power, moment, power * rounding)
            assert_mean_is(scores[1:] * scores[:-1], 0, rounding)


@for_each_dtype(("float32", "int64"), is_random)
def test_the_seed_decides(row, dtype):
    for case in samples(row, dtype, 300_000):
        with noting(case):
            first, *others = with_each_thread_count(lambda case=case: seeded(case, 1))
            following = read_all(case.call())
            for other in [*others, seeded(case, 1)]:
                assert_same_bits(other, first)
            for other in (following, seeded(case, 2)):
                assert np.array_equal(other[0].values, first[0].values) == ("seed" in case.keywords)


@pytest.mark.parametrize("n", [0, 1, 2, 67, 70_001])
def test_randperm_holds_each_number_once(n):
    assert np.array_equal(np.sort(Array.read(naught.randperm(n)).values), np.arange(n))
