"""Gradients: in double precision against finite differences, and the rest against those."""

from dataclasses import replace

from .harness import patterns
from .harness.arrays import Array
from .harness.cases import cases, noting, valid_cases
from .harness.dtypes import INEXACT
from .harness.gradients import (
    assert_gradients_near,
    check_first_derivatives,
    check_second_derivatives,
    differentiable_cases,
    gradients,
    has_gradients,
    seeds_for,
    smooth_cases,
    track,
    widened,
)
from .harness.machine import on_each_simd_target
from .harness.verdicts import assert_near
from .table import for_each_dtype

DOUBLE = ("float64", "complex128")


@for_each_dtype(DOUBLE, has_gradients)
def test_first_derivatives(row, dtype):
    for case in smooth_cases(row, dtype):
        with noting(case):
            check_first_derivatives(case)


@for_each_dtype(DOUBLE, has_gradients)
def test_second_derivatives(row, dtype):
    for case in smooth_cases(row, dtype):
        with noting(case):
            check_second_derivatives(case)


def check_against_double_precision(case):
    seeds, wide = seeds_for(case), widened(case)
    expected = gradients(
        wide,
        [
            replace(seed, dtype=dtype)
            for seed, dtype in zip(
                seeds, map(wide.output_dtype, case.in_graph(case.expected)), strict=True
            )
        ],
    )
    on_each_simd_target(lambda: assert_gradients_near(case, gradients(case, seeds), expected))


@for_each_dtype(INEXACT, has_gradients)
def test_gradients_in_each_precision(row, dtype):
    for case in differentiable_cases(row, dtype, patterns.vectorised):
        with noting(case):
            check_against_double_precision(case)


@for_each_dtype(INEXACT, lambda row, dtype: row.slopes)
def test_gradients_at_kinks_and_poles(row, dtype):
    for slope in row.slopes:
        operands = [Array.of(values, dtype) for values in slope.at]
        case = replace(next(cases(row, dtype)), operands=operands, keywords=slope.keywords)
        ones = [Array.of(seed.values**0, seed.dtype) for seed in seeds_for(case)]
        expected = [Array.of(values, dtype) for values in slope.equals]
        with noting(slope):
            assert_near(gradients(case, ones), expected, [dtype])


@for_each_dtype(["float32"], lambda row, dtype: row.determined and not row.is_factory)
def test_only_inexact_results_of_tracked_operands_join_the_graph(row, dtype):
    for case in valid_cases(row, dtype):
        arguments = case.arguments()
        with noting(case):
            assert all(out.stop_gradient for out in case.call(arguments))
            track(case, arguments)
            outputs = case.call(arguments)
            assert {k for k, out in enumerate(outputs) if not out.stop_gradient} <= {
                *case.in_graph(outputs)
            }
