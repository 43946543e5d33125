import numpy as np

from ..harness import specials
from ..harness.domains import DISTINCT, TIED, among, constant
from ..harness.dtypes import ALL, REAL
from ..harness.row import ByCall, Row, Unlike


def items_of(x, axis):
    x = x.ravel() if axis is None else x
    return x, [tuple(item.ravel().tolist()) for item in np.moveaxis(x, axis or 0, 0)]


def results(x, axis, groups, return_index=False, return_inverse=False, return_counts=False):
    """`groups` lists the positions of each distinct item."""
    firsts = np.array([group[0] for group in groups], int)
    inverse = np.zeros(x.shape[axis or 0], int)
    for number, group in enumerate(groups):
        inverse[group] = number
    counts = np.array([len(group) for group in groups], int)
    extras = [firsts] * return_index + [inverse] * return_inverse + [counts] * return_counts
    return [x[(slice(None),) * ((axis or 0) % x.ndim) + (firsts,)], *extras]


def unique(x, axis=None, **keywords):
    keywords.pop("sorted", None)
    x, items = items_of(x, axis)
    groups = {}
    for position, item in enumerate(items):
        groups.setdefault(item, []).append(position)
    return results(x, axis, [groups[item] for item in sorted(groups)], **keywords)


def unique_consecutive(x, axis=None, **keywords):
    x, items = items_of(x, axis)
    groups = []
    for position, item in enumerate(items):
        if position == 0 or item != items[position - 1]:
            groups.append([])
        groups[-1].append(position)
    return results(x, axis, groups, **keywords)


def rows(name, reference, dtypes, extras, last):
    everything = dict.fromkeys(extras, True)
    options = {
        "result": ByCall(lambda case: [case.dtype, case.keywords.get("dtype", "int64")]),
        "ulps": 0,
        "specials": specials.none,
        "longest": 151,
        "paddle": [Unlike("Paddle's result has no gradient", gradient_only=True)],
    }
    flat = [{}, {"return_counts": True}, everything | {"dtype": "int32"}, last]
    slices = [everything | {"axis": axis} for axis in (0, -1)]
    return [
        Row(name, "a b | ()", reference, dtypes, constant(TIED), flat, **options),
        Row(
            name,
            "a+4 b | 1 b+4 | a 1 b",
            reference,
            dtypes,
            constant(among(0, 1)),
            slices,
            **options,
        ),
        Row(name, "a b", reference, dtypes, DISTINCT, [{}, {"axis": 1}], **options),
    ]


ROWS = [
    *rows("unique", unique, REAL, ["return_index", "return_inverse", "return_counts"],
          {"sorted": False}),
    *rows("unique_consecutive", unique_consecutive, ALL, ["return_inverse", "return_counts"],
          {"return_inverse": True}),
]  # fmt: skip
