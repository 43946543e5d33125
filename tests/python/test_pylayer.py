"""PyLayer and its context."""

import gc
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose

import naught
from naught.autograd import PyLayer


def variable(values):
    return naught.to_tensor(values, "float64", stop_gradient=False)


def layer(forward, backward):
    methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    return type("Custom", (PyLayer,), methods)


class Tanh(PyLayer):
    @staticmethod
    def forward(ctx, x):
        y = x.tanh()
        ctx.save_for_backward(y)
        return y

    @staticmethod
    def backward(ctx, grad):
        (y,) = ctx.saved_tensor()
        return grad * (1 - y * y)


class Power(PyLayer):
    @staticmethod
    def forward(ctx, exponent, x):
        ctx.save_for_backward(None, x)
        ctx.exponent = exponent
        return x**exponent

    @staticmethod
    def backward(ctx, grad):
        _, x = ctx.saved_tensor()
        return grad * ctx.exponent * x ** (ctx.exponent - 1)


@pytest.mark.parametrize("shape", [(), (3,), (0, 2)])
def test_second_derivatives_flow_through_saved_outputs_and_inputs(shape):
    values = np.random.default_rng(0).normal(size=shape)
    tanh = np.tanh(values)
    for function, first, second in [
        (Tanh.apply, 1 - tanh**2, -2 * tanh * (1 - tanh**2)),
        (lambda x: Power.apply(3, x=x), 3 * values**2, 6 * values),
    ]:
        x = variable(values)
        (slope,) = naught.grad(function(x), x, create_graph=True)
        (curvature,) = naught.grad(slope, x)
        assert_allclose(slope.numpy(), first, strict=True)
        assert_allclose(curvature.numpy(), second, strict=True)


def test_history_is_recorded_only_outside_forward_and_when_wanted():
    probe = layer(lambda ctx, x: (x * 2, naught.is_grad_enabled()), None)
    y, was_recording = probe.apply(variable([1]))
    assert not was_recording
    assert not y.stop_gradient
    assert Tanh.apply(naught.ones([1])).stop_gradient
    with naught.no_grad():
        assert Tanh.apply(variable([1])).stop_gradient


@pytest.mark.parametrize(("materialize", "unused"), [(True, [0, 0]), (False, None)])
def test_outputs_that_nothing_flowed_into(materialize, unused):
    seen = []

    def forward(ctx, x):
        marked = x * 4
        ctx.set_materialize_grads(materialize)
        ctx.mark_non_differentiable(marked)
        return x * 2, "text", marked, x.argsort(), x * 3

    def backward(ctx, *grads):
        seen.extend(None if grad is None else grad.tolist() for grad in grads)
        return grads[-1] * 3

    x = variable([1, 2])
    _, text, marked, order, used = layer(forward, backward).apply(x)
    used.backward()
    assert (text, marked.stop_gradient, order.stop_gradient) == ("text", True, True)
    assert seen == [unused, unused, unused, [1, 1]]
    assert x.grad.tolist() == [3, 3]


@pytest.mark.parametrize("wrap", [lambda grads: grads, lambda grads: (grads,)])
def test_a_list_of_tensors_is_one_argument(wrap):
    weighted = layer(lambda ctx, xs: xs[0] + 2 * xs[1], lambda ctx, grad: wrap([grad, 2 * grad]))
    a, b = variable([1]), variable([1])
    weighted.apply([a, b]).backward()
    assert (a.grad.tolist(), b.grad.tolist()) == ([1], [2])


def test_none_is_a_zero_gradient():
    a, b = variable([1]), variable([1])
    layer(lambda ctx, a, b: a + b, lambda ctx, grad: (grad, None)).apply(a, b).backward()
    assert (a.grad.tolist(), b.grad.tolist()) == ([1], [0])


def test_an_input_changed_in_place_takes_the_new_history():
    def forward(ctx, x):
        ctx.save_for_backward(x.exp_())
        return x

    x = variable([0, 1])
    y = x * 2
    assert layer(forward, lambda ctx, grad: grad * ctx.saved_tensor()[0]).apply(y) is y
    y.backward()
    assert_allclose(x.grad.numpy(), 2 * np.exp([0, 2]))


@pytest.mark.parametrize("is_leaf", [True, False])
def test_an_input_returned_unchanged_keeps_its_history(is_leaf):
    def forward(ctx, x):
        ctx.mark_not_inplace(x)
        return x

    x = variable([0])
    y = x if is_leaf else x.exp()
    (3 * layer(forward, lambda ctx, grad: -grad).apply(y) + y).backward()
    assert x.grad.tolist() == [-2]


def test_a_saved_tensor_changed_in_place_is_an_error():
    x = variable([1]) * 1
    y = Power.apply(2, x)
    x.scale_(2)
    with pytest.raises(RuntimeError, match="place"):
        y.backward()


def test_a_retained_graph_runs_backward_twice():
    x = variable([3])
    y = Power.apply(2, x)
    y.backward(retain_graph=True)
    y.backward()
    assert x.grad.tolist() == [12]


@pytest.mark.parametrize("run_backward", [False, True])
def test_the_context_dies_with_the_output(run_backward):
    contexts = []

    def forward(ctx, x):
        contexts.append(weakref.ref(ctx))
        ctx.output = Tanh.forward(ctx, x)
        return ctx.output

    custom = layer(forward, Tanh.backward)
    gc.disable()
    try:
        y = custom.apply(variable([1]))
        if run_backward:
            y.backward(retain_graph=True)
        assert contexts[0]() is not None
        del y
        assert contexts[0]() is None
    finally:
        gc.enable()


@pytest.mark.parametrize(
    ("backward", "error", "message"),
    [
        (lambda ctx, grad: (grad, grad), ValueError, "Custom.backward: returned 2 gradients for 1"),
        (lambda ctx, grad: 1.0, TypeError, "Custom.backward: a gradient is a float"),
        (lambda ctx, grad: naught.ones([5], "float64"), ValueError, r"\[5\]"),
        (lambda ctx, grad: {}["lost"], KeyError, "lost"),
        (PyLayer.backward, NotImplementedError, "backward"),
    ],
)
def test_a_bad_backward_raises(backward, error, message):
    with pytest.raises(error, match=message):
        layer(lambda ctx, x: x * 2, backward).apply(variable([1, 2])).backward()
    assert naught.is_grad_enabled()
