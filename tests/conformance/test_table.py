"""The table covers every operator and every parameter."""

import inspect

import pytest

from . import options
from .harness import patterns
from .harness.cases import cases
from .harness.operators import OPERATORS
from .table import ROWS_OF

# Every operator has these from the bindings, not from its record.
SHARED_PARAMETERS = {"name", "out", "device", "requires_grad"}


@pytest.mark.skipif(bool(options.families), reason="needs the whole table")
def test_every_operator_has_a_row():
    assert [key for key in OPERATORS if not {key, key.removesuffix("_")} & ROWS_OF.keys()] == []


@pytest.mark.parametrize("key", ROWS_OF)
def test_rows_pass_every_parameter(key):
    signature = inspect.signature(OPERATORS[key])
    passed = set()
    for row in ROWS_OF[key]:
        for case in cases(row, row.dtypes[0], patterns.small):
            passed |= case.apply(signature.bind, case.operands, case.keywords).arguments.keys()
    assert signature.parameters.keys() - SHARED_PARAMETERS - passed == set()
