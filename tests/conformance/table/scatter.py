import numpy as np

from ..harness import specials
from ..harness.domains import ANY, DISTINCT, MASK, SHAPE, UNIT, Domain, distinct_indices, indices
from ..harness.dtypes import ALL, NUMBERS, REAL
from ..harness.row import Row, Unlike, only
from .selection import check_positions, coordinates, selects

FOLDS = {"add": np.add, "mean": np.add, "mul": np.multiply, "multiply": np.multiply,
         "amax": np.maximum, "amin": np.minimum}  # fmt: skip


def written(x, at, values, reduce="assign", include_self=True):
    """A copy of x with `values` written or folded at the subscript `at`."""
    check_positions(x.shape, [-1 if isinstance(i, slice) or i.dtype == bool else i for i in at])
    out = x.copy()
    if reduce == "assign":
        out[at] = values
        return out
    if not include_self:
        out[at] = {np.add: 0, np.multiply: 1}.get(FOLDS[reduce], values)
    FOLDS[reduce].at(out, at, values)
    if reduce == "mean":
        counts = np.full(x.shape, int(include_self))
        np.add.at(counts, at, 1)
        return (np.floor_divide if x.dtype.kind == "i" else np.divide)(out, counts.clip(1))
    return out


def along(axis, x, index):
    return (*[slice(None)] * (axis % x.ndim), index)


def scatter(x, index, updates, overwrite=True):
    rows = updates[: len(index)] if index.ndim else updates
    return written(x, (index.ravel(),), rows, "assign" if overwrite else "add", False)


def scatter_nd_add(x, index, updates):
    at = (np.zeros(index.shape[:-1], int), *np.moveaxis(index, -1, 0))
    return written(x[None], at, updates, "add")[0]


def scatter_nd(index, updates, shape):
    return scatter_nd_add(np.zeros(shape, updates.dtype), index, updates)


def index_add(x, index, axis, value, alpha=1):
    return written(x, along(axis, x, index), value * alpha, "add")


def index_fill(x, index, axis, value):
    return written(x, along(axis, x, index), value)


def index_put(x, indices, value, accumulate=False):
    return written(x, tuple(indices), value, "add" if accumulate else "assign")


def put_along_axis(arr, indices, values, axis, reduce="assign", include_self=True, broadcast=True):
    at = list(np.indices(arr.shape if broadcast else indices.shape, sparse=True))
    at[axis] = indices
    if not broadcast:
        values = values[tuple(map(slice, indices.shape))]
    return written(arr, tuple(at), values, reduce, include_self)


def masked_scatter(x, mask, value):
    out, mask = map(np.array, np.broadcast_arrays(x, mask))
    out[mask] = value.ravel()[np.arange(mask.sum())]
    return out


def writes(*fields, **options):
    return selects(*fields, raises=IndexError, **options)


def folds(name, pattern, reference, domains, variants=({},), dtypes=NUMBERS, **options):
    return Row(name, pattern, reference, dtypes, domains, variants, conditioned=True,
               raises=IndexError, specials=specials.nonfinite, signed_zeros=False,
               **options)  # fmt: skip


def reductions(*names):
    return [
        {"axis": 1, "reduce": name, "include_self": own} for name in names for own in (True, False)
    ]


REPLACED = Unlike("Paddle gives a gradient to values that were replaced", gradient_only=True)
# Scatter adds its terms one by one, so rounding grows with their number. Sums of these are exact.
EIGHTHS = Domain(lambda *arguments: np.round(ANY.draw(*arguments) * 8) / 8)
ROWS_OF_A = (EIGHTHS, indices("a"), EIGHTHS)

ROWS = [
    writes("scatter", "a b, c, c b | a, c 1, c | a b, (), b | a, c, c+1", scatter,
           (ANY, distinct_indices("a"), ANY), paddle=[REPLACED]),
    writes("scatter", "a b, c+5, c+5 b", scatter, ROWS_OF_A, paddle=[REPLACED]),
    folds("scatter", "a b, c+3, c+3 b", scatter, ROWS_OF_A, only(overwrite=[False])),
    folds("scatter_nd_add", "a b, c 2, c | a b, c 2 1, c 2 b", scatter_nd_add,
          (ANY, coordinates("a", "b"), ANY), dtypes=ALL),
    folds("scatter_nd", "c 2, c, a b | c 1, c b, a b", scatter_nd,
          (coordinates("a", "b"), ANY, SHAPE), dtypes=ALL),
    folds("index_add", "a b, c, value=c b", index_add, ROWS_OF_A, only(axis=[0]), dtypes=ALL),
    folds("index_add", "b a 2, c, value=b c 2", index_add, (ANY, indices("a", "int32"), ANY),
          [{"axis": 1}, {"axis": -2, "alpha": 2}]),
    writes("index_fill", "a b, c, value=()", index_fill, ROWS_OF_A, only(axis=[0]),
           paddle=[REPLACED]),
    writes("index_fill", "b a, c", index_fill, ROWS_OF_A, [{"axis": -1, "value": 3}]),
    writes("index_put", "a b 2, [c, c], c 2 | a b, [c 1, 2], ()", index_put,
           (ANY, indices("a"), indices("b", from_end=True), ANY), paddle=[REPLACED]),
    writes("index_put", "a b, [a], b", index_put, (ANY, MASK, ANY)),
    folds("index_put", "a b, [c+3], c+3 b | a b, [c+3], 1", index_put, ROWS_OF_A,
          only(accumulate=[True])),
    writes("put_along_axis", "b a, b c, b c | b a, 1 c, () | b a, b 1, 1 1", put_along_axis,
           ROWS_OF_A, only(axis=(1, -1))),
    writes("put_along_axis", "a b+1, c b, c+1 b+2", put_along_axis, ROWS_OF_A,
           [{"axis": 0, "broadcast": False}]),
    folds("put_along_axis", "b a, b c+2, b c+2", put_along_axis, ROWS_OF_A,
          reductions("add", "mean")),
    folds("put_along_axis", "b a, b c+2, b c+2", put_along_axis, (ANY, indices("a"), UNIT),
          reductions("mul", "multiply"), REAL, longest=41),
    folds("put_along_axis", "b a, b c+2, b c+2", put_along_axis, (UNIT, indices("a"), DISTINCT),
          reductions("amax", "amin"), REAL),
    writes("masked_scatter", "a b, a b, a b | a b, b, a*b+1 | a, a, 1", masked_scatter,
           (ANY, MASK, ANY)),
]  # fmt: skip
