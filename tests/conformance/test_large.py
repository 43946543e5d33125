"""Sizes that cross the borders of vectors, blocks, chunks and threads."""

from functools import partial

from .harness import patterns
from .harness.arrays import read_all
from .harness.cases import noting, valid_cases
from .harness.gradients import check_first_derivatives, gradients, has_derivatives, seeds_for
from .harness.machine import with_each_thread_count
from .harness.verdicts import assert_same_bits, check, check_outputs
from .table import for_each_dtype, has_gradient

GROUP_EDGES = (63, 64, 65, 255, 256, 257, 1023, 1024, 1025, 4095, 4096, 4097)
SEVERAL_BLOCKS = 9_000
SEVERAL_CHUNKS = 70_000
SEVERAL_THREADS = 300_000


def large_cases(row, dtype, elements):
    return valid_cases(row, dtype, patterns.large(elements, row.longest))


def is_main_dtype(row, dtype):
    return dtype == next(d for d in ("float32", "int64", *row.dtypes) if d in row.dtypes)


@for_each_dtype(where=is_main_dtype)
def test_lengths_around_a_block(row, dtype):
    def lengths(pattern):
        for length in GROUP_EDGES:
            if pattern.letters and length <= row.longest:
                yield dict.fromkeys(pattern.letters, 1) | {pattern.letters[-1]: length}

    for case in valid_cases(row, dtype, lengths):
        check(case)


@for_each_dtype(where=lambda row, dtype: not is_main_dtype(row, dtype))
def test_several_blocks(row, dtype):
    for case in large_cases(row, dtype, SEVERAL_BLOCKS):
        check(case)


def assert_same_for_each_thread_count(run):
    first, *others = with_each_thread_count(run)
    for other in others:
        assert_same_bits(other, first)


@for_each_dtype(where=lambda row, dtype: is_main_dtype(row, dtype) and row.determined)
def test_threads(row, dtype):
    for case in large_cases(row, dtype, SEVERAL_THREADS):
        arguments = case.arguments()
        with noting(case):
            first, *others = with_each_thread_count(partial(case.call, arguments))
            check_outputs(case, first)
            for outputs in others:
                if row.reproducible:
                    assert_same_bits(read_all(outputs), read_all(first))
                else:
                    check_outputs(case, outputs)


@for_each_dtype(["float64"], has_gradient)
def test_gradients_of_several_chunks(row, dtype):
    for case in large_cases(row, dtype, SEVERAL_CHUNKS):
        if has_derivatives(case):
            with noting(case):
                # Among so many elements some lie near a kink, so the steps are short.
                check_first_derivatives(case, steps=(1e-7, 1e-8, 1e-9), tolerance=1e-5)
                if row.reproducible:
                    assert_same_for_each_thread_count(partial(gradients, case, seeds_for(case)))
