"""The table covers every operator and every parameter."""

import inspect

import pytest

from .harness import patterns
from .harness.cases import OPERATORS, cases
from .table import ROWS, rows_of

# Every operator has these from the bindings, not from its record.
SHARED_PARAMETERS = {"name", "out", "device", "requires_grad"}


@pytest.mark.parametrize("name", OPERATORS)
def test_operator_has_a_row(name):
    assert rows_of(name.removesuffix("_") if OPERATORS[name].in_place else name)


def test_rows_name_operators():
    assert {row.name for row in ROWS} <= OPERATORS.keys()


@pytest.mark.parametrize("name", [name for name in OPERATORS if rows_of(name)])
def test_rows_pass_every_parameter(name):
    signature = inspect.signature(OPERATORS[name])
    passed = set()
    for row in rows_of(name):
        for case in cases(row, row.dtypes[0], patterns.small):
            passed |= case.apply(signature.bind, case.operands, case.keywords).arguments.keys()
    assert signature.parameters.keys() - SHARED_PARAMETERS - passed == set()
