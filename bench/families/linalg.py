"""Products, norms and factorisations."""

import math
from collections.abc import Callable

import numpy as np

from inputs import Input
from operators import Operator, Shape, everywhere, filled


def heads(shape: Shape) -> dict[str, Input]:
    """Queries and keys as [batch, position, head, feature]."""
    side = min(shape[1], 64)
    batch = max(math.prod(shape) // (2 * side * side), 1)
    return {name: Input("normal", (batch, side, 2, side)) for name in "xy"}


def batches(side: int) -> Callable[[Shape], dict[str, Input]]:
    def inputs(shape: Shape) -> dict[str, Input]:
        size = min(shape[1], side)
        return {name: Input("normal", (math.prod(shape) // size**2, size, size)) for name in "xy"}

    return inputs


def layer(shape: Shape) -> dict[str, Input]:
    """A small layer, whose cost is mostly that of the call."""
    return {
        "x": Input("normal", (32, 64)),
        "y": Input("weight", (64, 128)),
        "b": Input("weight", (128,)),
    }


def points(shape: Shape) -> dict[str, Input]:
    return {"x": Input("normal", (shape[0], 32)), "y": Input("uniform", (shape[1], 32))}


def positive_definite(values: np.ndarray) -> np.ndarray:
    size = values.shape[-1]
    return values @ values.swapaxes(-1, -2) / size + np.eye(size)


def systems(shape: Shape) -> dict[str, Input]:
    matrices = batches(16)(shape)["x"].shape
    return {
        "x": Input("normal", matrices, prepare=positive_definite),
        "y": Input("uniform", matrices),
    }


def in_each(call: str) -> dict[str, str]:
    modules = {"paddle": "paddle", "torch": "torch", "jax": "jnp", "numpy": "np"}
    return {column: f"{module}.{call}" for column, module in modules.items()}


SMALL = ("64", "262k")
BOTH = ("x", "y")

OPERATORS = (
    Operator("bmm", batches(64), **everywhere("x @ y"), gradients=BOTH),
    Operator("bmm_4x4", batches(4), **everywhere("x @ y"), gradients=BOTH, sizes=("262k",)),
    Operator(
        "addmm",
        layer,
        paddle="paddle.addmm(b, x, y)",
        torch="torch.addmm(b, x, y)",
        jax="x @ y + b",
        numpy="x @ y + b",
        gradients=("x", "y", "b"),
        sizes=("64",),
    ),
    Operator(
        "einsum",
        heads,
        **in_each("einsum('bqhd,bkhd->bhqk', x, y)")
        | {"numpy": "np.einsum('bqhd,bkhd->bhqk', x, y, optimize=x.size > 999)"},
        gradients=BOTH,
        sizes=SMALL,
    ),
    Operator("norm", filled(x="normal"), **in_each("linalg.norm(x, axis=1)"), gradients=("x",)),
    Operator(
        "cdist",
        points,
        paddle="paddle.cdist(x, y)",
        torch="torch.cdist(x, y)",
        jax="jnp.sqrt((x * x).sum(1)[:, None] + (y * y).sum(1) - 2 * x @ y.T)",
        numpy="np.sqrt((x * x).sum(1)[:, None] + (y * y).sum(1) - 2 * x @ y.T)",
        gradients=BOTH,
        sizes=SMALL,
    ),
    Operator("solve", systems, **in_each("linalg.solve(x, y)"), gradients=BOTH, sizes=SMALL),
    Operator(
        "cholesky",
        lambda shape: {"x": systems(shape)["x"]},
        **in_each("linalg.cholesky(x)"),
        gradients=("x",),
        sizes=SMALL,
    ),
)
