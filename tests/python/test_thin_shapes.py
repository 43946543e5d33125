"""The paths that serve long tensors whose other axes are very short."""

import itertools

import numpy as np
import pytest
from support import leaf, read

import naught
import naught.nn.functional as F


def integers(*shape, dtype="int64"):
    return np.random.default_rng(shape).integers(-9, 10, shape).astype(dtype)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64"])
@pytest.mark.parametrize("length", [2, 3, 4])
def test_short_rows_are_reduced(simd_target, dtype, length):
    for rows in (15, 16, 17, 18, 22, 1500):
        x = integers(rows, length, dtype=dtype)
        if dtype.startswith("float"):
            x[::7, rows % length] = np.nan
        for name in ("sum", "prod", "max", "min"):
            actual = getattr(naught.to_tensor(x), name)(1)
            np.testing.assert_array_equal(read(actual), getattr(x, name)(1))


@pytest.mark.parametrize("dtype", ["int8", "int16", "float32", "int64", "complex128"])
@pytest.mark.parametrize("shape", [(701, 3, 2), (67, 5, 3, 2), (3, 41, 2, 5, 3)])
def test_tiny_matrices_are_read_and_written_in_any_order(dtype, shape):
    x = integers(*shape, dtype=dtype)
    for order in itertools.permutations(range(len(shape))):
        view = naught.to_tensor(x).transpose(order)
        np.testing.assert_array_equal(read(view + 1), x.transpose(order) + 1)
    target = naught.to_tensor(x)
    target[..., 1:, ::-1] = target[..., :-1, :] * 2
    x[..., 1:, ::-1] = x[..., :-1, :] * 2
    np.testing.assert_array_equal(read(target), x)


@pytest.mark.parametrize("dtype", ["int32", "int64"])
@pytest.mark.parametrize("sizes", [(1, 300, 1), (7, 5, 3), (200, 261, 67), (30, 2, 130)])
def test_integer_products_wrap(simd_target, dtype, sizes):
    rows, depth, columns = sizes
    limits, rng = np.iinfo(dtype), np.random.default_rng(sizes)
    x = rng.integers(limits.min, limits.max, (2, rows, depth), dtype)
    y = rng.integers(limits.min, limits.max, (2, depth, columns), dtype)
    for flip_x, flip_y in itertools.product([False, True], repeat=2):
        left = naught.to_tensor(x.mT.copy() if flip_x else x)
        right = naught.to_tensor(y.mT.copy() if flip_y else y)
        product = naught.matmul(left, right, flip_x, flip_y).numpy()
        np.testing.assert_array_equal(product, x @ y, strict=True)


@pytest.mark.parametrize("size", [{"size": [1031]}, {"size": [4100]}, {"scale_factor": 1.7}])
@pytest.mark.parametrize("data_format", ["NCW", "NWC"])
@pytest.mark.parametrize(
    "sampling",
    [
        {"mode": "nearest"},
        {"mode": "linear"},
        {"mode": "linear", "align_mode": 1},
        {"mode": "linear", "align_corners": True},
    ],
)
def test_a_long_signal_is_resized_alone_as_in_a_batch(size, data_format, sampling):
    signals = integers(9, 2, 2050, dtype="float32")
    signals[0, 0, [0, 700, -1]] = np.inf
    signals = signals.mT.copy() if data_format == "NWC" else signals

    def first_of(batch):
        x = leaf(batch, "float32")
        out = F.interpolate(x, data_format=data_format, **size, **sampling)[0]
        out.backward(naught.to_tensor(integers(*out.shape, dtype="float32")))
        return read(out), read(x.grad[0])

    for alone, batched in zip(first_of(signals[:1]), first_of(signals), strict=True):
        np.testing.assert_allclose(alone, batched, rtol=0, atol=1e-5)


@pytest.mark.parametrize("function", [F.softmax, F.log_softmax])
@pytest.mark.parametrize("width", [1, 2, 3, 8])
def test_softmax_of_many_short_rows_is_that_of_a_few(function, width):
    logits, pulls = integers(2, 300, width, dtype="float32")
    logits[1, 0], logits[2, 0], logits[3] = -np.inf, np.nan, -np.inf

    def first_ten_of(rows):
        x = leaf(logits[:rows], "float32")
        out = function(x)
        out.backward(naught.to_tensor(pulls[:rows]))
        return read(out[:10]), read(x.grad[:10])

    for many, few in zip(first_ten_of(300), first_ten_of(10), strict=True):
        np.testing.assert_allclose(many, few, rtol=1e-6, atol=1e-5)


@pytest.mark.parametrize("name", ["fftn", "rfftn", "irfftn"])
def test_a_transform_does_not_touch_what_it_cuts_off(name):
    x = integers(3, 50_000, 2, dtype="float32")
    tensor = naught.to_tensor(x, place="cpu")
    naught.cpu.reset_peak_memory()
    result = getattr(naught.fft, name)(tensor, s=(3, 4), axes=(1, 2))
    stats = naught.cpu.memory_stats()
    assert stats["peak"] - stats["live"] < x.nbytes / 10
    np.testing.assert_allclose(result.numpy(), getattr(np.fft, name)(x, (3, 4), (1, 2)), atol=1e-4)
