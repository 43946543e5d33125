"""The table: the `ROWS` of every module here, and decorators that run a test over them."""

import importlib
import pkgutil
from collections import Counter

import pytest

from .. import options
from ..harness.dtypes import ALL
from ..harness.operators import operator_of

ROWS = [
    row
    for family in options.families or [module.name for module in pkgutil.iter_modules(__path__)]
    for row in importlib.import_module(f"{__name__}.{family}").ROWS
]


def _labels():
    """An operator's name for its first row, then name.2, name.3 and so on."""
    seen = Counter()
    for row in ROWS:
        seen[row.name] += 1
        yield row, row.name if seen[row.name] == 1 else f"{row.name}.{seen[row.name]}"


LABELS = dict(_labels())


# The rows of each operator that has any, by its key.
ROWS_OF = {}
for row in ROWS:
    ROWS_OF.setdefault(operator_of(row).key, []).append(row)


def for_each_row(where=lambda row: True):
    return pytest.mark.parametrize("row", [row for row in ROWS if where(row)], ids=LABELS.get)


def for_each_dtype(dtypes=ALL, where=lambda row, dtype: True):
    """A test for each row and each of `dtypes` that it takes.

    On a device each such pair costs a compilation, so this is the unit that `--sample` draws.
    """
    pairs = [
        pytest.param(row, dtype, id=f"{LABELS[row]}-{dtype}")
        for row in ROWS
        for dtype in dtypes
        if dtype in row.dtypes and where(row, dtype)
    ]
    return pytest.mark.parametrize(("row", "dtype"), pairs)
