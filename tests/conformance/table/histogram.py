import numpy as np

from ..harness import specials
from ..harness.domains import ANY, POSITIVE, Domain, among, between, constant, prepared
from ..harness.dtypes import FLOATING, INTEGER, REAL, always
from ..harness.row import ByCall, Row, Unlike, each


def own_range(x):
    return (float(x.min()), float(x.max())) if x.size else (0, 1)


def bincount(x, weights=None, minlength=0):
    if np.any(x < 0):
        raise IndexError
    return np.bincount(x, weights, minlength)


def histogram(x, bins=100, min=0, max=0, weight=None, density=False):
    low, high = own_range(x) if min == max else (min, max)
    span = (low - 1, high + 1) if low == high else (low, high)
    weight = None if weight is None else weight * 1.0
    return np.histogram(x * 1.0, bins, span, weights=weight, density=density)[0]


def histogram_bin_edges(x, bins=100, min=0, max=0):
    return np.histogram_bin_edges([], bins, own_range(x) if min == max == 0 else (min, max))


def histogramdd(x, bins=10, ranges=None, density=False, weights=None):
    points = x.reshape(-1, x.shape[-1])
    ranges = None if ranges is None else np.reshape(ranges, (-1, 2))
    weights = None if weights is None else weights.ravel()
    return np.histogramdd(points, bins, ranges, density, weights)


def tallied(case):
    return "float32" if len(case.operands) > 1 or case.keywords.get("density") else "int64"


def row(*fields, **options):
    return Row(*fields, specials=specials.none, **options)


# Every dtype holds these and the edges between them exactly, so no rounding decides a bin.
POINTS = constant(among(0, 1, 2, 3, 4))
IDS = Domain(between(0, 5).draw, "int64")
EDGES = constant(prepared(lambda x: np.cumsum(np.ceil(x)) - 1, between(0.1, 1.9)))
RANGES = [{"bins": 4}, {"bins": 8, "min": 1, "max": 3}, {"bins": 2, "min": -2, "max": 2}]
NO_GRADIENT = [Unlike("Paddle gives the weights no gradient", gradient_only=True)]
CELLS = {"bins": [2, 4], "ranges": [0.0, 4.0, 1.0, 3.0]}

ROWS = [
    row("bincount", "a", bincount, INTEGER, between(0, 5), each(minlength=[2, 9]),
        result=always("int64")),
    row("bincount", "a", bincount, INTEGER[1:], among(-1, 3), result=always("int64"),
        raises=IndexError),
    row("bincount", "a, a", bincount, REAL, (IDS, ANY), conditioned=True, paddle=NO_GRADIENT,
        result=lambda dtype: dtype if dtype in FLOATING else "float64"),
    row("histogram", "a b | ()", histogram, REAL, POINTS,
        [*RANGES, RANGES[1] | {"density": True}], result=ByCall(tallied)),
    row("histogram", "a b, weight=a b", histogram, REAL, (POINTS, POSITIVE),
        [RANGES[1], {"bins": 2, "max": 8, "density": True}], result=ByCall(tallied),
        paddle=NO_GRADIENT),
    row("histogram_bin_edges", "a b | ()", histogram_bin_edges, REAL, constant(ANY),
        [{}, *RANGES, {"bins": 2, "min": 1, "max": 1}], result=always("float32"), magnitude=4,
        differentiable=False),
    row("histogramdd", "a b 2", histogramdd, FLOATING, POINTS,
        [{"bins": 4}, CELLS, CELLS | {"density": True}], differentiable=False),
    row("histogramdd", "a b 2, bins=[c+1, 3], weights=a b", histogramdd, FLOATING,
        (POINTS, EDGES, EDGES, POSITIVE), constant_outputs=(1, 2), longest=31,
        paddle=[Unlike("Paddle takes edges only in a tuple")]),
    row("histogramdd", "a 2, weights=a", histogramdd, FLOATING, (POINTS, POSITIVE), [CELLS],
        constant_outputs=(1, 2), paddle=NO_GRADIENT),
]  # fmt: skip
