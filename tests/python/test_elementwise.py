"""What the table's samples are too sparse to show: accuracy over whole ranges, and the symbols."""

import numpy as np
import pytest
from scipy import special
from support import check, leaf, raises, read

import naught
import naught.nn.functional as F


def assert_within(actual, expected, ulps):
    dtype = actual.dtype
    with np.errstate(all="ignore"):
        rounded = expected.astype(dtype)
        error = np.abs(actual - expected) / np.spacing(np.abs(rounded))
    same = (actual == rounded) | (np.isnan(actual) & np.isnan(rounded))
    assert np.where(same, 0, error).max() <= ulps


@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("exp", np.exp),
        ("expm1", np.expm1),
        ("log", np.log),
        ("log1p", np.log1p),
        ("tanh", np.tanh),
        ("erf", special.erf),
        ("erfinv", special.erfinv),
        ("sigmoid", special.expit),
    ],
)
def test_float32_functions_over_every_binade(name, reference):
    x = np.arange(0, 2**32, 8191, dtype="uint32").view("float32")
    with np.errstate(all="ignore"):
        expected = reference(x.astype("float64"))
    assert_within(read(getattr(naught, name)(naught.to_tensor(x))), expected, 5)


def test_the_slope_of_sigmoid_keeps_its_digits_in_both_tails():
    x = leaf([-80, -20, 20, 80], "float32")
    F.sigmoid(x).sum().backward()
    check(x.grad, np.exp(-np.abs(read(x))))


@pytest.mark.parametrize("a", [0.01, 0.5, 1, 11.9, 12, 100, 1e4])
def test_the_incomplete_gamma_keeps_its_digits_in_both_tails(a):
    chances = np.array([1e-100, 1e-10, 0.01, 0.4])
    for name, inverse in [("gammainc", special.gammaincinv), ("gammaincc", special.gammainccinv)]:
        x = inverse(a, chances)
        actual = getattr(naught, name)(naught.to_tensor(a, "float64"), naught.to_tensor(x))
        np.testing.assert_allclose(read(actual), getattr(special, name)(a, x), rtol=1e-11)


def test_the_incomplete_gamma_at_the_ends_of_its_range():
    a, x = np.meshgrid(*[[0, 1, 20, 1e300, np.inf, np.nan]] * 2)
    check(naught.gammainc(leaf(a), leaf(x)), special.gammainc(a, x), atol=1e-15)
    x = leaf([0, 0])
    naught.gammainc(leaf([1, 2]), x).sum().backward()
    check(x.grad, [1, 0])


@pytest.mark.parametrize("n", [0, 1, 4, 30, 100])
def test_polygamma_of_any_order(n):
    x = np.geomspace(2, 300, 50)
    check(naught.polygamma(leaf(x), n), special.polygamma(n, x))


def test_the_poles_of_polygamma():
    check(naught.digamma(leaf([0.0, -0.0, -1])), [-np.inf, np.inf, np.nan])
    check(naught.polygamma(leaf([0, -1]), 1), [np.inf, np.inf])
    check(naught.polygamma(leaf([0, -1]), 2), [-np.inf, -np.inf])


def test_shift_symbols():
    x = naught.to_tensor([1, -8], "int8")
    check(x << 2, [4, -32], "int8")
    check(x >> naught.to_tensor([0, 2], "int8"), [1, -2], "int8")
    check(1 << x, [2, 0], "int8")
    check(64 >> x, [32, 0], "int8")
    with raises(TypeError, "bitwise_left_shift: float32 is not supported"):
        x << 1.0


def test_add_n_of_one_tensor_is_a_copy():
    x = leaf([1, 2])
    total = naught.add_n(x)
    assert total is not x
    check(total, [1, 2])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: naught.add_n([]), "add_n: inputs must hold at least one"),
        (lambda x: naught.add_n([x, x[None]]), "add_n: inputs must have one shape"),
        (lambda x: naught.divide(x, x, rounding_mode="up"), "divide: rounding_mode must be"),
        (lambda x: naught.scale(x, act="none"), "scale: act must be"),
        (lambda x: naught.polygamma(x, -1), "polygamma: n must be from 0 to 128"),
        (lambda x: naught.multigammaln(x, 0), "multigammaln: p must be at least 1"),
        (lambda x: F.celu(x, 0), "celu: alpha must not be 0"),
        (lambda x: F.gelu(x, "erf"), "gelu: approximate must be"),
        (lambda x: F.glu(x), "glu: the size of axis -1 must be a multiple of 2"),
        (lambda x: F.maxout(x, 0), "maxout: groups must be at least 1"),
        (lambda x: F.prelu(x, naught.ones([2])), "prelu: weight must hold one slope"),
        (lambda x: F.rrelu(x, 0.5, 0.25), "rrelu: 0 <= lower <= upper <= 1"),
        (lambda x: F.gumbel_softmax(x, 0), "gumbel_softmax: temperature must be positive"),
    ],
)
def test_bad_arguments_are_refused_even_with_no_elements(call, message):
    with raises(ValueError, message):
        call(naught.ones([0, 3]))
