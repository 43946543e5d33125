"""The whole shape of each distribution, on both sides of every change of method."""

import numpy as np
import pytest
from scipy import special, stats
from support import check, check_zero_gradient, leaf, raises, read

import naught
import naught.nn.functional as F

COUNT = 40_000
SIGNIFICANCE = 1e-4  # The seed is fixed, so a test that passes once passes always.


@pytest.fixture(autouse=True)
def _seed():
    naught.seed(0)


def full(value, dtype="float64"):
    return naught.full([COUNT], value, dtype)


def assert_follows(sample, distribution):
    assert stats.kstest(np.ravel(sample), distribution.cdf).pvalue > SIGNIFICANCE


def assert_counts_follow(sample, distribution):
    """Each count is spread evenly over its step of the distribution function."""
    jitter = np.random.default_rng(0).random(sample.shape)
    assert_follows(distribution.cdf(sample) - jitter * distribution.pmf(sample), stats.uniform)


def assert_frequencies(counts, chances):
    assert stats.chisquare(counts, np.multiply(chances, np.sum(counts))).pvalue > SIGNIFICANCE


@pytest.mark.parametrize("mean", [0.01, 1, 9.99, 10, 37.5, 1e6])
def test_poisson(mean):
    assert_counts_follow(read(naught.poisson(full(mean))), stats.poisson(mean))


@pytest.mark.parametrize(
    ("count", "prob"),
    [(1, 0.5), (19, 0.5), (20, 0.5), (50, 0.9), (300, 0.8), (10**9, 1e-9), (10**7, 0.3)],
)
def test_binomial(count, prob):
    sample = naught.binomial(naught.to_tensor(count), full(prob))
    assert_counts_follow(read(sample), stats.binom(count, prob))


@pytest.mark.parametrize("shape", [0.05, 0.99, 1, 4.5, 1e5])
def test_standard_gamma(shape):
    assert_follows(read(naught.standard_gamma(full(shape))), stats.gamma(shape))


def test_certain_outcomes():
    x = leaf([0, 0])
    counts = naught.poisson(x)
    counts.sum().backward()
    check(counts, [0, 0])
    check_zero_gradient(x)
    check(naught.binomial(naught.to_tensor([0, 50, 50]), naught.to_tensor([0.5, 0, 1])), [0, 0, 50])
    assert naught.standard_gamma(naught.zeros([])).item() == np.finfo("float32").tiny


@pytest.mark.parametrize("bad", [-1, np.nan, np.inf])
@pytest.mark.parametrize(
    "draw",
    [
        naught.poisson,
        naught.standard_gamma,
        lambda x: naught.binomial(x, naught.to_tensor(0.7)),
        lambda x: naught.binomial(naught.to_tensor(99), x),
    ],
)
def test_a_parameter_outside_its_range_is_refused(draw, bad):
    with raises(ValueError, "must be"):
        draw(naught.to_tensor([0.5, bad]))


def test_rejection_moves_the_generator_on_by_a_fixed_amount():
    states = []
    for mean in [0, 10]:
        naught.seed(0)
        naught.poisson(full(mean))
        states.append(naught.get_rng_state())
    assert states[0] == states[1]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_fills(dtype):
    assert_follows(read(full(0, dtype).cauchy_(1, 2)), stats.cauchy(1, 2))
    assert_follows(read(full(0, dtype).exponential_(3)), stats.expon(scale=1 / 3))
    assert_follows(read(full(0, dtype).log_normal_()), stats.lognorm(2, scale=np.e))
    assert_counts_follow(np.ceil(read(full(0, dtype).geometric_(0.2))), stats.geom(0.2))


def test_a_fill_takes_tensors_of_probabilities_and_writes_through_a_view():
    x = naught.full([2, 3], 7.0)
    x[1].bernoulli_(naught.to_tensor([0.0, 1, 0]))
    check(x, [[7, 7, 7], [0, 1, 0]])


def test_the_parts_of_complex_numbers_are_independent():
    z = read(naught.normal(1 + 2j, 2.0, [COUNT]))
    assert_follows(z.real, stats.norm(1, 2**0.5))
    assert_follows(z.imag, stats.norm(2, 2**0.5))
    u = read(naught.uniform([COUNT], "complex64", seed=3))
    assert_follows(u.imag, stats.uniform)
    for pair in (z, u):
        assert stats.pearsonr(pair.real, pair.imag).pvalue > SIGNIFICANCE


@pytest.mark.parametrize("dtype", ["bfloat16", "float32", "float64"])
def test_multinomial_with_replacement(dtype):
    weights = naught.to_tensor([[0, 1, 0, 3, 0], [2, 0, 0, 0, 2]], dtype)
    first, second = (np.bincount(row) for row in read(weights.multinomial(COUNT, True)))
    assert (first.nonzero()[0].tolist(), second.nonzero()[0].tolist()) == ([1, 3], [0, 4])
    assert_frequencies(first[[1, 3]], [0.25, 0.75])


def test_multinomial_without_replacement_draws_in_order():
    chances = np.array([0.2, 0, 0.3, 0.5])
    drawn = read(naught.multinomial(naught.to_tensor(chances).expand([COUNT, 4]), 2))
    pairs, counts = np.unique(drawn, axis=0, return_counts=True)
    assert pairs.tolist() == [[0, 2], [0, 3], [2, 0], [2, 3], [3, 0], [3, 2]]
    first, second = chances[pairs.T]
    assert_frequencies(counts, first * second / (1 - first))


@pytest.mark.parametrize(
    ("weights", "samples", "message"),
    [
        ([1, -1], 1, "finite and at least 0"),
        ([1, 1, np.nan], 2, "finite and at least 0"),
        ([[1, 1], [0, 0]], 1, "a positive element"),
        ([1, 0, 0], 2, "num_samples positive elements"),
    ],
)
def test_multinomial_refuses_weights_that_cannot_be_drawn_from(weights, samples, message):
    with raises(ValueError, message):
        naught.multinomial(leaf(weights), samples)


def test_rrelu_draws_a_slope_for_each_negative_element():
    x = leaf(np.tile([-2, 2], COUNT))
    out = F.rrelu(x, 0.25, 0.75)
    out.sum().backward()
    check(out, read(x) * read(x.grad))
    check(x.grad[1::2], np.ones(COUNT))
    assert_follows(read(x.grad[::2]), stats.uniform(0.25, 0.5))


def test_gumbel_softmax_picks_classes_by_their_softmax():
    logits = np.array([0, 1, -np.inf, 2])
    hard = read(F.gumbel_softmax(leaf(np.tile(logits[:, None], COUNT)), 0.3, hard=True, axis=0))
    assert set(np.unique(hard)) == {0, 1} and (hard.sum(0) == 1).all() and not hard[2].any()
    assert_frequencies(hard.sum(1)[[0, 1, 3]], special.softmax(logits)[[0, 1, 3]])


def test_gumbel_softmax_is_as_sharp_as_its_temperature():
    soft = read(F.gumbel_softmax(naught.zeros([COUNT, 2], "float64"), 4.0))
    assert_follows(special.logit(soft[:, 0]), stats.logistic(scale=1 / 4))


def test_hard_gumbel_softmax_has_the_gradient_of_the_soft_one():
    x, gradients = leaf([[0.5, 1, 2]]), []
    for hard in (False, True):
        naught.seed(0)
        gradients += naught.grad(F.gumbel_softmax(x, hard=hard)[0, 1], x)
    assert read(gradients[0]).all()
    check(gradients[1], read(gradients[0]))
