"""Lookups and scatters."""

import math

from inputs import Input
from operators import Operator, Shape


def positions(shape: tuple[int, ...], size: int) -> Input:
    """Uniform positions below `size`, with repeats."""
    return Input("uniform", shape, "int64", lambda values: (values + 3) / 6.001 * size)


def table(shape: Shape) -> dict[str, Input]:
    """Rows of at most 128 numbers, and as many ids."""
    width = min(shape[1], 128)
    rows = math.prod(shape) // width
    return {"x": Input("normal", (rows, width)), "i": positions((rows,), rows)}


def updates(shape: Shape) -> dict[str, Input]:
    inputs = table(shape)
    return inputs | {"u": Input("uniform", inputs["x"].shape)}


def elements(shape: Shape) -> dict[str, Input]:
    return {"x": Input("normal", shape), "i": positions(shape, shape[1])}


OPERATORS = (
    Operator(
        "embedding",
        table,
        paddle="F.embedding(i, x)",
        torch=("F.embedding(i, x)", "x.index_select(0, i)"),
        jax="x[i]",
        numpy="x.take(i, 0)",
        gradients=("x",),
    ),
    Operator(
        "gather",
        table,
        paddle="paddle.gather(x, i)",
        torch="x.index_select(0, i)",
        jax="x[i]",
        numpy="x.take(i, 0)",
        gradients=("x",),
    ),
    Operator(
        "index_select",
        lambda shape: {"x": Input("normal", shape), "i": positions(shape[1:], shape[1])},
        paddle="paddle.index_select(x, i, 1)",
        torch="x.index_select(1, i)",
        jax="x[:, i]",
        numpy="x.take(i, 1)",
        gradients=("x",),
    ),
    Operator(
        "take_along_axis",
        elements,
        paddle="paddle.take_along_axis(x, i, 1)",
        torch="x.gather(1, i)",
        jax="jnp.take_along_axis(x, i, 1)",
        numpy="np.take_along_axis(x, i, 1)",
        gradients=("x",),
    ),
    Operator(
        "index_add",
        updates,
        paddle="paddle.index_add(x, i, 0, u)",
        torch="x.index_add(0, i, u)",
        jax="x.at[i].add(u)",
        gradients=("x", "u"),
    ),
    # No row is written twice, since the libraries then differ in their gradients.
    Operator(
        "scatter",
        lambda shape: (
            updates(shape)
            | {"i": Input("normal", table(shape)["i"].shape, "int64", lambda x: x.argsort())}
        ),
        paddle="paddle.scatter(x, i, u)",
        torch="x.index_copy(0, i, u)",
        jax="x.at[i].set(u)",
        gradients=("x", "u"),
    ),
)
