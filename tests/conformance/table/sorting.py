import numpy as np

from ..harness import specials
from ..harness.domains import ANY, DISTINCT, TIED, among, ascending, between, constant, indices
from ..harness.dtypes import REAL, always, same
from ..harness.row import ByCall, Row, Unlike, each, only


def argsort(x, axis=-1, descending=False, stable=False):
    if x.ndim == 0:
        return np.zeros((), int)
    if not descending:
        return np.argsort(x, axis, kind="stable")
    # Mirrored twice, so that equal elements keep their order.
    return x.shape[axis] - 1 - np.flip(np.argsort(np.flip(x, axis), axis, kind="stable"), axis)


def sort(x, axis=-1, **keywords):
    return np.take_along_axis(x, argsort(x, axis, **keywords), axis) if x.ndim else x


def topk(x, k, axis=-1, largest=True, sorted=True):
    if x.ndim == 0:
        return x, 0
    if k > x.shape[axis]:
        raise ValueError
    positions = np.delete(argsort(x, axis, largest), slice(k, None), axis)
    return np.take_along_axis(x, positions, axis), positions


def chosen(x, positions, axis, keepdim):
    both = np.take_along_axis(x, positions, axis), positions
    return both if keepdim else [part.squeeze(axis) for part in both]


def kthvalue(x, k, axis=-1, keepdim=False):
    if x.ndim == 0:
        return x, 0
    return chosen(x, np.take(topk(x, k, axis, False)[1], [k - 1], axis), axis, keepdim)


def mode(x, axis=-1, keepdim=False):
    def position(lane):
        _, lasts, counts = np.unique(lane[::-1], True, False, True, equal_nan=False)
        return len(lane) - 1 - lasts[counts.argmax()]

    if x.ndim == 0:
        return x, 0
    positions = x.argmax(axis, keepdims=True)
    if x.size:
        positions = np.expand_dims(np.apply_along_axis(position, axis, x), axis)
    return chosen(x, positions, axis, keepdim)


def searchsorted(sequence, values, out_int32=False, right=False, side=None, sorter=None):
    side = side or ("right" if right else "left")
    if sequence.ndim == 1:
        return np.searchsorted(sequence, values, side, sorter)
    rows = [np.searchsorted(*pair, side) for pair in zip(sequence, values, strict=True)]
    return np.array(rows, int).reshape(values.shape)


def choice(name, pattern, reference, domain, variants, **options):
    options = {"ulps": 0, "raises": ValueError, "result": (same, always("int64"))} | options
    return Row(name, pattern, reference, REAL, domain, variants, **options)


STEPS = ascending(among(0, 1, 2))
SCALAR = [
    Unlike(
        "Paddle's gradient of a 0-D tensor is always 1",
        gradient_only=True,
        when=lambda case: not case.operands[0].shape,
    )
]
SIDES = each(right=[True], out_int32=[True])
PLACES = ByCall(lambda case: "int32" if case.keywords.get("out_int32") else "int64")
TOPS = [{"k": 1}, {"k": 2, "axis": 0}, {"k": 3, "axis": 1, "largest": False}, {"k": 0}]
KTHS = [{"k": 1}, {"k": 2, "axis": 0}, {"k": 3, "axis": 1, "keepdim": True}]
FIRST_OF_TIES = [Unlike("Paddle orders equal elements arbitrarily")]
ORDERS = each(axis=(0, 1), descending=[True])
STABLE = [{"stable": True}, {"stable": True, "descending": True}]

ROWS = [
    Row("argsort", "a b c", argsort, REAL, DISTINCT, ORDERS, result=always("int64")),
    Row("argsort", "a | ()", argsort, REAL, TIED, STABLE, result=always("int64")),
    Row("sort", "a b c", sort, REAL, DISTINCT, ORDERS, ulps=0),
    Row("sort", "a | ()", sort, REAL, DISTINCT, STABLE, ulps=0),
    choice("topk", "a b c", topk, DISTINCT, TOPS),
    choice("topk", "a | ()", topk, DISTINCT, [{"k": 1, "sorted": False}]),
    choice("topk", "a+40", topk, constant(TIED), only(k=[3, 40]), paddle=FIRST_OF_TIES),
    choice("kthvalue", "a b c", kthvalue, DISTINCT, KTHS),
    choice("kthvalue", "a | ()", kthvalue, DISTINCT, KTHS[:1], paddle=SCALAR),
    choice("kthvalue", "a+40", kthvalue, constant(TIED), only(k=[30]), paddle=FIRST_OF_TIES),
    choice("mode", "a b c | ()", mode, DISTINCT, each(axis=[0], keepdim=[True]), longest=41,
           specials=specials.none, paddle=SCALAR),
    choice("mode", "2 a+4", mode, constant(TIED), [{}], specials=specials.none),
    Row("searchsorted", "a b, a c | b, a c | a, ()", searchsorted, REAL,
        (ascending(between(0, 4)), ANY), [*SIDES, {"side": "right"}], result=PLACES),
    Row("searchsorted", "a, b", searchsorted, REAL, (STEPS, TIED), SIDES, result=PLACES),
    Row("searchsorted", "a, b, sorter=a", searchsorted, REAL, (ANY, ANY, indices("a")),
        prepare=lambda sequence, values, _: (sequence, values, np.argsort(sequence)),
        result=PLACES),
    Row("bucketize", "a b, c", lambda x, sequence, **options: searchsorted(sequence, x, **options),
        REAL, (TIED, STEPS), SIDES, result=PLACES),
]  # fmt: skip
