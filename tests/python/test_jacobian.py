"""jacobian and hessian, against derivatives worked out on paper."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import naught
from naught.autograd import Hessian, hessian, jacobian


def draw(*shape):
    values = np.random.default_rng(shape).normal(size=shape)
    return values, naught.to_tensor(values, stop_gradient=False)


def assert_is(found, expected):
    assert found.shape == list(np.shape(expected))
    assert_allclose(found.numpy(), expected, atol=1e-12)


@pytest.mark.parametrize("batch", [(), (0,), (4,)])
@pytest.mark.parametrize("outputs", [0, 1, 3])
@pytest.mark.parametrize("inputs", [0, 1, 2])
def test_jacobian_of_a_dense_layer(batch, outputs, inputs):
    (a, x), (w, weight) = draw(*batch, inputs), draw(inputs, outputs)
    found = jacobian((x @ weight).sin(), x, batch_axis=0 if batch else None)
    assert_is(found, np.cos(a @ w)[..., None] * w.T)


@pytest.mark.parametrize(
    "index", [1, -1, np.s_[1:], np.s_[::-2], np.s_[2:2], np.s_[:, -1], np.s_[1, 2:0:-1], [2, 0]]
)
@pytest.mark.parametrize("batch", [(), (3,)])
def test_indexing_follows_numpy(batch, index):
    (a, x), (w, weight) = draw(*batch, 3), draw(3, 4)
    found = jacobian((x @ weight).sin(), x, batch_axis=0 if batch else None)
    assert_is(found[index], (np.cos(a @ w)[..., None] * w.T)[index])


def test_only_the_rows_that_are_read_are_computed_and_only_once():
    _, x = draw(5)
    y, passes = x * 2, []
    y.register_hook(passes.append)
    found = jacobian(y.exp(), x)
    for index, total in (3, 1), (np.s_[2:4], 2), (..., 5):
        found[index]
        assert len(passes) == total
    with pytest.raises(IndexError):
        found[5]


def test_sequences_scalars_and_unused_inputs():
    (a, x), (b, y) = draw(3), draw()
    (sum_by_x, sum_by_y), (product_by_x, product_by_y) = jacobian([x.sum(), x * y], [x, y])
    assert_is(sum_by_x, np.ones(3))
    assert_is(sum_by_y, 0.0)
    assert_is(product_by_x, b * np.eye(3))
    assert_is(product_by_y, a)


def test_a_jacobian_acts_as_a_differentiable_tensor():
    a, x = draw(2)
    found = jacobian(x**3, x)
    with naught.no_grad():
        assert_is(1 - found @ found, 1 - np.diag(9 * a**4))
    assert_allclose(np.asarray(found.detach()), np.diag(3 * a**2))
    found.sum().backward()
    assert_is(x.grad, 6 * a)


@pytest.mark.parametrize("batch", [(), (0,), (2,)])
@pytest.mark.parametrize("size", [0, 3])
def test_hessian_of_a_quadratic_form(batch, size):
    (_, x), (m, matrix) = draw(*batch, size), draw(size, size)
    found = hessian((x @ matrix * x).sum(-1, keepdim=True), x, batch_axis=0 if batch else None)
    assert isinstance(found, Hessian)
    assert_is(found, np.broadcast_to(m + m.T, (*batch, size, size)))


def test_hessian_blocks_include_zero_ones():
    (a, x), (b, y) = draw(2), draw(3)
    (xx, xy), (yx, yy) = hessian((x * x).sum() * y.sum(), [x, y])
    assert_is(xx, 2 * b.sum() * np.eye(2))
    assert_is(xy, np.outer(2 * a, np.ones(3)))
    assert_is(yx, np.outer(np.ones(3), 2 * a))
    assert_is(yy, np.zeros((3, 3)))
    assert_is(hessian(x.sum(), x), np.zeros((2, 2)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: jacobian(x, x), "0 or 1 axes"),
        (lambda x: jacobian(x.sum(), x, 0), "1 or 2 axes"),
        (lambda x: jacobian(x[:1], x, 0), "batch sizes"),
        (lambda x: jacobian(x, x, 1), "batch_axis"),
        (lambda x: hessian(x, x, 0), "one number for each sample"),
    ],
)
def test_bad_shapes_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call(draw(2, 3)[1])
