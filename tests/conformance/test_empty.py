"""The laws of empty tensors, with every subset of a row's sizes set to 0 and to 1.

The fifth law, "the same everywhere", is this whole folder run with another `--device`.
"""

from dataclasses import replace

import naught

from .harness import patterns
from .harness.arrays import read_all
from .harness.cases import cases, draw, noting, sampled_cases
from .harness.dtypes import INEXACT
from .harness.gradients import (
    check_first_derivatives,
    differentiable_cases,
    flows,
    gradients,
    graph_outputs,
    has_gradients,
    seeds_for,
    smooth_cases,
    track,
)
from .harness.verdicts import assert_close, check, check_refused
from .table import for_each_dtype, for_each_row


def source_for(row, dtype):
    return cases if dtype == row.main_dtype else sampled_cases


def has_sizes_and_gradients(row, dtype):
    return row.has_sizes and has_gradients(row, dtype)


@for_each_dtype(where=lambda row, dtype: row.has_sizes)
def test_shapes_identities_and_errors(row, dtype):
    for case in source_for(row, dtype)(row, dtype, patterns.degenerate):
        check(case)


@for_each_dtype(INEXACT, has_sizes_and_gradients)
def test_gradients_exist_and_are_zero_where_nothing_flowed(row, dtype):
    for case in differentiable_cases(row, dtype, patterns.empty, source_for(row, dtype)):
        with noting(case):
            found = gradients(case, seeds_for(case))
            for position, gradient in zip(case.variables, found, strict=True):
                if gradient.values.any():
                    assert flows(case, position), f"operand {position} got {gradient.values}"


@for_each_dtype(["float64"], has_sizes_and_gradients)
def test_gradients_at_sizes_0_and_1(row, dtype):
    for case in smooth_cases(row, dtype, patterns.degenerate, sampled_cases):
        with noting(case):
            check_first_derivatives(case)


def lenient(row):
    """The row, with whatever the reference makes of operands that disagree counted as refusal."""
    return replace(row, raises=(ValueError, IndexError))


def empty_batches(row, dtype):
    """Each case, with the slices of its operands that leave nothing along one of its sizes."""
    for case in differentiable_cases(lenient(row), dtype):
        for letter in case.pattern.letters if len(case.arrays) == len(case.operands) else ():
            shapes = case.pattern.shapes(case.sizes | {letter: 0})
            windows = [tuple(map(slice, shape)) for shape in shapes]
            batch = case.with_values({i: x.values[windows[i]] for i, x in case.arrays.items()})
            # Where the letter is an inner size, a bias is still added, and rightly counts twice.
            if not (batch.error or any(flows(batch, i) for i in batch.variables)):
                yield case, batch, windows


def gradients_of_total(outputs, leaves):
    return read_all(naught.grad(sum(out.sum() for out in outputs), leaves, retain_graph=True))


@for_each_dtype(["float32"], has_sizes_and_gradients)
def test_an_empty_batch_changes_nothing(row, dtype):
    """Adds the loss of an empty slice of the data, which may be a NaN mean, to the real loss."""
    for case, batch, windows in empty_batches(row, dtype):
        arguments = case.arguments()
        leaves = track(case, arguments)
        with noting(f"{case} plus {batch}"):
            real = graph_outputs(case, arguments)
            added = graph_outputs(
                batch, [x[window] for x, window in zip(arguments, windows, strict=True)]
            )
            alone = gradients_of_total(real, leaves)
            together = gradients_of_total(real + added, leaves)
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


@for_each_row(lambda row: "," in row.pattern and not (row.is_factory or row.prepare))
def test_an_empty_operand_is_still_validated(row):
    # No index into an empty axis is valid, and that may be found first.
    errors = (ValueError, IndexError) if issubclass(IndexError, row.raises) else ValueError
    for case in mismatched_cases(lenient(row)):
        if case.error:
            with noting(case):
                check_refused(case, errors)
