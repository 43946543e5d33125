"""What the tests of graphs share."""

import contextlib

import numpy as np
import pytest

import naught
from naught import nn

# For what a graph cannot hold, and which must then be right eagerly.
falls_back = pytest.mark.filterwarnings("ignore:to_static.* runs eagerly")


def sample(*shape, dtype="float32", tracked=False, seed=0):
    values = np.random.default_rng([seed, *shape]).normal(size=shape)
    return naught.to_tensor(values, dtype=dtype, stop_gradient=not tracked)


def assert_same(actual, expected, tolerance=1e-5):
    """Compares two results of a function: tensors and plain values, nested in any way."""
    if isinstance(expected, naught.Tensor):
        assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
        assert actual.stop_gradient == expected.stop_gradient
        actual, expected = (
            x.cast("complex128").numpy() if x.is_complex() else x.cast("float64").numpy()
            for x in (actual, expected)
        )
        scale = np.abs(expected).max(initial=1, where=np.isfinite(expected))
        np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * scale)
    elif isinstance(expected, dict):
        assert list(actual) == list(expected)
        assert_same(list(actual.values()), list(expected.values()), tolerance)
    elif isinstance(expected, list | tuple):
        assert isinstance(actual, type(expected))
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair, tolerance)
    else:
        assert actual == expected


def with_gradients(function, *arguments):
    """The result for fresh copies of the tensors, and the gradients of its sum of squares."""
    copies = [x.detach().clone() if naught.is_tensor(x) else x for x in arguments]
    leaves = [x for x in copies if naught.is_tensor(x) and x.is_floating_point()]
    for leaf in leaves:
        leaf.stop_gradient = False
    result = function(*copies)
    if not result.stop_gradient:
        result.square().sum().backward()
    return result, [leaf.grad for leaf in leaves]


def check_traced(function, calls, traces=None, **options):
    """Makes each call, a tuple of arguments, eagerly and traced. Returns the traced function."""
    traced = naught.jit.to_static(function, **options)
    for arguments in calls:
        assert_same(with_gradients(traced, *arguments), with_gradients(function, *arguments))
    if traces is not None:
        assert traced.get_traced_count() == traces
        assert traced.replay_count >= len(calls) - traces
    return traced


def batches(*sizes, columns=3):
    return [(sample(size, columns),) for size in sizes]


class Classifier(nn.Layer):
    """Two of these start with the same weights."""

    def __init__(self):
        super().__init__()
        naught.seed(0)
        self.hidden = nn.Linear(3, 5)
        self.out = nn.Linear(5, 2)

    def forward(self, x):
        return self.out(naught.tanh(self.hidden(x)))


@contextlib.contextmanager
def static_mode(library=naught):
    """Builds into a fresh main and a fresh startup program, which it gives."""
    library.enable_static()
    try:
        programs = library.static.Program(), library.static.Program()
        with library.static.program_guard(*programs):
            yield programs
    finally:
        library.disable_static()
