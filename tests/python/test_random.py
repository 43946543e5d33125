"""Random numbers: repeatable from a seed, and distributed as promised."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import stats
from support import FLOATS, check, leaf, read, thread_count

import naught

COUNT = 100_000
SIGNIFICANCE = 1e-4  # The seed is fixed, so a test that passes once passes always.

DRAWS = {
    "rand": lambda n: naught.rand([n]),
    "uniform": lambda n: naught.uniform([n], min=-2, max=3),
    "randn": lambda n: naught.randn([n]),
    "normal": lambda n: naught.normal(1, 2, [n]),
    "randint": lambda n: naught.randint(0, 1000, [n]),
    "randperm": naught.randperm,
    "bernoulli": lambda n: naught.bernoulli(naught.full([n], 0.5)),
}
each_draw = pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)


@pytest.fixture(autouse=True)
def _seed():
    naught.seed(0)


@each_draw
def test_a_seed_repeats_a_sequence_and_another_seed_does_not(draw):
    first, second = read(draw(64)), read(draw(64))
    assert (first != second).any()
    naught.seed(0)
    np.testing.assert_array_equal([read(draw(64)), read(draw(64))], [first, second])
    for seed in [1, 2**32]:
        naught.seed(seed)
        assert (read(draw(64)) != first).any()


@each_draw
def test_a_saved_state_resumes_the_sequence(draw):
    draw(7)
    state = naught.get_rng_state()
    expected = read(draw(64))
    naught.set_rng_state(state)
    np.testing.assert_array_equal(read(draw(64)), expected)


@each_draw
def test_drawing_nothing_changes_nothing(draw):
    expected = read(draw(64))
    naught.seed(0)
    check(draw(0), [])
    np.testing.assert_array_equal(read(draw(64)), expected)


@each_draw
def test_the_numbers_do_not_depend_on_the_thread_count(draw):
    results = []
    for threads in [1, 3]:
        naught.seed(0)
        with thread_count(threads):
            results.append(read(draw(3 * COUNT + 1)))
    np.testing.assert_array_equal(*results)


def test_consecutive_and_concurrent_draws_share_no_numbers():
    with ThreadPoolExecutor(4) as pool:
        draws = list(pool.map(lambda _: read(naught.rand([1001], "float64")), range(100)))
    assert np.unique(draws).size == 100 * 1001


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("draw", "distribution"),
    [
        (naught.rand, stats.uniform()),
        (lambda shape, dtype: naught.uniform(shape, dtype, -2, 3), stats.uniform(-2, 5)),
        (naught.randn, stats.norm()),
    ],
    ids=["rand", "uniform", "randn"],
)
def test_continuous_draws_are_independent_samples_of_their_distribution(draw, distribution, dtype):
    sample = read(draw([COUNT], dtype))
    assert sample.dtype == dtype
    assert stats.kstest(sample, distribution.cdf).pvalue > SIGNIFICANCE
    for lag in [1, 2, 4]:
        assert stats.pearsonr(sample[lag:], sample[:-lag]).pvalue > SIGNIFICANCE


@pytest.mark.parametrize("dtype", FLOATS)
def test_rounding_makes_neither_a_one_nor_an_infinity(dtype):
    uniform, normal = naught.rand([COUNT], dtype), naught.randn([COUNT], dtype)
    assert uniform.dtype.name == normal.dtype.name == dtype
    assert read(uniform).min() >= 0 and 0.99 < read(uniform).max() < 1
    assert 3.5 < np.abs(read(normal)).max() < 7


def test_the_seed_of_uniform_stands_apart_from_the_global_one():
    expected = read(naught.rand([8]))
    naught.seed(0)
    first = read(naught.uniform([8], seed=5))
    check(naught.rand([8]), expected)
    check(naught.uniform([8], seed=5), first)
    assert (read(naught.uniform([8], seed=6)) != first).all()


def test_normal_takes_its_shape_and_scale_from_tensors():
    mean, std = np.linspace(-50, 50, COUNT), np.linspace(1, 9, COUNT)
    sample = read(naught.normal(naught.to_tensor(mean), naught.to_tensor(std)))
    assert stats.kstest((sample - mean) / std, "norm").pvalue > SIGNIFICANCE


@pytest.mark.parametrize(("low", "high"), [(-3, 4), (2**62, 2**62 + 7)])
def test_randint_reaches_each_value_equally_often(low, high):
    values, counts = np.unique(read(naught.randint(low, high, [COUNT])), return_counts=True)
    assert values.tolist() == list(range(low, high))
    assert stats.chisquare(counts).pvalue > SIGNIFICANCE


@pytest.mark.parametrize(("low", "high"), [(0, 3 * 2**61), (-(2**63), -1)])
def test_randint_is_unbiased_over_a_huge_range(low, high):
    sample = read(naught.randint(low, high, [COUNT]))
    fractions = (sample.astype(float) - float(low)) / float(high - low)
    assert stats.kstest(fractions, "uniform").pvalue > SIGNIFICANCE


def test_randint_defaults():
    check(naught.randint(1), [0], "int64")


def test_randperm_makes_each_order_equally_often():
    check(naught.randperm(1000, "int32").sort(), np.arange(1000), "int32")
    draws = read(naught.stack([naught.randperm(4) for _ in range(1200)]))
    orders, counts = np.unique(draws, axis=0, return_counts=True)
    assert len(orders) == 24
    assert stats.chisquare(counts).pvalue > SIGNIFICANCE


def test_bernoulli_follows_each_probability_and_has_no_gradient():
    out = naught.bernoulli(leaf([0, 0.3, 1]).expand([COUNT, 3]))
    assert out.stop_gradient
    never, sometimes, always = read(out).sum(0)
    assert (never, always) == (0, COUNT)
    assert stats.binomtest(int(sometimes), COUNT, 0.3).pvalue > SIGNIFICANCE
    check(naught.bernoulli(naught.zeros([3]), p=1.0), [1, 1, 1], "float32")
