"""Python's control flow is guarded; `cond` and `while_loop` are part of the graph."""

import inspect
import math
import os

import numpy as np
import pytest

import naught
from naught import jit, static
from naught.static import InputSpec

from .support import Classifier, assert_same, batches, check_traced, falls_back, sample, static_mode

ON_SIZES = {
    "if": lambda x: x + 1 if x.shape[0] > 2 else x * 2,
    "truth": lambda x: x.mean(0) if x.shape[0] else x.sum(0),
    "equality": lambda x: x + 1 if x.shape == [5, 3] else x * 2,
    "len": lambda x: x * len(x),
    "int": lambda x: x * int(x.shape[0]),
    "math": lambda x: x * math.sqrt(x.shape[0]),
    "max": lambda x: x.sum(0) / max(x.shape[0], 1),
    "range": lambda x: sum((x[i] * i for i in range(x.shape[0])), x.sum(0)),
    "iteration": lambda x: sum((row.exp() for row in x), x.sum(0)),
    "list index": lambda x: x * [2, 3, 5, 7, 11, 13][x.shape[0]],
    "dict key": lambda x: x * {1: 2, 5: 3}.get(x.shape[0], 7),
    "text": lambda x: x * len(f"{x.shape[0] * 4}"),
    "numpy": lambda x: x * float(np.prod(x.shape)),
    "squeeze": lambda x: x.squeeze().sum(0),
    "unbind": lambda x: sum(x.unbind(), x.sum(0)),
    "selection": lambda x: x + 1 if x[x > 0.5].shape[0] > 1 else x * 2,
}
ON_VALUES = {
    "if": lambda x: x + 1 if x.sum() > 0 else x * 2,
    "any": lambda x: x + 1 if (x > 0.4).any() else x * 2,
    "item": lambda x: x * x.sum().item(),
    "float": lambda x: x * float(x.sum()),
    "int": lambda x: x[: int((x > 0).sum()) % 3],
    "tolist": lambda x: x * sum(x.flatten().tolist()),
    "numpy": lambda x: x * naught.to_tensor(np.tanh(x.numpy())),
    "array": lambda x: x * float(np.asarray(x.detach()).sum()),
    "as a number": lambda x: x + naught.full([3], x.sum().detach()),
    "as a size": lambda x: x.sum() + naught.ones([(x > 0).sum(), 2]),
    "as a bound": lambda x: x[: (x > 0).sum() % 3],
}


@pytest.mark.parametrize("sizes", [(0, 1, 5, 2), (5, 2, 1, 0)], ids=str)
@pytest.mark.parametrize("name", ON_SIZES)
def test_a_size_is_never_frozen(name, sizes):
    check_traced(ON_SIZES[name], batches(*sizes) * 2)


@falls_back
@pytest.mark.parametrize("name", ON_VALUES)
def test_a_value_is_never_frozen(name):
    x = sample(4, 3)
    calls = [(x,), (-x,), (x * 0.1,), (x[:0],), (x.abs(),)]
    check_traced(ON_VALUES[name], calls * 2)


def test_each_side_of_a_branch_is_traced_once():
    check_traced(ON_SIZES["if"], batches(*range(6), *range(9, -1, -1)), traces=2)
    calls = [(sign * x.abs(),) for (x,) in batches(1, 2, 3, 4) for sign in (1, -1)]
    check_traced(ON_VALUES["if"], calls, traces=2)


def test_a_python_loop_on_a_value():
    def halve(x):
        while x.abs().sum() > 1:
            x = x / 2
        return x

    check_traced(halve, batches(1, 0, 9, 4, 1, 9))


@pytest.mark.parametrize(
    "condition", [lambda x: x.shape[0] % 2, lambda x: x.sum() > 0], ids=["size", "value"]
)
def test_what_precedes_a_failed_guard_happens_once(condition):
    def run(wrap):
        model, calls = Classifier(), naught.zeros([])
        optimizer = naught.optimizer.SGD(0.1, model.parameters())

        @wrap
        def step(x):
            calls.add_(naught.ones([]))
            x.scale_(2.0)
            noise = naught.rand([3])
            model(x + noise).square().mean(empty=0.0).backward()
            optimizer.step()
            if condition(x):
                optimizer.clear_grad()
                return noise + naught.rand([3])
            return noise * calls

        inputs = [x * sign for (x,) in batches(2, 3, 0, 1, 4) for sign in (1, -1)]
        results = [step(x) for x in inputs]
        gradients = [each.grad for each in model.parameters()]
        return results, inputs, calls, model.state_dict(), gradients, naught.rand([2])

    assert_same(run(jit.to_static), run(lambda step: step))


def branches_on_a_size(x):
    if x.shape[0] > 2:
        return x + 1
    return x


def branches_on_a_value(x):
    if x.sum() > 0:
        return x + 1
    return x


def loops_over_a_size(x):
    for _ in range(x.shape[0]):
        x = x + 1
    return x


def takes_a_length(x):
    return x * len(x)


def reads_an_item(x):
    return x * math.sqrt(x.square().sum().item())


def reads_an_array(x):
    return x * naught.to_tensor(x.numpy())


UNEXPORTABLE = [
    branches_on_a_size,
    branches_on_a_value,
    loops_over_a_size,
    takes_a_length,
    reads_an_item,
    reads_an_array,
]
REFUSAL = (RuntimeError, ValueError, TypeError)


@pytest.mark.parametrize("called", [False, True])
@pytest.mark.parametrize("function", UNEXPORTABLE)
def test_export_refuses_a_guard_and_names_its_line(function, called, tmp_path):
    traced = jit.to_static(function)
    if called:
        traced(sample(4, 3))
    with pytest.raises(REFUSAL) as caught:
        jit.save(traced, str(tmp_path / "model"), [InputSpec([None, 3])])
    lines, first = inspect.getsourcelines(function)
    for part in (os.path.basename(__file__), str(first + 1), lines[1].strip()):
        assert part in str(caught.value)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("function", [branches_on_a_size, loops_over_a_size, takes_a_length])
def test_a_fixed_size_may_be_used_freely(function, tmp_path):
    jit.save(jit.to_static(function), str(tmp_path / "model"), [InputSpec([4, None])])
    assert_same(jit.load(str(tmp_path / "model"))(sample(4, 2)), function(sample(4, 2)))


@pytest.mark.parametrize("function", [branches_on_a_value, reads_an_item, reads_an_array])
def test_a_program_has_no_values_to_read(function):
    with static_mode(), pytest.raises(REFUSAL):
        function(static.data("x", [-1, 3]))


def test_arithmetic_on_an_item_is_exported(tmp_path):
    jit.save(ON_VALUES["item"], str(tmp_path / "model"), [InputSpec([None, 3])])
    for (x,) in batches(0, 4):
        assert_same(jit.load(str(tmp_path / "model"))(x), ON_VALUES["item"](x))


def rows_of(x):
    """In a program, `x.shape` has -1 for a dynamic axis, as in Paddle."""
    return x.shape[0] if naught.in_dynamic_mode() else naught.shape(x)[0]


def by_value(x):
    return static.nn.cond(x.sum() > 0, lambda: x.exp(), lambda: x * 2)


def by_size(x):
    return static.nn.cond(rows_of(x) > 2, lambda: x[2:] * 2, lambda: x.tanh())


def guarding_an_error(x):
    return static.nn.cond(naught.numel(x) > 0, lambda: x.max(0), lambda: x.sum(0))


def with_several_results(x):
    a, b = static.nn.cond(x.sum() > 0, lambda: (x, x * x), lambda: (x.tanh(), x))
    return a - 2 * b


def nested(x):
    return static.nn.cond(rows_of(x) > 1, lambda: by_value(x + 0.1), lambda: -x)


def halving(x):
    [x] = static.nn.while_loop(lambda x: x.abs().sum() > 1, lambda x: [x / 2], [x])
    return x


def over_rows(x):
    def body(i, total):
        return [i + 1, total.tanh() + x[i]]

    start = [naught.zeros([], "int64"), x.sum(0)]
    return static.nn.while_loop(lambda i, total: i < rows_of(x), body, start)[1]


def shrinking(x):
    def body(rest, total):
        return [rest[1:] * 0.5, total + by_value(rest[0])]

    return static.nn.while_loop(lambda rest, _: rows_of(rest) > 0, body, [x, x.sum(0)])[1]


STRUCTURED = [by_value, by_size, guarding_an_error, with_several_results, nested]
STRUCTURED += [halving, over_rows, shrinking]


def varied_inputs():
    return [(x * sign,) for (x,) in batches(0, 4, 1, 7) for sign in (1, -1)]


def test_cond_and_while_loop_work_eagerly():
    x = naught.to_tensor([[3.0, 1.0]])
    assert by_value(-x).tolist() == [[-6, -2]]
    assert halving(x).tolist() == [[0.75, 0.25]]
    assert static.nn.cond(x.sum() < 0, lambda: x) is None


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("function", STRUCTURED)
def test_cond_and_while_loop_take_one_trace(function, step):
    check_traced(function, varied_inputs()[::step], traces=1)


@pytest.mark.parametrize("function", STRUCTURED)
def test_cond_and_while_loop_are_exported(function, tmp_path):
    jit.save(jit.to_static(function), str(tmp_path / "model"), [InputSpec([None, 3])])
    loaded = jit.load(str(tmp_path / "model"))
    for (x,) in varied_inputs():
        assert_same(loaded(x), function(x))


@pytest.mark.parametrize("function", STRUCTURED)
def test_cond_and_while_loop_in_a_program(function):
    with static_mode() as (program, _):
        data = static.data("x", [-1, 3])
        data.stop_gradient = False
        result = function(data)
        fetched = [result, *static.gradients(result, data)]
    for (x,) in varied_inputs():
        x.stop_gradient = False
        expected = [function(x), *naught.grad(function(x), x)]
        actual = static.Executor().run(program, {"x": x.numpy()}, fetched)
        assert_same([naught.to_tensor(a) for a in actual], [e.detach() for e in expected])


def test_only_the_chosen_branch_has_effects():
    def run(wrap):
        taken, skipped = naught.zeros([1]), naught.zeros([1])
        naught.seed(1)

        @wrap
        def function(x):
            return static.nn.cond(
                x.sum() > 0,
                lambda: taken.add_(naught.rand([1])) * 1,
                lambda: skipped.add_(naught.ones([1])) * 1,
            )

        return [function(x) for (x,) in varied_inputs()], taken, skipped, naught.rand([2])

    assert_same(run(jit.to_static), run(lambda function: function))


def test_branches_must_give_alike_results():
    with static_mode():
        x = static.data("x", [-1, 3])
        for other in (lambda: (x, x), lambda: x.cast("int32")):
            with pytest.raises(REFUSAL, match="cond"):
                static.nn.cond(x.sum() > 0, lambda: x, other)
        with pytest.raises(REFUSAL, match="while_loop"):
            static.nn.while_loop(lambda x: x.sum() > 0, lambda x: [x, x], [x])


def gated(model):
    """Uses the layers only inside a branch or a loop."""

    def function(x):
        hidden = static.nn.cond(x.sum() > 0, lambda: model.hidden(x), lambda: model.hidden(-x) * 2)
        steps = [naught.zeros([], "int64"), hidden]
        _, hidden = static.nn.while_loop(
            lambda i, _: i < rows_of(x) % 3,
            lambda i, hidden: [i + 1, (hidden + model.out(hidden).sum()).tanh()],
            steps,
        )
        return hidden.square().sum()

    return function


def descend(wrap):
    model = Classifier()
    loss, optimizer = wrap(gated(model)), naught.optimizer.SGD(0.01, model.parameters())
    for (x,) in varied_inputs():
        loss(x).backward()
        optimizer.step()
        optimizer.clear_grad()
    return model.state_dict()


def test_weights_inside_control_flow_are_trained():
    assert_same(descend(jit.to_static), descend(lambda function: function))


def test_weights_inside_control_flow_are_trained_in_a_program():
    model = Classifier()
    with static_mode() as (program, _):
        naught.optimizer.SGD(0.01).minimize(gated(model)(static.data("x", [-1, 3])))
    for (x,) in varied_inputs():
        static.Executor().run(program, {"x": x.numpy()})
    assert_same(model.state_dict(), descend(lambda function: function))
