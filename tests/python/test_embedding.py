"""Embeddings, and the SelectedRows gradient that `sparse=True` gives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import naught
import naught.nn.functional as F


def table(dtype="float32"):
    return naught.to_tensor(np.arange(10).reshape(5, 2), dtype, stop_gradient=False)


def look_up(weight, ids, **options):
    return F.embedding(naught.to_tensor(ids, "int64"), weight, **options)


def dense(gradient):
    return gradient.to_dense().numpy() if gradient.is_selected_rows() else gradient.numpy()


def rows(*counts):
    return np.repeat(counts, 2).reshape(-1, 2)


def test_a_sparse_gradient_has_a_row_for_each_id():
    weight = table()
    (look_up(weight, [[3, 1], [3, 0]], sparse=True, padding_idx=0) * 2).backward()
    values, ids = weight.gradient()
    assert weight.grad.is_selected_rows()
    assert weight.grad.height() == 5
    assert ids.tolist() == [3, 1, 3, 0]
    assert_array_equal(values, rows(2, 2, 2, 0))


def test_sparse_plus_sparse_stays_sparse():
    weight = table()
    (look_up(weight, [1], sparse=True) + look_up(weight, [2], sparse=True)).backward()
    look_up(weight, [1], sparse=True).backward()
    assert sorted(weight.grad.rows()) == [1, 1, 2]
    assert_array_equal(dense(weight.grad), rows(0, 2, 1, 0, 0))


@pytest.mark.parametrize("order", [(True, False), (False, True)])
@pytest.mark.parametrize("at_once", [True, False])
def test_sparse_plus_dense_is_dense(order, at_once):
    weight = table()
    outputs = [look_up(weight, [1, 1, 4], sparse=sparse) for sparse in order]
    for output in [outputs[0] + outputs[1]] if at_once else outputs:
        output.backward()
    assert_array_equal(weight.grad.numpy(), rows(0, 4, 0, 0, 2))


def test_no_ids_give_a_gradient_of_no_rows():
    weight = table()
    look_up(weight, [], sparse=True).backward()
    assert weight.grad.value().shape == [0, 2]
    naught.optimizer.SGD(1.0, [weight]).step()
    assert_array_equal(weight.numpy(), table().numpy())


def test_clearing_leaves_a_sparse_gradient_sparse():
    weight = table()
    look_up(weight, [1], sparse=True).backward()
    weight.clear_grad()
    assert weight.grad.rows() == []
    look_up(weight, [2], sparse=True).backward()
    assert weight.grad.rows() == [2]
    weight.clear_grad(False)
    assert weight.grad is None


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "bfloat16"])
@pytest.mark.parametrize("decay", [None, 0.5])
def test_sgd_takes_the_same_step_with_either_gradient(dtype, decay):
    weights = [table(dtype), table(dtype)]
    for weight, sparse in zip(weights, (True, False), strict=True):
        look_up(weight, [4, 1, 4, 4], sparse=sparse).backward()
        naught.optimizer.SGD(0.5, [weight], decay).step()
    assert weights[0].tolist() == weights[1].tolist() != table(dtype).tolist()


def test_whatever_looks_at_the_gradient_on_its_way_gets_a_dense_one():
    weight, seen = table(), []
    [asked] = naught.grad(look_up(weight, [1], sparse=True), weight)
    look_up(weight * 1, [1], sparse=True).backward()
    weight.register_hook(seen.append)
    look_up(weight, [1], sparse=True).backward()
    assert_array_equal(asked.numpy(), rows(0, 1, 0, 0, 0))
    assert_array_equal(seen[0].numpy(), rows(0, 1, 0, 0, 0))
    assert_array_equal(weight.grad.numpy(), rows(0, 2, 0, 0, 0))


@pytest.mark.parametrize("sparse", [False, True])
def test_scale_grad_by_freq(sparse):
    weight = table()
    output = look_up(weight, [1, 3, 1], scale_grad_by_freq=True, sparse=sparse)
    output.backward(naught.to_tensor(rows(2, 5, 4), "float32"))
    assert_array_equal(dense(weight.grad), rows(0, 3, 0, 5, 0))


def test_max_norm_shortens_the_rows_that_are_used_in_the_weight_itself():
    weight = table()
    look_up(weight, [0, 3, 3], max_norm=2.0).backward()
    norms = np.linalg.norm(weight.numpy(), axis=1)
    assert_allclose(norms, [1, 13**0.5, 41**0.5, 2, 145**0.5], rtol=1e-6)
    assert_array_equal(weight.grad.numpy(), rows(1, 0, 0, 2, 0))


@pytest.mark.parametrize("bad", [-1, 5])
def test_an_id_out_of_range_is_named(bad):
    with pytest.raises(IndexError, match=f"index {bad} is out of range for size 5"):
        look_up(table(), [0, bad]).numpy()
