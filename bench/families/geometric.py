"""Segments, and messages on a graph with 16 edges to a node."""

import math

import numpy as np

from inputs import Input
from operators import Operator, Shape

DEGREE = 16


def sizes(shape: Shape) -> tuple[int, int, int]:
    """Nodes, edges and features, with as many elements on the edges as `shape` has."""
    features = min(shape[1], 64)
    edges = math.prod(shape) // features
    return math.ceil(edges / DEGREE), edges, features


def segments(shape: Shape) -> dict[str, Input]:
    _, edges, features = sizes(shape)
    ids = Input("bit", (edges,), "int64", lambda bits: np.arange(len(bits)) // DEGREE)
    return {"x": Input("normal", (edges, features)), "ids": ids}


def graph(shape: Shape) -> dict[str, Input]:
    nodes, edges, features = sizes(shape)

    def ends(pattern: str) -> Input:
        return Input(pattern, (edges,), "int64", lambda draws: np.argsort(draws) // DEGREE)

    return {"x": Input("normal", (nodes, features)), "src": ends("uniform"), "dst": ends("weight")}


def weighted_graph(shape: Shape) -> dict[str, Input]:
    return graph(shape) | {"w": Input("probability", (sizes(shape)[1], 1))}


COUNT = f"(len(ids) + {DEGREE - 1}) // {DEGREE}"
ROWS = f"x.new_zeros({COUNT}, x.shape[1])"

OPERATORS = (
    Operator(
        "segment_sum",
        segments,
        "paddle.geometric.segment_sum(x, ids)",
        f"{ROWS}.index_add_(0, ids, x)",
        f"jax.ops.segment_sum(x, ids, {COUNT}, indices_are_sorted=True)",
        None,
        gradients=("x",),
    ),
    Operator(
        "segment_max",
        segments,
        "paddle.geometric.segment_max(x, ids)",
        f"{ROWS}.scatter_reduce_(0, ids[:, None].expand_as(x), x, 'amax', include_self=False)",
        f"jax.ops.segment_max(x, ids, {COUNT}, indices_are_sorted=True)",
        None,
        gradients=("x",),
    ),
    Operator(
        "send_u_recv",
        graph,
        "paddle.geometric.send_u_recv(x, src, dst)",
        "torch.zeros_like(x).index_add_(0, dst, x.index_select(0, src))",
        "jax.ops.segment_sum(x[src], dst, len(x))",
        None,
        gradients=("x",),
    ),
    Operator(
        "send_ue_recv",
        weighted_graph,
        "paddle.geometric.send_ue_recv(x, w, src, dst, 'mul')",
        "torch.zeros_like(x).index_add_(0, dst, x.index_select(0, src) * w)",
        "jax.ops.segment_sum(x[src] * w, dst, len(x))",
        None,
        gradients=("x", "w"),
    ),
)
