"""Dropout: what is drawn, what shares a draw, and what the gradient sees."""

import numpy as np
import pytest
from scipy import stats
from support import check, leaf, raises, read

import naught
import naught.nn.functional as F

SIGNIFICANCE = 1e-4  # The seed is fixed, so a test that passes once passes always.


@pytest.fixture(autouse=True)
def _seed():
    naught.seed(0)


@pytest.mark.parametrize(
    ("mode", "gain"), [("upscale_in_train", 1 / 0.7), ("downscale_in_infer", 1)]
)
def test_the_gradient_follows_the_same_mask(mode, gain):
    x = leaf(np.arange(1, 2001))
    out = F.dropout(x, 0.3, mode=mode)
    out.sum().backward()
    kept = read(out) != 0
    check(out, kept * read(x) * gain)
    check(x.grad, kept * gain)
    assert stats.binomtest(int(kept.sum()), kept.size, 0.7).pvalue > SIGNIFICANCE


def test_a_dropped_infinity_is_zero():
    assert set(read(F.dropout(naught.full([100], np.inf)))) == {0, np.inf}


@pytest.mark.parametrize(
    ("drop", "rank", "varying"),
    [
        (lambda x: F.dropout(x, axis=1), 3, [1]),
        (lambda x: F.dropout(x, axis=[0, -1]), 3, [0, 2]),
        (F.dropout2d, 4, [0, 1]),
        (lambda x: F.dropout2d(x, data_format="NHWC"), 4, [0, 3]),
        (F.dropout3d, 5, [0, 1]),
        (lambda x: F.dropout3d(x, data_format="NDHWC"), 5, [0, 4]),
        (F.alpha_dropout, 3, [0, 1, 2]),
        (F.feature_alpha_dropout, 4, [0, 1]),
    ],
)
def test_the_mask_varies_only_along_its_axes(drop, rank, varying):
    out = read(drop(naught.ones([12] * rank)))
    assert [axis for axis in range(rank) if np.ptp(out, axis).any()] == varying


@pytest.mark.parametrize("p", [0.1, 0.6])
def test_alpha_dropout_keeps_mean_and_variance(p):
    out = read(F.alpha_dropout(naught.randn([200_000]), p))
    assert (out.mean(), out.var()) == pytest.approx((0, 1), abs=0.02)


@pytest.mark.parametrize("function", [F.dropout, F.silu])
def test_inplace_overwrites_the_argument(function):
    x = leaf(np.linspace(1, 2, 50))
    expected = function(x)
    naught.seed(0)
    y = x * 1
    assert function(y, inplace=True) is y
    check(y, read(expected))
    check(naught.grad(y.sum(), x)[0], read(naught.grad(expected.sum(), x)[0]))


@pytest.mark.parametrize(
    "function", [lambda x, inplace: F.dropout(x, 1.0, inplace=inplace), F.silu]
)
def test_a_trace_keeps_the_write(function):
    @naught.jit.to_static
    def traced(x):
        y = x * 2
        function(y, inplace=True)
        return y + 1

    for x in (naught.ones([3]), naught.rand([3])):
        check(traced(x), read(function(x * 2, inplace=False)) + 1)


def test_inference_draws_nothing():
    x, state = naught.ones([2, 3]), naught.get_rng_state()
    assert F.dropout(x, training=False) is x
    assert F.alpha_dropout(x, training=False) is x
    assert naught.get_rng_state() == state


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: F.dropout(x, 1.5), "dropout: p must be from 0 to 1"),
        (lambda x: F.dropout(x, np.nan), "dropout: p must be from 0 to 1"),
        (lambda x: F.dropout(x, mode="up"), "dropout: mode must be"),
        (F.dropout2d, "dropout2d: x must have 4 axes"),
        (lambda x: F.dropout3d(x, data_format="NCHW"), "dropout3d: data_format must be"),
        (F.feature_alpha_dropout, "feature_alpha_dropout: x must have at least 2 axes"),
    ],
)
def test_bad_arguments_are_refused_even_with_no_elements(call, message):
    with raises(ValueError, message):
        call(naught.ones([0]))
