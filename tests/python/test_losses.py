"""What the table cannot state about losses, norms and attention."""

import itertools

import numpy as np
import pytest
from support import FLOATS, check, check_zero_gradient, leaf, raises, read

import naught
import naught.nn.functional as F

each_dtype = pytest.mark.parametrize("dtype", FLOATS)
ids = naught.to_tensor


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape)


@each_dtype
@pytest.mark.parametrize("shape", [(0, 3, 4, 4), (2, 3, 0, 4), (0, 3)])
@pytest.mark.parametrize("norm", ["batch_norm", "instance_norm"])
def test_an_empty_batch_leaves_the_running_statistics(norm, shape, dtype):
    x, weight, bias = leaf(np.zeros(shape), dtype), leaf([1, 2, 3], dtype), leaf([4, 5, 6], dtype)
    running = [naught.to_tensor(v, dtype) for v in ([0.1, -0.0, 7.3], [1.7, np.inf, 0.3])]
    before = [each.numpy().tobytes() for each in running]
    out = getattr(F, norm)(x, *running, weight, bias, True, 0.9, 0.0)
    check(out, np.zeros(shape), dtype)
    out.sum().backward()
    check_zero_gradient(x, weight, bias)
    assert [each.numpy().tobytes() for each in running] == before


@each_dtype
@pytest.mark.parametrize("data_format", ["NCL", "NLC"])
@pytest.mark.parametrize("norm", ["batch_norm", "instance_norm"])
def test_running_statistics_follow_the_biased_ones(norm, data_format, dtype):
    x = leaf(normal(5, 3, 3) + 2, dtype)
    mean, var = naught.ones([3], dtype), naught.ones([3], dtype)
    getattr(F, norm)(x, mean, var, None, None, True, 0.75, data_format=data_format)
    values = read(x).astype(float) if data_format == "NCL" else read(x).astype(float).mT
    spread = values.var((0, 2)) if norm == "batch_norm" else values.var(2).mean(0)
    check(mean, 0.75 + 0.25 * values.mean((0, 2)), dtype)
    check(var, 0.75 + 0.25 * spread, dtype)
    assert mean.stop_gradient


def test_a_norm_may_be_followed_by_a_write():
    x = leaf(normal(4, 3), "float32")
    for out in (F.batch_norm(x, None, None, training=True), F.layer_norm(x, 3)):
        F.relu_(out).sum().backward()


@each_dtype
@pytest.mark.parametrize("fill", [0.5, -np.inf, np.nan])
@pytest.mark.parametrize("options", [{}, {"label_smoothing": 0.1}, {"axis": 0}])
def test_ignored_labels_have_an_exactly_zero_gradient(options, fill, dtype):
    for weight, ignored in itertools.product((None, naught.ones([2], dtype)), (-100, 255)):
        x = leaf(np.full([2, 2], fill), dtype)
        loss = F.cross_entropy(x, ids([ignored] * 2), weight, ignored, **options)
        check(loss, 0, dtype)
        loss.backward()
        check_zero_gradient(x)


@each_dtype
def test_impossible_classes_cost_nothing_unless_labelled(dtype):
    x = leaf([[0, -np.inf, 0]], dtype)
    soft = naught.to_tensor([[1, 0, 0]], dtype)
    loss = F.cross_entropy(x, ids([0])) + F.cross_entropy(x, soft, soft_label=True)
    check(loss, 2 * np.log(2), dtype)
    loss.backward()
    check(x.grad, [[-1, 0, 1]], dtype)


@each_dtype
@pytest.mark.parametrize(
    ("keys", "mask"), [(0, None), (3, np.zeros([2, 3], bool)), (3, np.full([1, 3], -np.inf))]
)
def test_attention_to_no_key_gives_zeros(keys, mask, dtype):
    q, k, v = (leaf(normal(2, n, 2, 4), dtype) for n in (2, keys, keys))
    out = F.scaled_dot_product_attention(q, k, v, None if mask is None else naught.to_tensor(mask))
    check(out, np.zeros([2, 2, 2, 4]), dtype)
    out.sum().backward()
    check_zero_gradient(q, k, v)


def test_attention_drops_weights_and_scales_the_rest():
    q, v = naught.zeros([1, 200, 1, 2]), naught.eye(100).reshape([1, 100, 1, 100])
    weights = read(F.scaled_dot_product_attention(q, q[:, :100], v, dropout_p=0.2))
    np.testing.assert_allclose(weights[weights != 0], 1 / 80, rtol=1e-6)
    assert abs((weights == 0).mean() - 0.2) < 0.02


def test_ctc_labels_that_do_not_fit():
    x, labels = leaf(np.zeros([2, 2, 3])), ids([[1, 1], [2, -1]])
    losses = F.ctc_loss(x, labels, ids([2, 2]), ids([2, 1]), reduction="none")
    check(losses, [np.inf, np.log(3)])
    losses.sum().backward()
    check(x.grad[:, 0], np.zeros([2, 3]))
    check(x.grad[:, 1], [[0, 1 / 3, -1 / 3]] * 2, atol=1e-12)


def test_ctc_sums_over_every_path():
    x = normal(4, 1, 3)
    shares = np.exp(x[:, 0]) / np.exp(x[:, 0]).sum(1, keepdims=True)
    for labels in ([], [1], [1, 1], [1, 2, 1]):
        total = sum(
            shares[range(4), path].prod()
            for path in itertools.product(range(3), repeat=4)
            if [c for c, _ in itertools.groupby(path) if c] == labels
        )
        padded = ids([[*labels, 0]])
        check(F.ctc_loss(leaf(x), padded, ids([4]), ids([len(labels)]), 0, "sum"), -np.log(total))


def test_ctc_norm_by_times_scales_only_the_gradient():
    plain, slowed = leaf(normal(5, 2, 3)), leaf(normal(5, 2, 3))
    rest = ids([[1], [2]]), ids([5, 2]), ids([1, 1])
    losses = F.ctc_loss(plain, *rest), F.ctc_loss(slowed, *rest, norm_by_times=True)
    check(losses[1], read(losses[0]))
    sum(losses).backward()
    check(slowed.grad, read(plain.grad) / [[5], [2]])


def test_a_triplet_loss_under_any_distance():
    a, b, c = (leaf(normal(rows, 4)[:3]) for rows in (3, 4, 5))
    for swap in (False, True):
        expected = F.triplet_margin_loss(a, b, c, 2.0, 1.0, 0.0, swap)
        manhattan = lambda x, y: (x - y).abs().sum(-1)  # noqa: E731
        check(F.triplet_margin_with_distance_loss(a, b, c, manhattan, 2.0, swap), read(expected))
    check(F.triplet_margin_with_distance_loss(a, b, c), read(F.triplet_margin_loss(a, b, c)))
    check(F.triplet_margin_with_distance_loss(a[:0], b[:0], c[:0], empty=0.0), 0)
    with raises(ValueError, "distances must not be negative"):
        F.triplet_margin_with_distance_loss(a, b, c, lambda x, y: -(x - y).abs().sum(-1))
    with raises(ValueError, "must have one shape"):
        F.triplet_margin_with_distance_loss(a, b, c[:0])


def test_a_cluster_without_samples_gets_zero_gradients():
    x, head = leaf(normal(2, 3)), leaf(normal(3, 3))
    tail = [leaf(normal(3, 1)), leaf(normal(1, 2))]
    _, loss = F.adaptive_log_softmax_with_loss(x, ids([0, 1]), head, [tail], [2, 4])
    loss.backward()
    check_zero_gradient(*tail)


ONES = np.ones([2, 3])
HEADS = np.ones([1, 2, 2, 4])


@pytest.mark.parametrize(
    ("name", "arguments", "error", "message"),
    [
        ("cross_entropy", (ONES, np.array([0, 3])), IndexError, "index 3 is out of range"),
        ("cross_entropy", (ONES, np.array([0, -1])), IndexError, "index -1 is out of range"),
        ("cross_entropy", (ONES, np.ones(2)), TypeError, "label must be integers"),
        ("cross_entropy", (ONES, np.array([0])), ValueError, "label must have shape"),
        ("cross_entropy", (ONES, np.array([0, 1]), np.ones(2)), ValueError, "weight must have"),
        ("cross_entropy", (ONES, ONES, None, 1, "mean", True), ValueError, "ignore_index is 1"),
        ("nll_loss", (ONES, np.array([0, 1]), None, 0, "max"), ValueError, "reduction must be"),
        ("binary_cross_entropy", (2 * ONES, ONES), ValueError, r"must be in \[0, 1\]"),
        ("binary_cross_entropy", (ONES, ONES[:, :1]), ValueError, "label must have shape"),
        ("gaussian_nll_loss", (ONES, ONES, -ONES), ValueError, "must not be negative"),
        ("layer_norm", (ONES, [2]), ValueError, "does not end in normalized_shape"),
        ("group_norm", (ONES, 2), ValueError, "num_groups must divide the 3 channels"),
        ("batch_norm", (ONES, None, None), ValueError, "running_mean and running_var are needed"),
        ("scaled_dot_product_attention", (HEADS, HEADS, HEADS, ONES), ValueError, "attn_mask"),
        ("scaled_dot_product_attention", (HEADS, HEADS, HEADS[:, :1]), ValueError, "only in width"),
    ],
)
def test_errors(name, arguments, error, message):
    for dtype in ("float32", "float64"):
        tensors = [
            naught.to_tensor(x, dtype if x.dtype == float else None) if hasattr(x, "dtype") else x
            for x in arguments
        ]
        with raises(error, message):
            getattr(F, name)(*tensors)
