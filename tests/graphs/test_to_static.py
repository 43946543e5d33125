"""One trace serves every size, and a traced function behaves as it does eagerly."""

import itertools
import math
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import naught
import naught.nn.functional as F
from naught import jit
from naught.static import InputSpec

from .support import (
    Classifier,
    assert_same,
    batches,
    check_traced,
    falls_back,
    sample,
    with_gradients,
)

ORDERS = list(itertools.permutations((0, 1, 3)))

# Sizes


def test_a_sum_of_one_row_then_none_then_five():
    traced = jit.to_static(lambda x: (x + 1).sum(0), input_spec=[InputSpec([None, 3])])
    for rows in (1, 0, 5):
        assert traced(naught.zeros([rows, 3])).tolist() == [rows] * 3
    assert traced.get_traced_count() == 1


@pytest.mark.parametrize("spec", [None, [InputSpec([None, 3])], [InputSpec([-1, -1])]], ids=str)
@pytest.mark.parametrize("sizes", ORDERS, ids=str)
def test_any_order_of_sizes(sizes, spec):
    def function(x):
        return F.softmax(x - x.mean(0), -1) * x.sum()

    check_traced(function, batches(*sizes, 70), traces=1, input_spec=spec)


def test_sizes_that_were_equal_or_1_need_not_stay_so():
    shapes = [((3, 3), (3, 3)), ((3, 1), (1, 4)), ((1, 1), (0, 2)), ((2, 5), (2, 1))]
    for order in (shapes, shapes[::-1]):
        calls = [(sample(*a), sample(*b, seed=1)) for a, b in order]
        check_traced(lambda x, y: (x * y).tanh().sum(0), calls, traces=1)


def test_200_batch_sizes_cause_one_trace():
    model = Classifier()
    check_traced(lambda x: F.log_softmax(model(x)).mean(0), batches(*range(200)), traces=1)


SIZE_ARITHMETIC = {
    "scalar": lambda x: x * x.shape[0] + x.shape[1],
    "reflected": lambda x: (2 - x.shape[0]) * x - 6 / (1 + x.shape[0]),
    "division": lambda x: x.sum(0) / (x.shape[0] + 1),
    "power": lambda x: x * (x.shape[0] + 1) ** -0.5,
    "floor and remainder": lambda x: x * (-x.shape[0] // 2) + (x.shape[0] - 4) % 3,
    "reshape": lambda x: x.reshape([x.shape[0] * x.shape[1], 1]),
    "reshape with -1": lambda x: x.unsqueeze(1).reshape([x.shape[0], -1]),
    "product": lambda x: x.reshape([math.prod(x.shape)]),
    "size": lambda x: x * x.size,
    "whole shape": lambda x: x + naught.ones(x.shape),
    "sliced shape": lambda x: x.sum(1, keepdim=True) + naught.ones([*x.shape[:-1], 2]),
    "arange": lambda x: x * naught.arange(x.shape[0]).cast("float32")[:, None],
    "slice": lambda x: x[: x.shape[0] // 2] - x[x.shape[0] - x.shape[0] // 2 :],
    "full": lambda x: x + naught.full([x.shape[0], 1], x.shape[0], "float32"),
    "expand": lambda x: x.sum(0).expand([2 * x.shape[0] + 1, 3]),
    "eye": lambda x: x @ x.t() + naught.eye(x.shape[0]),
    "to_tensor": lambda x: x * naught.to_tensor(x.shape[0], "float32"),
    "shape as a tensor": lambda x: x * naught.shape(x)[0].cast("float32"),
    "of a selection": lambda x: (kept := x[x > 0.3]).sum() / (kept.shape[0] + 1),
    "of nonzero": lambda x: x.sum() + naught.ones([(x > 0.3).nonzero().shape[0], 2]),
}


@pytest.mark.parametrize("sizes", [(0, 1, 5, 2), (5, 2, 1, 0)], ids=str)
@pytest.mark.parametrize("name", SIZE_ARITHMETIC)
def test_arithmetic_on_sizes_stays_dynamic(name, sizes):
    check_traced(SIZE_ARITHMETIC[name], batches(*sizes), traces=1)


def test_a_size_can_be_returned():
    traced = jit.to_static(lambda x: (x.shape[0] * 2, x.shape))
    for rows in (2, 0, 5):
        doubled, shape = traced(sample(rows, 3))
        assert (type(doubled), doubled, shape) == (int, 2 * rows, [rows, 3])


@pytest.mark.parametrize("kept", ORDERS, ids=str)
def test_sizes_that_depend_on_data(kept):
    scores = [(naught.arange(4) < count).cast("float32") for count in kept]
    calls = [(sample(4, 4), each) for each in scores]
    check_traced(lambda boxes, scores: (boxes[scores > 0.5] * 2).exp().sum(1), calls, traces=1)


@pytest.mark.parametrize("rows", [(0, 2), (2, 0)], ids=str)
def test_a_result_is_computed_though_its_consumer_is_empty(rows):
    def function(a, x):
        scaled = a.exp() * 2
        return scaled, scaled * x

    traced = jit.to_static(function)
    for count in rows * 2:
        assert_same(
            traced(sample(1, 3), sample(count, 3)), function(sample(1, 3), sample(count, 3))
        )


def test_the_mean_of_nothing_gives_zero_gradients():
    model = Classifier()
    traced = jit.to_static(lambda x: model(x).square().mean())
    traced(sample(4, 3))
    loss = traced(sample(0, 3))
    loss.backward()
    assert math.isnan(loss.item())
    assert not any(parameter.grad.numpy().any() for parameter in model.parameters())


@pytest.mark.parametrize("sizes", [(0, 2, 0, 3), (2, 0, 3)], ids=str)
def test_an_error_at_one_size_leaves_the_others_working(sizes):
    traced = jit.to_static(lambda x: (x * 2).max(0))
    for (x,) in batches(*sizes):
        if x.size:
            assert_same(traced(x), (x * 2).max(0))
        else:
            with pytest.raises(ValueError, match=r"^max: "):
                traced(x)


def test_an_error_in_a_fused_chain_names_its_operator():
    traced = jit.to_static(lambda x, y: (x.exp() - y).tanh())
    traced(sample(2, 3), sample(2, 3))
    with pytest.raises(ValueError, match=r"^subtract: .*\[0, 3\].*\[2, 4\]"):
        traced(sample(0, 3), sample(2, 4))


@pytest.mark.parametrize("shape", [(2, 4), (2,), (0, 2)], ids=str)
def test_an_input_must_fit_its_spec(shape):
    traced = jit.to_static(lambda x: x + 1, input_spec=[InputSpec([None, 3], name="rows")])
    with pytest.raises(ValueError, match="3"):
        traced(sample(*shape))


# Arguments and results


def test_each_dtype_rank_and_plain_argument_has_its_trace():
    calls = [(sample(2, 3), 2), (sample(2, 3, dtype="float64"), 2), (sample(4), 2), (sample(4), 3)]
    traced = check_traced(lambda x, power: x**power, calls * 2)
    assert traced.get_traced_count() <= 4


def test_equal_numbers_of_other_types_are_other_arguments():
    traced = jit.to_static(lambda x, number: x * number)
    x = naught.to_tensor([True, False])
    for number in (1, 1.0, True) * 2:
        assert_same(traced(x, number), x * number)
    for zero in (0.0, -0.0):
        assert (1 / traced(naught.ones([]), zero)).item() == math.copysign(math.inf, zero)


def test_nested_arguments_and_results():
    Pair = namedtuple("Pair", ["low", "high"])

    def function(batch, *rest, scale=2.0, **named):
        total = batch["x"] * scale + sum(batch["more"]) + sum(rest) + named["bias"]
        return {"total": total, "pair": Pair(total - 1, [total + 1, None]), "label": "done"}

    traced = jit.to_static(function)
    for rows in (2, 0, 5):
        x, y = sample(rows, 3), sample(rows, 3, seed=1)
        arguments, named = ({"x": x, "more": [y, x + y]}, y * 3), {"bias": sample(3), "scale": 3.0}
        assert_same(traced(*arguments, **named), function(*arguments, **named))
    assert traced.get_traced_count() == 1


def test_keywords_in_any_order():
    traced = jit.to_static(lambda x, y: x - y)
    x, y = sample(3), sample(3, seed=1)
    for result in (traced(x, y), traced(y=y, x=x), traced(x=x, y=y), traced(x, y=y)):
        assert_same(result, x - y)


def test_one_tensor_passed_twice_and_then_two():
    def function(x, y):
        return x * 2 - y

    x, y = sample(3), sample(3, seed=1)
    for calls in ([(x, x), (x, y)], [(x, y), (x, x)]):
        traced = jit.to_static(function)
        for arguments in calls * 2:
            assert_same(traced(*arguments), function(*arguments))


def test_a_tensor_that_is_both_captured_and_passed():
    captured = sample(3)
    traced = jit.to_static(lambda x: x * 2 - captured)
    for x in (captured, sample(3, seed=1), captured):
        assert_same(traced(x), x * 2 - captured)


def test_an_array_argument_is_not_frozen():
    traced = jit.to_static(lambda x, shift: x + naught.to_tensor(shift))
    shift = np.zeros(3, "float32")
    for _ in range(3):
        shift += 1
        assert traced(naught.zeros([3]), shift).tolist() == shift.tolist()


def test_strided_inputs():
    traced = jit.to_static(lambda x: (x * 2).exp().sum(1))
    x = sample(6, 6)
    for view in (x, x.t(), x[::2, 1::3], x[:3, :2], x[3:, 4:], x[::-1]):
        assert_same(traced(view), (view * 2).exp().sum(1))
    assert traced.get_traced_count() == 1


def test_each_call_has_results_of_its_own():
    traced = jit.to_static(lambda x: (x + 1, x + 1, naught.zeros([2]), naught.to_tensor([5.0])))
    results = [result for _ in range(3) for result in traced(naught.zeros([2]))]
    for result in results:
        result.add_(naught.ones([]))
    assert [result.tolist() for result in results] == [[2, 2], [2, 2], [1, 1], [6]] * 3


def test_as_a_decorator():
    @jit.to_static
    def bare(x):
        """Doubles."""
        return x * 2

    @jit.to_static(input_spec=[InputSpec([None, 3])], full_graph=True)
    def nested(x):
        return bare(x) + 1

    assert (bare.__name__, bare.__doc__) == ("bare", "Doubles.")
    for (x,) in batches(2, 0, 5):
        assert_same(nested(x), x * 2 + 1)
        assert_same(bare(x), x * 2)
    assert nested.get_traced_count() == 1


def test_the_body_does_not_run_on_a_replay():
    runs = []
    traced = jit.to_static(lambda x: runs.append(1) or x + 1)
    for (x,) in batches(2, 0, 5):
        traced(x)
    assert len(runs) == 1


def test_tracing_can_be_switched_off():
    traced = jit.to_static(lambda x: x + 1)
    jit.enable_to_static(False)
    try:
        assert_same(traced(sample(3)), sample(3) + 1)
    finally:
        jit.enable_to_static(True)
    assert (traced.get_traced_count(), traced.replay_count) == (0, 0)


def test_a_function_that_is_not_to_static_still_counts():
    helper = jit.not_to_static(lambda x: x * x.shape[0])
    check_traced(lambda x: helper(x + 1).tanh(), batches(2, 0, 5))


def test_an_exception_ends_the_trace():
    @jit.to_static
    def broken(x):
        raise KeyError(str((x + 1).dtype))

    with pytest.raises(KeyError):
        broken(sample(2))
    assert naught.in_dynamic_mode()
    assert type(sample(2).shape[0]) is int
    check_traced(lambda x: x + 1, batches(2, 0), traces=1)


def test_falling_back_to_eager_mode_is_announced_with_its_line():
    traced = jit.to_static(lambda x: x * naught.to_tensor(x.numpy()))
    with pytest.warns(UserWarning, match=r"runs eagerly.*x\.numpy\(\)"):
        for _ in range(3):
            traced(sample(2))


def test_the_listing_names_the_operators():
    traced = check_traced(lambda x: F.softmax(x.tanh() @ x.t()), batches(2))
    assert all(name in str(traced.main_program) for name in ("tanh", "matmul", "softmax"))


def test_calls_from_many_threads():
    model = Classifier()
    traced = jit.to_static(lambda x: model(x).tanh() * x.shape[0])
    inputs = [x for (x,) in batches(*range(40))] * 3
    with ThreadPoolExecutor(4) as pool:
        for x, result in zip(inputs, pool.map(traced, inputs), strict=True):
            assert_same(result, model(x).tanh() * x.shape[0])


# Gradients


def test_gradient_mode_and_stop_gradient_follow_each_call():
    traced = jit.to_static(lambda x, y: (x * y, y.exp()))
    flags = list(itertools.product((False, True), repeat=3))
    for enabled, *tracked in flags + flags[::-1]:
        x, y = (sample(3, tracked=each) for each in tracked)
        with naught.set_grad_enabled(enabled):
            assert_same(traced(x, y), (x * y, y.exp()))


def test_several_calls_before_one_backward():
    def twice(function):
        return lambda x, y: function(function(x)).sum() + function(y).sum()

    def body(x):
        return (x * x).tanh() + x.shape[0]

    traced, arguments = jit.to_static(body), (sample(2, 3), sample(5, 3))
    for _ in range(2):
        assert_same(
            with_gradients(twice(traced), *arguments), with_gradients(twice(body), *arguments)
        )


def test_retained_graphs_and_unused_inputs():
    traced = jit.to_static(lambda x, y: ((x * x).exp(), y * 2))
    for _ in range(2):
        x, y = sample(3, tracked=True), sample(3, tracked=True)
        first, _ = traced(x, y)
        first.backward(retain_graph=True)
        first.backward()
        assert_same(x.grad.detach(), (4 * x * (x * x).exp()).detach())
        assert y.grad is None


def test_a_saved_input_that_was_overwritten_is_an_error():
    traced = jit.to_static(lambda x: (x * x).sum())
    for _ in range(2):
        x = sample(3, tracked=True) * 1
        result = traced(x)
        x.scale_(2.0)
        with pytest.raises(RuntimeError):
            result.backward()


@falls_back
def test_a_custom_gradient():
    class Reversed(naught.autograd.PyLayer):
        @staticmethod
        def forward(ctx, x):
            return x * 1

        @staticmethod
        def backward(ctx, gradient):
            return -gradient

    check_traced(lambda x: Reversed.apply(x.tanh()) * 2, batches(2, 0, 5))


@falls_back
def test_a_hook_on_a_gradient():
    def function(x):
        hidden = x.tanh()
        hidden.register_hook(lambda gradient: gradient * 3)
        return hidden * 2

    check_traced(function, batches(2, 0, 5))


# State


def test_in_place_updates_of_arguments_and_captured_tensors():
    def run(wrap):
        total, results = naught.zeros([3]), []

        @wrap
        def function(x):
            before = total * 1
            x[:1] = 7
            total.add_(x.scale_(2.0).sum(0))
            return before, total + 0

        for (x,) in batches(2, 0, 5, 1):
            results += [function(x), x]
            total[0] = -1
        return results, total

    assert_same(run(jit.to_static), run(lambda function: function))


def test_a_write_shows_through_an_argument_that_shares_memory():
    def function(x, y):
        x.add_(naught.ones([]))
        return y * 2

    traced = jit.to_static(function)
    assert traced(naught.zeros([2]), naught.zeros([2])).tolist() == [0, 0]
    x = naught.zeros([4])
    assert traced(x[:3], x[2:]).tolist() == [2, 0]


def test_a_returned_view_shares_memory_with_the_input():
    traced = jit.to_static(lambda x: x[:1])
    for _ in range(2):
        x = naught.zeros([2])
        traced(x).add_(naught.ones([]))
        assert x.tolist() == [1, 0]


def test_random_numbers_are_those_of_eager_mode():
    def function(x):
        naught.rand([5])  # Unused, but it moves the generator.
        return x + naught.randn(x.shape) * naught.rand([1])

    def run(function):
        naught.seed(3)
        return [function(x) for (x,) in batches(2, 2, 0, 5)], naught.rand([2])

    assert_same(run(jit.to_static(function)), run(function))


def test_running_statistics_and_dropout():
    def run(wrap):
        mean, variance = naught.zeros([3]), naught.ones([3])
        naught.seed(1)

        @wrap
        def function(x):
            before = mean * 1
            return F.dropout(F.batch_norm(x, mean, variance, training=True)) + before - mean

        return [with_gradients(function, *x) for x in batches(4, 0, 2, 7)], mean, variance

    assert_same(run(jit.to_static), run(lambda function: function))


def test_out_and_assign_write_captured_tensors():
    def run(wrap):
        first, second = naught.zeros([3]), naught.zeros([3])

        @wrap
        def function(x):
            before = first + second
            naught.add(x.sum(0), before, out=first)
            naught.assign(first * 2, second)
            return before + first

        return [function(x) for (x,) in batches(4, 0, 2)], first, second

    assert_same(run(jit.to_static), run(lambda function: function))


def test_a_captured_variable_that_is_rebound():
    shift, gain = sample(3), 2.0
    traced = jit.to_static(lambda x: x * gain + shift)
    for step in range(3):
        assert_same(traced(sample(3)), sample(3) * gain + shift)
        shift, gain = (shift + 1, gain) if step else (shift, gain + 1)
    assert_same(traced(sample(3)), sample(3) * gain + shift)


def test_a_seed_inside_the_function():
    traced = jit.to_static(lambda x: (naught.seed(5), x + naught.rand([3]))[1])
    assert len({tuple(traced(naught.zeros([3])).tolist()) for _ in range(2)}) == 1


def test_an_error_in_a_replay_keeps_the_writes_before_it():
    calls = naught.zeros([])

    @jit.to_static
    def function(x):
        calls.add_(naught.ones([]))
        largest = x.max()
        calls.add_(naught.ones([]))
        return largest

    function(sample(2))
    with pytest.raises(ValueError, match=r"^max: "):
        function(sample(0))
    assert calls.item() == 3


def test_the_default_dtype_is_not_frozen():
    traced = jit.to_static(lambda x: naught.ones(x.shape))
    traced(sample(2))
    naught.set_default_dtype("float64")
    try:
        assert traced(sample(2)).dtype == naught.float64
    finally:
        naught.set_default_dtype("float32")
