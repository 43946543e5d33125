"""The laws of empty tensors, with every subset of a row's sizes set to 0 and to 1.

The fifth law, "the same everywhere", is this whole folder run with another `--device`.
"""

from dataclasses import replace

import naught

from .harness import patterns
from .harness.arrays import read_all
from .harness.cases import cases, draw, noting, valid_cases
from .harness.dtypes import INEXACT
from .harness.gradients import (
    check_first_derivatives,
    flows,
    gradients,
    has_derivatives,
    seeds_for,
    track,
)
from .harness.verdicts import assert_close, check, check_refused
from .table import for_each_dtype, for_each_row, has_gradient


@for_each_dtype()
def test_shapes_identities_and_errors(row, dtype):
    for case in cases(row, dtype, patterns.degenerate):
        check(case)


@for_each_dtype(INEXACT, has_gradient)
def test_gradients_exist_and_are_zero_where_nothing_flowed(row, dtype):
    for case in valid_cases(row, dtype, patterns.empty):
        if not (case.differentiable and case.expected):
            continue
        with noting(case):
            for position, gradient in zip(case.data, gradients(case, seeds_for(case)), strict=True):
                if gradient.values.size and not flows(case, position):
                    assert not gradient.values.any(), f"operand {position} got {gradient.values}"


@for_each_dtype(["float64"], has_gradient)
def test_gradients_at_sizes_0_and_1(row, dtype):
    for case in filter(has_derivatives, valid_cases(row, dtype, patterns.degenerate)):
        with noting(case):
            check_first_derivatives(case)


def empty_batch(case, arguments, letter):
    """Slices of the same tensors with no elements along `letter`, and the case that they form."""
    windows = {
        i: tuple(slice(0 if letter in axis else None) for axis in case.pattern.operands[i])
        for i in case.arrays
    }
    batch = case.with_values({i: x.values[windows[i]] for i, x in case.arrays.items()})
    return batch, [x[windows[i]] for i, x in enumerate(arguments)]


def gradients_of_total(outputs, leaves):
    return read_all(naught.grad(sum(out.sum() for out in outputs), leaves, retain_graph=True))


def takes_only_tensors(row, dtype):
    case = next(cases(row, dtype))
    return has_gradient(row, dtype) and len(case.arrays) == len(case.operands)


@for_each_dtype(["float32"], takes_only_tensors)
def test_an_empty_batch_changes_nothing(row, dtype):
    """Adds the loss of an empty slice of the data, which may be a NaN mean, to the real loss."""
    for case in valid_cases(row, dtype):
        for letter in case.pattern.letters if case.differentiable else ():
            arguments = case.arguments()
            leaves = track(case, arguments)
            batch, slices = empty_batch(case, arguments, letter)
            # Where the letter is an inner size, a bias is still added, and rightly counts twice.
            if batch.error or any(flows(batch, i) for i in batch.data):
                continue
            with noting(f"{case} plus {batch}"):
                outputs = case.call(arguments)
                alone = gradients_of_total(outputs, leaves)
                together = gradients_of_total(outputs + batch.call(slices), leaves)
                for actual, expected in zip(together, alone, strict=True):
                    assert_close(actual, expected)


def mismatched_cases(row):
    """One size that two operands share is made to disagree, and another is 0."""
    for pattern in patterns.parse(row.pattern):
        for sizes in patterns.empty(pattern) if len(pattern.operands) > 1 else ():
            for letter in (letter for letter in pattern.letters if sizes[letter] > 1):
                users = [i for i, axes in enumerate(pattern.operands) if letter in axes]
                if len(users) > 1:
                    shapes = pattern.shapes(sizes)
                    shapes[users[-1]] = pattern.shapes(sizes | {letter: 9})[users[-1]]
                    yield from draw(row, row.dtypes[-1], pattern, sizes, shapes)


def refused_mismatches(row):
    strict = replace(row, raises=(ValueError, IndexError))
    return [case for case in mismatched_cases(strict) if case.error and not row.is_factory]


@for_each_row(refused_mismatches)
def test_an_empty_operand_is_still_validated(row):
    for case in refused_mismatches(row):
        with noting(case):
            check_refused(case, ValueError)
