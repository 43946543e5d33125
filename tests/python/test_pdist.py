"""pdist's fast kernel, at sizes that cross its panels and runs, on every SIMD target."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial import distance

import naught


@pytest.mark.usefixtures("simd_target")
@pytest.mark.parametrize("shape", [(2, 1), (17, 9), (33, 515), (530, 3)], ids=str)
@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 2e-6), ("float64", 1e-14)])
@pytest.mark.parametrize("p", [1, 2, np.inf])
def test_values_and_gradients(shape, dtype, tolerance, p):
    rng = np.random.default_rng(0)
    points = rng.normal(size=shape).astype(dtype)
    x = naught.to_tensor(points, stop_gradient=False)
    found = naught.pdist(x, p)
    seed = rng.uniform(0.5, 1, found.shape).astype(dtype)
    found.backward(naught.to_tensor(seed))

    gaps = points[:, None].astype("float64") - points[None]
    lengths = np.linalg.norm(gaps, p, axis=2, keepdims=True)
    slopes = {
        1: np.sign(gaps),
        2: gaps / np.where(lengths > 0, lengths, 1),
        np.inf: np.sign(gaps) * (abs(gaps) == lengths),
    }[p]
    gradient = (distance.squareform(seed)[..., None] * slopes).sum(1)
    assert_allclose(found.numpy(), distance.pdist(points, "minkowski", p=p), rtol=tolerance)
    assert_allclose(x.grad.numpy(), gradient, rtol=0, atol=tolerance * shape[0])
