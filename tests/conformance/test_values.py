"""Values and dtypes, against the reference."""

import itertools
from dataclasses import replace

import pytest

from .harness import patterns
from .harness.arrays import Array, read_all
from .harness.cases import cases, noting
from .harness.dtypes import ALL, category, promote, promote_with_number
from .harness.machine import on_each_simd_target
from .harness.specials import chosen_values, special_cases
from .harness.verdicts import assert_same_bits, check, check_refused
from .table import LABELS, ROWS, ROWS_OF, for_each_dtype, for_each_row


def check_on_each_simd_target(all_cases):
    loaded = [(case, case.arguments()) for case in all_cases]
    on_each_simd_target(lambda: [check(case, arguments) for case, arguments in loaded])
    return loaded


@for_each_dtype()
def test_values(row, dtype):
    for case, arguments in check_on_each_simd_target(cases(row, dtype, patterns.vectorised)):
        with noting(f"the operands after {case}"):
            assert_same_bits(read_all(arguments[i] for i in case.arrays), case.arrays.values())


def has_specials(row, dtype):
    return row.determined and not row.is_factory and chosen_values(row, dtype)


@for_each_dtype(where=has_specials)
def test_special_values(row, dtype):
    check_on_each_simd_target(special_cases(row, dtype))


@pytest.mark.parametrize("key", ROWS_OF)
def test_other_dtypes_are_refused(key):
    rows = ROWS_OF[key]
    others = [dtype for dtype in ALL if not any(dtype in row.dtypes for row in rows)]
    for dtype, sizing in itertools.product(others, (patterns.small, patterns.empty)):
        for case in itertools.islice(cases(replace(rows[0], prepare=None), dtype, sizing), 1):
            if case.data or case.row.is_factory:
                with noting(case):
                    check_refused(case, TypeError)


def promoted(case, operands, dtype):
    """The call with `operands` in place, and the outputs due as if all had been cast to `dtype`."""
    mixed = case.with_operands(operands)
    cast = {i: Array.of(x.values, dtype) for i, x in mixed.data.items()}
    return mixed, replace(mixed.with_operands(cast), dtype=dtype)


# Within a category, across each border between two, and the pairs that meet in a third dtype.
MIXTURES = [
    ("bool", "int8"),
    ("uint8", "int8"),
    ("int32", "int64"),
    ("int64", "float16"),
    ("float16", "bfloat16"),
    ("float32", "float64"),
    ("float32", "complex64"),
    ("float64", "complex64"),
]


@pytest.mark.parametrize(
    ("row", "pair"),
    [
        pytest.param(row, pair, id="-".join((LABELS[row], *pair)))
        for row in ROWS
        for pair in MIXTURES
        if row.promotes and {*pair, promote(*pair)} <= {*row.dtypes}
    ],
)
def test_mixed_dtypes(row, pair):
    for first, rest in itertools.permutations(pair):
        case, other = next(cases(row, rest)), next(cases(row, first))
        position = min(case.data)
        mixed, uniform = promoted(case, {position: other.operands[position]}, promote(*pair))
        with noting(mixed):
            check(uniform, mixed.arguments())


@for_each_dtype(where=lambda row, dtype: row.numbers)
def test_python_numbers(row, dtype):
    # A number of the tensor's own dtype, and if it promotes, one of each other category.
    kinds = [
        kind
        for kind in ("bool", "int8", "float16", "complex64")
        if row.promotes and category(kind) != category(dtype) and kind in row.dtypes
    ]
    case = next(cases(row, dtype))
    for position, kind in itertools.product(row.numbers, [dtype, *kinds]):
        number = Array.of(next(cases(row, kind)).operands[position].values.flat[0], kind)
        mixed, uniform = promoted(case, {position: number}, promote_with_number(dtype, kind))
        arguments = mixed.arguments()
        arguments[position] = number.values.item()
        with noting(f"operand {position} given as {arguments[position]!r}"):
            check(uniform, arguments)


AXIS = {"axis", "dim"}


@for_each_row(lambda row: any(variant.keys() & AXIS for variant in row.variants))
def test_axis_out_of_range_is_refused(row):
    for sizing in (patterns.small, patterns.empty):
        found = (c for c in cases(row, row.dtypes[-1], sizing) if c.keywords.keys() & AXIS)
        for case in itertools.islice(found, 1):
            rank = max((len(x.shape) for x in case.arrays.values()), default=0)
            keyword = min(case.keywords.keys() & AXIS)
            for axis in (rank + 1, -rank - 2):
                given = case.keywords[keyword]
                wrong = [axis, *given[1:]] if isinstance(given, list | tuple) else axis
                bad = replace(case, keywords=case.keywords | {keyword: wrong})
                with noting(bad):
                    check_refused(bad, ValueError)
