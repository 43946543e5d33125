"""Copies into another shape or order."""

import math

from inputs import Input
from operators import Operator, Shape, filled


def images(shape: Shape) -> dict[str, Input]:
    side = min(math.isqrt(math.prod(shape)), 32)
    return {"x": Input("normal", (1, math.prod(shape) // side**2, side, side))}


def pad(name: str, mode: str) -> Operator:
    widths = "((0, 0), (0, 0), (1, 1), (1, 1))"
    return Operator(
        name,
        images,
        paddle=f"F.pad(x, [1, 1, 1, 1], '{mode}')",
        torch=f"F.pad(x, (1, 1, 1, 1), '{mode}')",
        jax=f"jnp.pad(x, {widths}, '{mode}')",
        numpy=f"np.pad(x, {widths}, '{mode}')",
        gradients=("x",),
    )


OPERATORS = (
    Operator(
        "concat",
        filled(x="normal", y="uniform"),
        paddle="paddle.concat([x, y], 1)",
        torch="torch.cat([x, y], 1)",
        jax="jnp.concatenate([x, y], 1)",
        numpy="np.concatenate([x, y], 1)",
        gradients=("x", "y"),
    ),
    pad("pad", "constant"),
    pad("pad_reflect", "reflect"),
    Operator(
        "transpose",
        filled(x="normal"),
        paddle="x.t().contiguous()",
        torch="x.t().contiguous()",
        jax="x.T",
        numpy="x.T.copy()",
        gradients=("x",),
    ),
    Operator(
        "roll",
        filled(x="normal"),
        paddle="paddle.roll(x, [3, 3], [0, 1])",
        torch="torch.roll(x, (3, 3), (0, 1))",
        jax="jnp.roll(x, (3, 3), (0, 1))",
        numpy="np.roll(x, (3, 3), (0, 1))",
        gradients=("x",),
    ),
    Operator(
        "tril",
        filled(x="normal"),
        paddle="paddle.tril(x)",
        torch="torch.tril(x)",
        jax="jnp.tril(x)",
        numpy="np.tril(x)",
        gradients=("x",),
    ),
)
