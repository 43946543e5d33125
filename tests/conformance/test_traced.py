"""Every row gives in a graph what it gives eagerly, whatever sizes the graph was recorded at."""

from dataclasses import dataclass
from functools import partial

import pytest

import naught
from naught import jit, static

from .harness import patterns
from .harness.arrays import listed, read_all
from .harness.cases import draw, generator, noting
from .harness.domains import SHAPE, SIZE
from .harness.verdicts import assert_layout, assert_near
from .table import for_each_dtype


def size_sequence(pattern):
    """One size 0, every size 1, every size 0, and ordinary sizes."""
    [usual] = patterns.small(pattern)
    first_empty = usual | dict.fromkeys(pattern.letters[:1], 0)
    last_empty = usual | dict.fromkeys(pattern.letters[-1:], 0)
    found = [first_empty, dict.fromkeys(usual, 1), last_empty, dict.fromkeys(usual, 0), usual]
    return [sizes for i, sizes in enumerate(found) if sizes not in found[:i]]


def series(row, dtype):
    """For each pattern and variant, the same call at each size."""
    for pattern in patterns.parse(row.pattern):
        yield from zip(*(draw(row, dtype, pattern, s) for s in size_sequence(pattern)), strict=True)


def inputs_of(case):
    """The operands; a shape or a size comes as a tensor that has it, so that it is dynamic."""
    inputs = case.arguments()
    for i, shape in enumerate(case.pattern.shapes(case.sizes)):
        if case.row.domain(i) in (SHAPE, SIZE):
            inputs[i] = naught.zeros(shape, "bool")
        elif case.differentiable and i in case.variables:
            inputs[i].stop_gradient = False
    return inputs


def sizes_of(x):
    """In a program, `x.shape` has -1 for a dynamic axis, as in Paddle."""
    if naught.in_dynamic_mode():
        return x.shape
    return [naught.shape(x)[axis] if size == -1 else size for axis, size in enumerate(x.shape)]


def function_of(case):
    def operand(position, x):
        domain = case.row.domain(position)
        return sizes_of(x) if domain is SHAPE else sizes_of(x)[0] if domain is SIZE else x

    return lambda *inputs: listed(case.run([operand(*each) for each in enumerate(inputs)]))


def is_tensor(x):
    return hasattr(x, "stop_gradient")


def seed_for(out):
    """Not linear in the output, or the gradient of a normalisation would cancel to noise."""
    return out / (out.abs() + 1) + 0.5


def gradients_of(outputs, inputs, differentiate):
    leaves = [x for x in inputs if is_tensor(x) and not x.stop_gradient]
    terms = [(out * seed_for(out.detach())).sum() for out in outputs if not out.stop_gradient]
    return differentiate(sum(terms), leaves) if terms and leaves else []


@dataclass
class Outcome:
    outputs: list
    gradients: list


def observe(function, case, differentiate=naught.grad):
    inputs = inputs_of(case)
    naught.seed(1)
    outputs = listed(function(*inputs))
    return Outcome(read_all(outputs), read_all(gradients_of(outputs, inputs, differentiate)))


def observe_eagerly(case, differentiate):
    """The outcome, or the type of the error."""
    try:
        return observe(function_of(case), case, differentiate)
    except (ValueError, IndexError, RuntimeError, ZeroDivisionError) as error:
        return type(error)


def check_same(case, expected, observe_graph):
    with noting(case):
        if not isinstance(expected, Outcome):
            with pytest.raises(expected):
                observe_graph(case)
            return
        actual = observe_graph(case)
        for ours, eager in zip(actual.outputs, expected.outputs, strict=True):
            assert_layout(ours, eager.shape, eager.dtype)
        if not case.row.uninitialised:
            assert_near(actual.outputs, expected.outputs, [case.dtype, case.result_dtype])
        with noting("the gradients"):
            assert_near(actual.gradients, expected.gradients, [case.dtype, case.result_dtype])


def plain_operands(case):
    return {i: x for i, x in enumerate(inputs_of(case)) if not is_tensor(x)}


def structure(case, outcome):
    """What must be the same for one graph to serve two calls."""
    return repr((plain_operands(case), [len(out.shape) for out in outcome.outputs]))


def is_main_or_one_other(row, dtype):
    return dtype in (row.main_dtype, generator(row.name).choice(row.dtypes))


def valid_and_failing(calls, differentiate=naught.grad):
    observed = [(case, observe_eagerly(case, differentiate)) for case in calls]
    valid = [(case, outcome) for case, outcome in observed if isinstance(outcome, Outcome)]
    return valid, [(case, error) for case, error in observed if not isinstance(error, Outcome)]


@for_each_dtype(where=is_main_or_one_other)
def test_one_trace_serves_every_size(row, dtype):
    for calls in series(row, dtype):
        valid, failing = valid_and_failing(calls)
        structures = len({structure(*call) for call in valid})
        for order in (valid, valid[::-1]):
            traced = jit.to_static(function_of(calls[0]))
            for case, expected in order + order[:1]:
                check_same(case, expected, partial(observe, traced))
            with noting(f"{[case for case, _ in order]}"):
                assert traced.get_traced_count() <= structures
                assert traced.replay_count >= len(order + order[:1]) - structures
            for case, error in failing:
                check_same(case, error, partial(observe, traced))


def exportable(row, dtype, differentiate=naught.grad):
    """For each series: the calls that one exported graph must serve, its function and inputs."""
    for calls in series(row, dtype):
        valid, _ = valid_and_failing(calls, differentiate)
        if not valid:
            continue
        is_dynamic = len({structure(*call) for call in valid}) == 1
        case = valid[-1][0]
        specs = []
        for i, (x, axes) in enumerate(zip(inputs_of(case), case.pattern.operands, strict=True)):
            if is_tensor(x):
                sizes = zip(axes, x.shape, strict=True)
                shape = [-1 if is_dynamic and not axis.isdigit() else size for axis, size in sizes]
                specs.append(static.InputSpec(shape, x.dtype, f"x{i}", x.stop_gradient))
        yield valid if is_dynamic else valid[-1:], of_tensors(case), specs


def of_tensors(case):
    function, plain = function_of(case), plain_operands(case)

    def bound(*tensors):
        rest = iter(tensors)
        return function(
            *(plain[i] if i in plain else next(rest) for i in range(len(case.operands)))
        )

    return bound


def is_main(row, dtype):
    return dtype == row.main_dtype


def build_program(function, specs):
    """The program, the shapes that it gives its outputs, and those with their gradients."""
    program = static.Program()
    naught.enable_static()
    try:
        with static.program_guard(program, static.Program()):
            inputs = [static.data(spec.name, spec.shape, spec.dtype) for spec in specs]
            for x, spec in zip(inputs, specs, strict=True):
                x.stop_gradient = spec.stop_gradient
            outputs = function(*inputs)
            gradients = gradients_of(outputs, inputs, static.gradients)
    finally:
        naught.disable_static()
    return program, [out.shape for out in outputs], [*outputs, *gradients]


def observe_program(program, shapes, variables, case):
    feed = {f"x{i}": x.detach() for i, x in enumerate(inputs_of(case)) if is_tensor(x)}
    naught.seed(1)
    fetched = static.Executor().run(program, feed, variables, return_numpy=False)
    for declared, actual in zip(shapes, fetched, strict=False):
        # The rank of lstsq's residuals depends on the data, which a declaration cannot say.
        if len(declared) == actual.ndim or case.row.name != "lstsq":
            fits = all(size in (-1, n) for size, n in zip(declared, actual.shape, strict=True))
            assert fits, f"the program declares {declared}, but gives {actual.shape}"
    return Outcome(read_all(fetched[: len(shapes)]), read_all(fetched[len(shapes) :]))


@for_each_dtype(where=is_main)
def test_in_a_program(row, dtype):
    # A program's gradients can be differentiated again, and so do not come from the fast kernels.
    for calls, function, specs in exportable(row, dtype, partial(naught.grad, create_graph=True)):
        with noting(f"building {calls[-1][0]}"):
            built = build_program(function, specs)
        for case, expected in calls:
            check_same(case, expected, partial(observe_program, *built))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return str(tmp_path_factory.mktemp("saved") / "row")


@for_each_dtype(where=is_main)
def test_saved_and_loaded(row, dtype, path):
    for calls, function, specs in exportable(row, dtype):
        with noting(f"saving {calls[-1][0]}"):
            jit.save(jit.to_static(function), path, specs)
            loaded = jit.load(path)

        def call(*inputs, loaded=loaded):
            return loaded(*filter(is_tensor, inputs))

        for case, expected in calls:
            check_same(case, expected, partial(observe, call))
