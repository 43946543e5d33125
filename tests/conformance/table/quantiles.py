import numpy as np

from ..harness import specials
from ..harness.domains import DISTINCT, between
from ..harness.dtypes import FLOATING, INTEGRAL, REAL, inexact
from ..harness.row import ByCall, Row, Unlike, each, only

PICKS = ("lower", "higher", "nearest")


def lanes_of(x, axis):
    """x with the axes last and merged, and the shape that keeps them."""
    axes = range(x.ndim) if axis is None or x.ndim == 0 else np.atleast_1d(axis) % x.ndim
    moved = np.moveaxis(x, axes, range(-len(axes), 0))
    kept = moved.shape[: x.ndim - len(axes)]
    length = np.prod([x.shape[k] for k in axes], dtype=int)
    return moved.reshape(*kept, length), [1 if k in axes else n for k, n in enumerate(x.shape)]


def lane_quantiles(lanes, q, interpolation, skips_nan):
    """The values, and the positions of the elements at or below them."""
    if lanes.shape[-1] == 0:
        if interpolation in PICKS and lanes.dtype.kind != "f":
            raise ValueError
        return np.full(lanes.shape[:-1], np.nan), np.full(lanes.shape[:-1], -1)
    numbers = (lanes == lanes).sum(-1, keepdims=True)
    place = np.where(skips_nan | (numbers == lanes.shape[-1]), q * (numbers - 1).clip(0), numbers)
    place = {"lower": np.floor, "higher": np.ceil, "nearest": np.rint}.get(interpolation, abs)(
        place
    )
    order = np.argsort(lanes, -1, kind="stable")
    positions = [np.take_along_axis(order, f(place).astype(int), -1) for f in (np.floor, np.ceil)]
    low, high = (np.take_along_axis(lanes, at, -1) for at in positions)
    if interpolation not in PICKS:
        weight = 0.5 if interpolation == "midpoint" else place % 1
        low = np.where(place % 1 == 0, low, (1 - weight) * low + weight * high)
    return low[..., 0], np.where(skips_nan & (numbers == 0), -1, positions[0])[..., 0]


def quantile(skips_nan):
    def reference(x, q, axis=None, keepdim=False, interpolation="linear"):
        lanes, shape = lanes_of(x, axis)
        shape = shape if keepdim else lanes.shape[:-1]
        found = [lane_quantiles(lanes, each, interpolation, skips_nan)[0] for each in np.ravel(q)]
        return np.reshape(found, shape if len(found) == 1 else [len(found), *shape])

    return reference


def median(skips_nan):
    def reference(x, axis=None, keepdim=False, mode="avg"):
        lanes, shape = lanes_of(x, axis)
        both = lane_quantiles(lanes, 0.5, "linear" if mode == "avg" else "lower", skips_nan)
        count = 2 if mode == "min" and isinstance(axis, int) else 1
        return [part.reshape(shape) if keepdim else part for part in both[:count]]

    return reference


def row(name, pattern, reference, variants, result, dtypes=REAL, domains=DISTINCT, **options):
    return Row(name, pattern, reference, dtypes, domains, variants, result=result,
               raises=ValueError, conditioned=True, signed_zeros=False, specials=specials.moderate,
               **options)  # fmt: skip


def medians(name, skips_nan, averaged, extra=(), **options):
    def dtypes(case):
        return [case.dtype, "int64"] if case.keywords.get("mode") == "min" else averaged(case.dtype)

    variants = [*each(axis=(0, -1), keepdim=[True], mode=["min"]), *extra]
    variants += [{"axis": 1, "mode": "min"}, {"axis": 0, "mode": "min", "keepdim": True}]
    return [
        row(name, "a b c", median(skips_nan), variants, ByCall(dtypes), **options),
        row(name, "a | ()", median(skips_nan), each(mode=["min"]), ByCall(dtypes), **options),
    ]


def quantiles(name, skips_nan):
    def dtypes(case):
        return case.dtype if case.keywords.get("interpolation") in PICKS else inexact(case.dtype)

    along = [{"q": 0.3}, {"q": [0.0, 0.6, 1.0], "axis": 1}, {"q": [0.4], "axis": [0, 2]}]
    along += [{"q": (0.2, 0.7), "axis": -1, "keepdim": True}, {"q": [k / 8 for k in range(9)]}]
    between_two = [{"q": 0.3} | way for way in only(interpolation=(*PICKS, "midpoint"))]
    return [
        row(name, "a b c", quantile(skips_nan), along, ByCall(dtypes)),
        row(name, "a | ()", quantile(skips_nan), between_two, ByCall(dtypes),
            paddle=[Unlike("Paddle truncates q to the dtype of x", INTEGRAL)]),
        Row(name, "a b, 2 | a b, ()", quantile(skips_nan), FLOATING, (DISTINCT, between(0.1, 0.9)),
            only(axis=[1]), conditioned=True, specials=specials.none, longest=101, magnitude=4),
    ]  # fmt: skip


ROWS = [
    *medians("median", False, lambda dtype: dtype if dtype == "float64" else "float32"),
    *medians("nanmedian", True, inexact, [{"axis": [0, 2], "mode": "min"}],
             paddle=[Unlike("Paddle truncates the mean of integers", INTEGRAL)]),
    *quantiles("quantile", False),
    *quantiles("nanquantile", True),
]  # fmt: skip
