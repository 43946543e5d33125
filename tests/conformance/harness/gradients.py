"""Gradients from a library, and finite differences of the reference to hold them to.

The function differentiated is the sum of Re(conj(seed) * output) for random seeds. A derivative is
checked along a random direction, which any one wrong element changes, at a cost that does not grow
with the number of elements.
"""

from dataclasses import replace

import numpy as np

import naught

from . import patterns
from .arrays import Array, read_all
from .cases import cases, generator, noting
from .domains import NONZERO
from .dtypes import widest
from .verdicts import assert_layout, assert_near


def _random(rng, shape, dtype):
    return NONZERO.draw(rng, shape, dtype, {}) / 4


def has_gradients(row, dtype):
    return row.differentiable and row.determined and not row.is_factory


def differentiable_cases(row, dtype, sizing=patterns.small, source=cases):
    for case in source(row, dtype, sizing):
        if case.differentiable and not case.error and case.in_graph(case.expected):
            yield case


def smooth_cases(row, dtype, sizing=patterns.small, source=cases):
    """Those that finite differences can check: with results in double precision, and not NaN."""
    for case in differentiable_cases(row, dtype, sizing, source):
        outputs = case.in_graph(case.expected)
        is_double = all(case.output_dtype(k) == widest(case.output_dtype(k)) for k in outputs)
        if is_double and not any(np.isnan(out).any() for out in outputs.values()):
            yield case


def seeds_for(case):
    rng = generator("seeds")
    return [
        Array.of(_random(rng, out.shape, case.output_dtype(k)), case.output_dtype(k))
        for k, out in case.in_graph(case.expected).items()
    ]


def track(case, arguments):
    """Makes the variables among `arguments` want gradients, and returns them."""
    leaves = [arguments[i] for i in case.variables]
    for leaf in leaves:
        leaf.stop_gradient = False
    return leaves


def graph_outputs(case, arguments, operator=None):
    return list(case.in_graph(case.call(arguments, operator)).values())


def gradients(case, seeds, library=naught, load=None, operator=None):
    """The gradient of each variable, checked to exist with its shape and dtype."""
    load = load or (lambda array: array.tensor(library))
    arguments = case.arguments(load=load)
    leaves = track(case, arguments)
    outputs = graph_outputs(case, arguments, operator)
    assert not any(out.stop_gradient for out in outputs), "the result is outside the graph"
    results = read_all(library.grad(outputs, leaves, [load(seed) for seed in seeds]))
    for result, operand in zip(results, case.variables.values(), strict=True):
        assert_layout(result, operand.shape, operand.dtype)
    return results


def assert_gradients_near(case, actuals, expecteds):
    dtypes = [case.dtype, *map(case.output_dtype, case.in_graph(case.expected))]
    assert_near(actuals, expecteds, dtypes, case.row.ulps)


def widened(case):
    """The same call and values, in double precision."""
    wide = {i: replace(x, dtype=widest(x.dtype)) for i, x in case.data.items()}
    keywords = {k: widest(v) if k == "dtype" else v for k, v in case.keywords.items()}
    return replace(case.with_operands(wide), dtype=widest(case.dtype), keywords=keywords)


def _dot(lefts, rights):
    return sum(np.sum((np.conj(a) * b).real) for a, b in zip(lefts, rights, strict=True))


def _moved(point, direction, distance):
    return {i: x + distance * direction[i] if i in direction else x for i, x in point.items()}


def _difference(function, point, direction, step):
    """The central difference of a list of arrays. What is NaN on both sides has not changed."""
    ahead, behind = (function(_moved(point, direction, side * step)) for side in (1, -1))
    with np.errstate(invalid="ignore"):
        return [
            np.where((a == b) | (np.isnan(a) & np.isnan(b)), 0, (a - b) / (2 * step))
            for a, b in zip(ahead, behind, strict=True)
        ]


def _function(case):
    """The outputs of the reference that have gradients, from the values of the variables."""
    return lambda point: list(case.in_graph(case.reference(point)).values())


def _point(case):
    return {i: x.values for i, x in case.variables.items()}


def _direction(case, key):
    rng = generator("direction", key)
    return {
        i: case.row.domain(i).tangent(_random(rng, x.shape, x.dtype))
        for i, x in case.variables.items()
    }


def _assert_derivative(gradient, direction, estimate, steps, tolerance):
    """`estimate(step)` must come to gradient . direction for one of the steps.

    A long step may cross a kink and a short one loses digits, but neither can make a wrong
    gradient look right.
    """
    claimed = _dot(gradient, direction)
    allowed = tolerance * max(np.sqrt(_dot(gradient, gradient)), 1)
    estimates = []
    for step in steps:
        estimates.append(float(estimate(step)))
        if abs(claimed - estimates[-1]) <= allowed < np.inf:
            return
    raise AssertionError(f"the derivative is {claimed}, but differences give {estimates}")


def flows(case, position):
    """Whether the reference's result depends on this operand at all."""
    direction = {position: _direction(case, "flow")[position]}
    return any(d.any() for d in _difference(_function(case), _point(case), direction, 0.01))


def check_first_derivatives(case, steps=(1e-5, 1e-6, 1e-7), tolerance=1e-8):
    seeds = seeds_for(case)
    weights = [seed.values for seed in seeds]
    directions = _direction(case, "first")
    for position, gradient in zip(case.variables, gradients(case, seeds), strict=True):
        direction = {position: directions[position]}

        def estimate(step, direction=direction):
            return _dot(weights, _difference(_function(case), _point(case), direction, step))

        with noting(f"the gradient of operand {position}"):
            _assert_derivative([gradient.values], direction.values(), estimate, steps, tolerance)


def check_second_derivatives(case):
    """Differentiates gradient . v again, both for the operands and for the seeds."""
    seeds = seeds_for(case)
    point, u, v = _point(case), _direction(case, "u"), _direction(case, "v")

    arguments = case.arguments()
    leaves = track(case, arguments)
    seed_leaves = [seed.tensor() for seed in seeds]
    for leaf in seed_leaves:
        leaf.stop_gradient = False
    first = naught.grad(graph_outputs(case, arguments), leaves, seed_leaves, create_graph=True)
    # A gradient that is constant, as that of floor is, may be outside the graph.
    live = [(g, i) for g, i in zip(first, case.variables, strict=True) if not g.stop_gradient]
    along = [Array.of(v[i], case.operands[i].dtype).tensor() for _, i in live]
    inputs = leaves + seed_leaves
    second = [None] * len(inputs)
    if live:
        second = naught.grad([g for g, _ in live], inputs, along, allow_unused=True)
    second = [
        np.zeros(x.shape) if g is None else Array.read(g).values
        for g, x in zip(second, inputs, strict=True)
    ]

    weights = [seed.values for seed in seeds]

    def curvature(step):
        def slope(at):
            return _difference(_function(case), at, v, step)

        return _dot(weights, _difference(slope, point, u, step))

    def slope(step):
        return _dot(weights, _difference(_function(case), point, v, step))

    with noting("the second derivative for the operands"):
        _assert_derivative(second[: len(leaves)], u.values(), curvature, (2e-4, 5e-5, 1e-5), 1e-5)
    with noting("the second derivative for the seeds"):
        _assert_derivative(second[len(leaves) :], weights, slope, (1e-5, 1e-6, 1e-7), 1e-8)
