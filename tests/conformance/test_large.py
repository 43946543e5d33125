"""Sizes that cross the borders of vectors, blocks, chunks and threads."""

import math
from functools import partial

from .harness import patterns
from .harness.arrays import read_all
from .harness.cases import noting, sampled_cases
from .harness.gradients import (
    check_first_derivatives,
    gradients,
    has_gradients,
    seeds_for,
    smooth_cases,
)
from .harness.machine import with_each_thread_count
from .harness.verdicts import assert_same_bits, check, check_outputs
from .table import for_each_dtype

BLOCK_EDGES = (7, 63, 64, 65, 255, 256, 257, 1023, 1024, 1025, 4095, 4096, 4097)
SEVERAL_BLOCKS = 9_000
SEVERAL_CHUNKS = 70_000
SEVERAL_THREADS = 300_000


def is_main_dtype(row, dtype):
    return row.has_sizes and dtype == row.main_dtype


@for_each_dtype(where=is_main_dtype)
def test_lengths_around_a_block(row, dtype):
    def lengths(pattern):
        for length in BLOCK_EDGES:
            sizes = dict.fromkeys(pattern.letters, 1) | dict.fromkeys(pattern.letters[-1:], length)
            fits = all(math.prod(shape) <= SEVERAL_CHUNKS for shape in pattern.shapes(sizes))
            if pattern.letters and length <= row.longest and fits:
                yield sizes

    for case in sampled_cases(row, dtype, lengths):
        check(case)


@for_each_dtype(where=lambda row, dtype: row.has_sizes and not is_main_dtype(row, dtype))
def test_several_blocks(row, dtype):
    for case in sampled_cases(row, dtype, patterns.large(SEVERAL_BLOCKS, row.longest)):
        check(case)


@for_each_dtype(where=lambda row, dtype: is_main_dtype(row, dtype) and row.determined)
def test_threads(row, dtype):
    for case in sampled_cases(row, dtype, patterns.large(SEVERAL_THREADS, row.longest)):
        arguments = case.arguments()
        if case.error or not row.reproducible:
            with_each_thread_count(partial(check, case, arguments))
            continue
        with noting(case):
            first, *others = with_each_thread_count(partial(case.call, arguments))
            check_outputs(case, first)
            for outputs in others:
                assert_same_bits(read_all(outputs), read_all(first))


@for_each_dtype(["float64"], lambda row, dtype: row.has_sizes and has_gradients(row, dtype))
def test_gradients_of_several_chunks(row, dtype):
    for case in smooth_cases(
        row, dtype, patterns.large(SEVERAL_CHUNKS, row.longest), sampled_cases
    ):
        with noting(case):
            # Among so many elements some lie near a kink, so the steps are short.
            check_first_derivatives(case, steps=(1e-7, 1e-8, 1e-9), tolerance=1e-5)
            if row.reproducible:
                first, *others = with_each_thread_count(partial(gradients, case, seeds_for(case)))
                for other in others:
                    assert_same_bits(other, first)
