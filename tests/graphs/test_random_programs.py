"""Random programs give in a graph what they give eagerly, with two orders of gradients."""

import math
import random
from typing import NamedTuple

import pytest

import naught
import naught.nn.functional as F

from .random_programs import INPUTS, Writer
from .support import assert_same, sample

SIZES = [(0, 3), (1, 1), (5, 0), (0, 0), (4, 1), (1, 6), (3, 3), (7, 67), (130, 35)]
TOLERANCE = {"float32": 1e-4, "float64": 1e-9}


class Outcome(NamedTuple):
    values: list
    gradients: list


def gradients(values, leaves, **options):
    """Of a function of the values that weighs each element differently; zeros where none flows."""
    terms = [naught.asinh(value).sum() for value in values if not value.stop_gradient]
    found = naught.grad(sum(terms), leaves, allow_unused=True, **options) if terms else ()
    return [g if g is not None else x.detach() * 0 for g, x in zip(found, leaves, strict=False)]


def observe(program, a, b, dtype, order):
    sizes = {"a": a, "b": b, "1": 1}
    *leaves, state = (
        sample(*map(sizes.get, shape), dtype=dtype, tracked=name != "state", seed=i)
        for i, (name, shape) in enumerate(INPUTS.items())
    )
    naught.seed(1)
    outputs = program(*leaves, state)
    first = gradients(outputs, leaves, create_graph=order == 2)
    second = gradients(first, leaves) if order == 2 else []
    # A constant gradient may or may not be in the graph, so a missing one counts as zero.
    second = second or [x * 0 for x in leaves]
    return Outcome([outputs, state, naught.rand([2])], [g.detach() for g in first + second])


def check_program(seed, dtype, order):
    source = Writer(seed, abrupt=dtype == "float64").source()
    print(source)
    scope = {"naught": naught, "F": F, "math": math}
    exec(source, scope)
    traced = naught.jit.to_static(scope["program"])
    # Where gradients meet in a half type, fused ones are added and rounded in another order.
    loose = 2.0**-5 if "float16" in source else TOLERANCE[dtype]
    calls = random.Random(seed).sample(SIZES, 5)
    for a, b in [*calls, calls[0]]:
        print(f"with a = {a} and b = {b}")
        expected = observe(scope["program"], a, b, dtype, order)
        actual = observe(traced, a, b, dtype, order)
        assert_same(
            actual.values, expected.values, loose if "grad(" in source else TOLERANCE[dtype]
        )
        assert_same(actual.gradients, expected.gradients, loose)
    assert traced.get_traced_count() == 1
    assert traced.replay_count >= len(calls)


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("seed", range(150))
def test_a_random_program(seed, dtype, order):
    if seed >= 3 and naught.get_device() != "cpu":
        pytest.skip("a device compiles the kernels of each program, which takes seconds")
    check_program(2 * seed + order, dtype, order)
