import numpy as np

from ..harness import specials
from ..harness.domains import ANY, DISTINCT, NONZERO, Domain, ascending, between, indices
from ..harness.dtypes import ALL, FLOATING, INTEGER, INTEGRAL, NUMBERS, REAL, always, inexact, same
from ..harness.row import Row, Unlike, each, only

MESSAGES = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide}


def fold(messages, targets, count, name):
    if np.any(targets >= count):
        raise IndexError
    function = {"max": np.maximum, "min": np.minimum}.get(name, np.add)
    result = np.zeros((count, *messages.shape[1:]), np.promote_types(messages.dtype, int))
    if function is not np.add:
        result[targets] = messages
    function.at(result, targets, messages)
    counts = np.bincount(targets, minlength=count).reshape(-1, *[1] * (messages.ndim - 1))
    return result / counts.clip(1) if name == "mean" else result


def segment(name):
    def reference(data, ids, out_size=None):
        return fold(data, ids, ids.max(initial=-1) + 1 if out_size is None else out_size, name)

    return reference


def rows_at(x, ids):
    if np.any(ids >= len(x)):
        raise IndexError
    return x[ids]


def combine(a, b, name):
    rank = max(a.ndim, b.ndim, 2)
    return MESSAGES[name](*(np.expand_dims(x, [*range(1, 1 + rank - x.ndim)]) for x in (a, b)))


def send_u_recv(x, sources, targets, reduce_op="sum", out_size=None):
    return fold(rows_at(x, sources), targets, out_size or len(x), reduce_op)


def send_ue_recv(x, y, sources, targets, message_op="add", reduce_op="sum", out_size=None):
    return fold(combine(rows_at(x, sources), y, message_op), targets, out_size or len(x), reduce_op)


def send_uv(x, y, sources, targets, message_op="add"):
    return combine(rows_at(x, sources), rows_at(y, targets), message_op)


def reindex_graph(x, neighbors, count, value_buffer=None, index_buffer=None):
    if count.sum() != len(neighbors):
        raise ValueError
    nodes = list(dict.fromkeys([*x, *neighbors]))
    numbers = {node: number for number, node in enumerate(nodes)}
    renumbered = [np.array([numbers[node] for node in part], int) for part in (neighbors, x)]
    return renumbered[0], np.repeat(renumbered[1], count), np.array(nodes, int)


def sample_neighbors(row, colptr, nodes, sample_size=-1, eids=None, return_eids=False, **_):
    stops = rows_at(colptr[1:], nodes)
    edges = [edge for pair in zip(colptr[nodes], stops, strict=True) for edge in range(*pair)]
    return row[edges], stops - colptr[nodes], *[eids[edges] for _ in range(return_eids)]


def row(name, pattern, reference, dtypes, domains, variants=({},), **options):
    options = {"conditioned": True, "specials": specials.nonfinite, "raises": IndexError} | options
    return Row(name, pattern, reference, dtypes, domains, variants, signed_zeros=False, **options)


def segments(name, dtypes, domain, paddle=(), **options):
    reference, sizes = segment(name), each(out_size=[3, 7])
    return [
        row(f"segment_{name}", "a b, a | a, a", reference, dtypes, (domain, ascending(IDS)),
            paddle=paddle, **options),
        row(f"segment_{name}", "a b 2, a", reference, dtypes, (domain, IDS), sizes,
            paddle=[Unlike("Paddle needs sorted ids, and has no out_size")], **options),
    ]  # fmt: skip


def spread(total):
    """Counts that add up to a size."""

    def draw(rng, shape, _, sizes):
        return np.bincount(
            rng.integers(0, shape[0], sizes[total]) if shape[0] else [], None, shape[0]
        )

    return Domain(draw, "int32", structured=True)


def _pointers(rng, shape, _, sizes):
    return np.sort(rng.integers(0, sizes["b"], shape, endpoint=True))


IDS = Domain(between(0, 4).draw, "int64")
NODES = indices("a")
EDGES = (indices("a", "int32"), indices("a", "int32"))
TRUNCATED = [Unlike("Paddle truncates the mean of integers", INTEGRAL)]
ONCE_PER_EDGE = [
    Unlike("Paddle gives each of several tied edges the whole gradient", gradient_only=True)
]
WEIGHTED = [*only(message_op=["sub", "div"]), {"message_op": "mul", "reduce_op": "mean"}]
EXACT_QUOTIENT = [
    Unlike(
        "Paddle adds 1e-12 to the divisor",
        ["float64"],
        lambda case: case.keywords["message_op"] == "div",
    )
]
EXTREMA = only(reduce_op=["max", "min"])
LABELS = Domain(lambda rng, shape, dtype, sizes: rng.permutation(max(9, *shape))[: shape[0]] % 120)
BUFFER = Domain(between(0, 0).draw, "int32")
POINTERS = Domain(_pointers, "int64", structured=True)
EDGE_IDS = Domain(between(0, 99).draw, "int64")

ROWS = [
    *segments("sum", ALL, ANY),
    *segments("mean", ALL, ANY, TRUNCATED, result=inexact),
    *segments("max", REAL, DISTINCT, ulps=0),
    *segments("min", REAL, DISTINCT, ulps=0),
    row("send_u_recv", "a b, c, c | a, c, c", send_u_recv, ALL, (ANY, NODES, NODES),
        each(out_size=[0, 9])),
    row("send_u_recv", "a b 2, c, c", send_u_recv, ALL, (ANY, *EDGES), only(reduce_op=["mean"]),
        result=inexact, paddle=TRUNCATED),
    row("send_u_recv", "a b, c, c", send_u_recv, REAL, (DISTINCT, *EDGES), EXTREMA, ulps=0,
        paddle=ONCE_PER_EDGE),
    # NumPy adds in sequence, so in double precision it is no reference for many edges to one node.
    row("send_ue_recv", "a b, c b, c, c | a, c, c, c", send_ue_recv, NUMBERS,
        (ANY, ANY, NODES, NODES), each(message_op=["mul"], out_size=[9]), longest=33),
    row("send_ue_recv", "a 2 b, c 2 1, c, c | a 2 1, c b, c, c | a b, c, c, c", send_ue_recv,
        FLOATING, (ANY, NONZERO, *EDGES), WEIGHTED, longest=33, paddle=EXACT_QUOTIENT),
    row("send_ue_recv", "a b, c b, c, c | a 2 b, c 2 1, c, c", send_ue_recv, ["float32"],
        (ANY, NONZERO, *EDGES), WEIGHTED),
    row("send_ue_recv", "a b, c b, c, c", send_ue_recv, FLOATING, (ANY, ANY, *EDGES), EXTREMA,
        longest=9),
    row("send_uv", "a b, d b, c, c | a, d, c, c | a 2 1, d b, c, c", send_uv, NUMBERS,
        (ANY, ANY, NODES, indices("d")), each(message_op=["sub", "mul"])),
    row("send_uv", "a b, a b, c, c", send_uv, FLOATING, (ANY, NONZERO, *EDGES),
        only(message_op=["div"]), paddle=EXACT_QUOTIENT),
    row("reindex_graph", "a, b, a | a, b, a, value_buffer=9, index_buffer=9", reindex_graph,
        INTEGER, (LABELS, between(0, 8), spread("b"), BUFFER, BUFFER), raises=ValueError,
        conditioned=False, specials=specials.none),
    row("sample_neighbors", "b, a+1, c, eids=b, perm_buffer=b", sample_neighbors, INTEGER,
        (between(0, 99), POINTERS, NODES, EDGE_IDS, EDGE_IDS),
        each(sample_size=[10**6], return_eids=[True]), conditioned=False, longest=101,
        result=(same, always("int32"), always("int64")), specials=specials.none,
        paddle=[Unlike("Paddle needs one dtype throughout", INTEGER[:-1])]),
]  # fmt: skip
