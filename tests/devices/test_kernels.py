"""Each kernel skeleton against NumPy, at sizes that reach each of its paths."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import naught

# Teams of every size, lanes side by side and alone, and lanes cut into chunks.
LANES = [(1, 1, 1), (5, 3, 1), (3, 37, 5), (2, 1031, 1), (1, 70, 131), (1, 40_003, 1), (1, 9001, 3)]
LONG_LANES = [(1, 3_000_001, 1), (3, 200_000, 1), (1, 100_003, 8), (70_001, 9, 1)]
ALL_LANES = LANES + [pytest.param(shape, id=f"long{shape}") for shape in LONG_LANES]


def uniform(shape, low=-1.0, high=1.0, seed=0):
    return np.random.default_rng(seed).uniform(low, high, shape).astype("float32")


@pytest.mark.parametrize("size", [1, 3, 4, 1023, 1024, 5001])
@pytest.mark.parametrize("start", [0, 1])
def test_map_with_tails_and_misaligned_operands(size, start):
    a = uniform(size + 1)
    x = naught.to_tensor(a)
    assert_array_equal((x[start:][:size] + x[:size]).numpy(), a[start:][:size] + a[:size])


def test_map_with_strided_operands_and_destination():
    a = uniform((3, 2, 5, 2, 3, 7))
    x = naught.to_tensor(a)
    for order in [(0, 1, 2, 3, 5, 4), (5, 3, 1, 4, 2, 0)]:
        assert_array_equal(
            (x.transpose(order) + x[0, 0, 0, 0, 0, 0]).numpy(), a.transpose(order) + a.flat[0]
        )
    x[:, :, ::2, :, :, ::-3] = x[0, 0, 1, 0, :, :3].clone()
    a[:, :, ::2, :, :, ::-3] = a[0, 0, 1, 0, :, :3].copy()
    assert_array_equal(x.numpy(), a)


@pytest.mark.parametrize("shape", ALL_LANES, ids=str)
def test_reduce(shape):
    a = uniform(shape, low=0)
    x = naught.to_tensor(a)
    assert_allclose(x.mean(1).numpy(), a.mean(1, dtype="float64"), rtol=2e-6)
    assert_array_equal(x.max(1).numpy(), a.max(1))


@pytest.mark.parametrize("shape", ALL_LANES, ids=str)
def test_scan_and_its_gradient(shape):
    a = np.exp(uniform(shape) / np.sqrt(shape[1])).astype("float32")
    seed = uniform(shape, low=0, seed=1)
    x = naught.to_tensor(a, stop_gradient=False)
    product = np.cumprod(a, 1, dtype="float64")
    assert_allclose(x.cumsum(1).numpy(), np.cumsum(a, 1, dtype="float64"), rtol=2e-6)
    y = x.cumprod(1)
    y.backward(naught.to_tensor(seed))
    assert_allclose(y.numpy(), product, rtol=1e-5)
    assert_allclose(x.grad.numpy(), np.cumsum((seed * product)[:, ::-1], 1)[:, ::-1] / a, rtol=1e-5)


@pytest.mark.parametrize("size", [1, 7, 4096, 4097, 30_001, pytest.param(5_000_003, id="long")])
@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_compact_and_its_gradient(size, share):
    a, mask = uniform(size), uniform(size, low=0, seed=1) < share
    x = naught.to_tensor(a, stop_gradient=False)
    y = x.masked_select(naught.to_tensor(mask))
    y.backward(y.detach())
    assert_array_equal(y.numpy(), a[mask])
    assert_array_equal(x.grad.numpy(), a * mask)


def test_gather_and_scatter_with_repeated_indices():
    a = np.round(uniform((50, 7)) * 100)
    index = np.random.default_rng(1).integers(-50, 50, 3000)
    values = np.round(uniform((3000, 7), seed=2) * 100)
    x = naught.to_tensor(a, stop_gradient=False)
    rows = x[index]
    rows.backward(naught.to_tensor(values))
    sums = np.zeros_like(a)
    np.add.at(sums, index, values)
    assert_array_equal(rows.numpy(), a[index])
    assert_array_equal(x.grad.numpy(), sums)

    y = x.detach()
    y[index] = naught.to_tensor(values)
    a[index] = values
    assert_array_equal(y.numpy(), a)


@pytest.mark.parametrize("shape", [(1, 1), (9, 13), (3, 100), (1, 5001)], ids=str)
def test_sort_is_stable_with_nan_last(shape):
    a = np.round(uniform(shape) * 5)
    a[:, 3::7] = np.nan
    assert_array_equal(naught.to_tensor(a).argsort().numpy(), np.argsort(a, kind="stable"))
    descending = np.argsort(-np.nan_to_num(a, nan=9), kind="stable")
    assert_array_equal(naught.to_tensor(a).argsort(descending=True).numpy(), descending)


def test_matmul_with_broadcast_transposed_and_reversed_batches():
    a, b = uniform((2, 3, 5, 7)), uniform((3, 4, 7), seed=1)
    product = naught.matmul(naught.to_tensor(a), naught.to_tensor(b)[::-1], transpose_y=True)
    assert_allclose(product.numpy(), a.astype("float64") @ b[::-1].mT, atol=1e-6)
