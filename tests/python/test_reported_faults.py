"""Calls on empty tensors that users of other libraries reported as crashes or wrong results."""

import numpy as np
import pytest
from support import FLOATS, check, check_zero_gradient, leaf, raises

import naught
import naught.nn.functional as F

pytestmark = pytest.mark.parametrize("dtype", FLOATS)


def test_broadcasting_one_row_to_none(dtype):
    row = leaf([[1, 2, 3]], dtype)
    out = row * leaf(np.zeros([0, 3]), dtype)
    check(out, np.zeros([0, 3]), dtype)
    out.sum().backward()
    check_zero_gradient(row)


def test_a_product_with_inner_size_zero_keeps_the_addend(dtype):
    x, y = leaf(np.zeros([2, 0]), dtype), leaf(np.zeros([0, 3]), dtype)
    bias = leaf([4, 5, 6], dtype)
    check(naught.addmm(naught.full([2, 3], 4.0, dtype), x, y, beta=0.5), np.full([2, 3], 2), dtype)
    out = F.linear(x, y, bias)
    check(out, [[4, 5, 6], [4, 5, 6]], dtype)
    out.sum().backward()
    check_zero_gradient(x, y)
    check(bias.grad, [2, 2, 2], dtype)


def test_logsumexp_and_softmax_along_an_empty_axis(dtype):
    x = leaf(np.zeros([2, 0]), dtype)
    total, weights = naught.logsumexp(x, axis=1), F.softmax(x)
    check(total, [-np.inf, -np.inf], dtype)
    check(weights, np.zeros([2, 0]), dtype)
    (total.sum() + weights.sum()).backward()
    check_zero_gradient(x)


def test_attention_over_no_keys(dtype):
    query = leaf(np.ones([2, 4]), dtype)
    keys, values = leaf(np.zeros([0, 4]), dtype), leaf(np.zeros([0, 3]), dtype)
    out = F.softmax(query @ keys.t()) @ values
    check(out, np.zeros([2, 3]), dtype)
    out.sum().backward()
    check_zero_gradient(query, keys, values)


@pytest.mark.parametrize("length", [0, 3])
def test_fused_attention_over_no_keys_or_masked_ones(dtype, length):
    query = leaf(np.ones([1, 2, 1, 4]), dtype)
    keys, values = (leaf(np.ones([1, length, 1, 4]), dtype) for _ in range(2))
    mask = naught.zeros([1, 1, 2, length], "bool")
    out = F.scaled_dot_product_attention(query, keys, values, mask)
    check(out, np.zeros([1, 2, 1, 4]), dtype)
    out.sum().backward()
    check_zero_gradient(query, keys, values)


def test_cross_entropy_of_ignored_labels_has_zero_gradients(dtype):
    logits = leaf(np.ones([2, 5]), dtype)
    F.cross_entropy(logits, naught.to_tensor([-100, -100])).backward()
    check_zero_gradient(logits)


def test_an_empty_batch_through_a_convolution_and_a_batch_norm(dtype):
    conv, norm = naught.nn.Conv1D(2, 4, 3).to(dtype=dtype), naught.nn.BatchNorm1D(4).to(dtype=dtype)
    norm(naught.rand([5, 4, 6], dtype))
    before = {name: each.numpy() for name, each in norm.state_dict().items()}
    out = norm(conv(leaf(np.zeros([0, 2, 8]), dtype)))
    check(out, np.zeros([0, 4, 6]), dtype)
    out.sum().backward()
    check_zero_gradient(conv.weight, conv.bias, norm.weight, norm.bias)
    for name, each in norm.state_dict().items():
        np.testing.assert_array_equal(each.numpy(), before[name])


def test_the_nan_mean_of_no_selected_samples_has_zero_gradients(dtype):
    logits = leaf(np.ones([2, 5]), dtype)
    loss = -F.log_softmax(logits)[naught.to_tensor([-100, -100]) != -100].mean()
    check(loss, np.nan, dtype)
    loss.backward()
    check_zero_gradient(logits)


def test_flattening_an_empty_batch_with_reshape(dtype):
    x = leaf(np.zeros([0, 8, 2, 2]), dtype)
    out = x.reshape([x.shape[0], -1])
    check(out, np.zeros([0, 32]), dtype)
    out.sum().backward()
    check_zero_gradient(x)
    with raises(ValueError, match=r"^reshape.*flatten"):
        naught.zeros([8, 0], dtype).reshape([0, -1])


def test_assigning_to_no_positions(dtype):
    x, value = leaf([1, 2], dtype), leaf([9], dtype)
    y = x * 1
    y[naught.to_tensor([], dtype="int64")] = value
    check(y, [1, 2], dtype)
    y.sum().backward()
    check(x.grad, [1, 1], dtype)
    check_zero_gradient(value)


def test_keeping_no_boxes(dtype):
    boxes = leaf(np.ones([3, 4]), dtype)
    kept = boxes[naught.to_tensor([0.1, 0.2, 0.3], dtype) > 0.5] * 2
    check(kept, np.zeros([0, 4]), dtype)
    check(kept.max(axis=0, initial=-1), [-1, -1, -1, -1], dtype)
    kept.sum().backward()
    check_zero_gradient(boxes)


def test_summing_batches_of_changing_size(dtype):
    for rows in [1, 0, 5]:
        check((naught.zeros([rows, 3], dtype) + 1).sum(0), [rows] * 3, dtype)
