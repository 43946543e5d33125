"""The CPU's float32 kernels for layers, losses and Adam, against the float64 composites.

The sizes cross the borders of vectors, bands, tiles and threads, in both directions.
"""

from functools import partial

import numpy as np
import pytest
from support import leaf, read, thread_count

import naught
import naught.nn.functional as F
from naught.incubate.nn.functional import fused_rms_norm, fused_rotary_position_embedding

RANDOM = np.random.default_rng(0)


def normal(*shape):
    return RANDOM.normal(0.5, 1, shape).astype(np.float32)


def results(function, arrays, dtype, order):
    """The output and its gradients; those of the second order are along the first."""
    naught.seed(1)
    leaves = [leaf(array, dtype) for array in arrays]
    out = function(*leaves)
    seed = np.random.default_rng(1).normal(size=out.shape).astype(np.float32)
    found = naught.grad(out, leaves, naught.to_tensor(seed, dtype), create_graph=order > 1)
    if order > 1:
        total = sum((gradient * gradient).sum() for gradient in found)
        found = [g for g in naught.grad(total, leaves, allow_unused=True) if g is not None]
    return [read(each) for each in (out, *found)]


def compare(function, *arrays, order=1):
    expected = results(function, arrays, "float64", order)
    before = naught.cpu.get_simd_target()
    try:
        for target in naught.cpu.simd_targets():
            naught.cpu.set_simd_target(target)
            with thread_count(1):
                alone = results(function, arrays, "float32", order)
            for actual, wanted in zip(alone, expected, strict=True):
                # A gradient of exactly 0 is what remains of terms of about 1.
                allowed = 4e-6 * order * (abs(wanted).max() or 1)
                np.testing.assert_allclose(actual, wanted, rtol=0, atol=allowed, err_msg=target)
            with thread_count(3):
                together = results(function, arrays, "float32", order)
            assert [x.tobytes() for x in together] == [x.tobytes() for x in alone]
    finally:
        naught.cpu.set_simd_target(before)


ROWS = pytest.mark.parametrize("shape", [(5, 3), (70, 10), (301, 129), (3, 20001)], ids=str)


@ROWS
@pytest.mark.parametrize("function", [F.softmax, F.log_softmax], ids=lambda f: f.__name__)
def test_softmax(function, shape):
    compare(function, 3 * normal(*shape))


@ROWS
@pytest.mark.parametrize("smoothing", [0.0, 0.25])
def test_cross_entropy(shape, smoothing):
    labels = naught.to_tensor(RANDOM.integers(0, shape[1], shape[0]))
    options = {"ignore_index": 1, "reduction": "none", "label_smoothing": smoothing}
    compare(lambda x: F.cross_entropy(x, labels, **options), 3 * normal(*shape))


@ROWS
def test_layer_norm_and_rms_norm(shape):
    x, weight, bias = normal(*shape), normal(shape[1]), normal(shape[1])
    compare(lambda x, *rest: F.layer_norm(x, shape[1], *rest), x, weight, bias)
    compare(lambda x, weight: fused_rms_norm(x, weight, None, 1e-6)[0], x, weight)


@pytest.mark.parametrize("shape", [(9, 6, 5), (7, 12, 1001), (700, 70, 1), (3, 600, 34)], ids=str)
def test_norms_of_channels(shape):
    x = normal(*shape)
    first, last = ([normal(count), normal(count)] for count in shape[1:])
    compare(lambda x, *rest: F.batch_norm(x, None, None, *rest, True), x, *first)
    compare(lambda x, *rest: F.batch_norm(x, None, None, *rest, True, data_format="NLC"), x, *last)
    compare(lambda x, *rest: F.group_norm(x, 2, 1e-5, *rest), x, *first)
    for data_format, own in (("NCL", first), ("NLC", last)):
        running = [naught.to_tensor(values) for values in (own[0], 1 + own[1] ** 2)]
        frozen = partial(F.batch_norm, data_format=data_format)
        compare(lambda x, *rest, f=frozen, r=running: f(x, *r, *rest), x, *own)


@pytest.mark.parametrize(
    ("queries", "keys", "width", "value_width"),
    [(1, 150, 40, 70), (3, 5, 3, 1), (70, 141, 17, 33), (131, 67, 64, 16)],
)
@pytest.mark.parametrize("mask", [None, "causal", "padding", "bool", "float", "dropout"])
def test_attention(queries, keys, width, value_width, mask):
    options = {
        None: {},
        "causal": {"is_causal": True},
        "padding": {"attn_mask": naught.to_tensor(np.arange(keys) >= [[[[0]]], [[[keys - 2]]]])},
        "bool": {"attn_mask": naught.to_tensor(RANDOM.random([queries, keys]) < 0.03)},
        "float": {"attn_mask": naught.to_tensor(normal(4, queries, keys)), "is_causal": True},
        "dropout": {"dropout_p": 0.3},
    }[mask]
    arrays = (
        normal(2, queries, 4, width),
        normal(2, keys, 2, width),
        normal(2, keys, 2, value_width),
    )
    compare(lambda *qkv: F.scaled_dot_product_attention(*qkv, **options), *arrays)


@pytest.mark.parametrize("neighbours", [False, True])
@pytest.mark.parametrize("time_major", [False, True])
def test_rotation(neighbours, time_major):
    tables = [naught.to_tensor(normal(40, 70)) for _ in ("sin", "cos")]
    for ids in (None, naught.to_tensor(RANDOM.integers(0, 40, [30, 30]))):
        rest = None, None, *tables, ids, neighbours, time_major
        compare(lambda x, r=rest: fused_rotary_position_embedding(x, *r)[0], normal(30, 30, 3, 70))


def test_ctc():
    labels = naught.to_tensor(RANDOM.integers(1, 4, [6, 33]))
    lengths = [naught.to_tensor(v) for v in ([90, 90, 70, 0, 3, 5], [33, 0, 20, 0, 9, 1])]
    compare(lambda x: F.ctc_loss(x, labels, *lengths, 0, "none", False, True), normal(90, 6, 5))


def test_second_derivatives_come_from_the_composite():
    labels = naught.to_tensor([0, 2, 1, -100])
    compare(lambda x: F.cross_entropy(x, labels, reduction="none"), normal(4, 5), order=2)
    compare(lambda x, w: F.layer_norm(x, 5, w), normal(4, 5), normal(5), order=2)
    compare(lambda x: F.batch_norm(x, None, None, training=True), normal(4, 2, 3), order=2)
    compare(lambda x: F.scaled_dot_product_attention(x, x, x, None, 0.2), normal(4, 2, 3), order=2)


def test_a_result_too_large_for_the_caches():
    rows = naught.to_tensor(normal(3, 1001))
    for function in (F.softmax, lambda x: F.layer_norm(x, 1001)):
        whole = read(function(rows.tile([1500, 1])))
        assert (whole.reshape(1500, 3, 1001) == read(function(rows))).all()


@pytest.mark.parametrize(
    ("mode", "gates"), [("RNN_TANH", 1), ("RNN_RELU", 1), ("GRU", 3), ("LSTM", 4)]
)
@pytest.mark.parametrize(
    ("batch", "units", "order"), [(53, 70, 1), (40, 230, 1), (2, 16, 1), (3, 5, 2)]
)
def test_recurrence(mode, gates, batch, units, order):
    is_ragged = batch != 2
    lengths = naught.to_tensor(np.arange(batch) % 6) if is_ragged else None

    def function(x, weight_ih, weight_hh, bias_ih, bias_hh, hidden, cell=None):
        weights = weight_ih / 4, (weight_hh - 0.5) / units, bias_ih, bias_hh
        found = naught._C.recurrence(
            x, *weights, hidden, cell, lengths, None, mode, is_ragged, batch == 2
        )
        # Each result has a gradient, or only the last.
        return naught.concat([each.flatten() for each in (found if batch > 3 else found[-1:])])

    rows = gates * units
    x = normal(4, batch, 3) if batch == 2 else normal(batch, 4, 3)
    states = [normal(batch, units) for _ in range(1 + (mode == "LSTM"))]
    compare(
        function,
        x,
        normal(rows, 3),
        normal(rows, units),
        normal(rows),
        normal(rows),
        *states,
        order=order,
    )


@pytest.mark.parametrize(
    ("rows", "depth", "columns"),
    [(1, 5, 1), (11, 17, 10), (23, 130, 70), (200, 300, 33), (20, 700, 100), (70, 600, 250)],
)
def test_linear(rows, depth, columns):
    compare(F.linear, normal(rows, depth), normal(depth, columns), normal(columns))


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(("height", "width"), [(1, 1), (9, 21), (3000, 70)])
def test_adam(height, width, sparse):
    start, pulls = normal(height, width), normal(3, 2 * height, width)
    ids = RANDOM.integers(0, height, pulls.shape[:2])

    def trained(dtype):
        table = leaf(start, dtype)
        optimizer = naught.optimizer.AdamW(0.1, parameters=[table], lazy_mode=True)
        for rows, pull in zip(ids, pulls, strict=True):
            found = F.embedding(naught.to_tensor(rows), table, sparse=sparse)
            found.backward(naught.to_tensor(pull, dtype))
            optimizer.step()
            optimizer.clear_grad()
        return read(table)

    expected, before = trained("float64"), naught.cpu.get_simd_target()
    try:
        for target in naught.cpu.simd_targets():
            naught.cpu.set_simd_target(target)
            np.testing.assert_allclose(trained("float32"), expected, atol=1e-4)
    finally:
        naught.cpu.set_simd_target(before)
