"""Reductions, scans, sorting and searching."""

import numpy as np

from inputs import Input
from operators import Operator, Shape, filled

X = filled(x="normal")


def ordering(
    name: str, paddle: str, torch: str, jax: str, numpy: str, smooth: bool = False
) -> Operator:
    gradients = ("x",) if smooth else ()
    return Operator(name, X, paddle, torch, jax, numpy, gradients=gradients, memory_bound=False)


def sequence_and_values(shape: Shape) -> dict[str, Input]:
    return {"s": Input("uniform", (shape[1],), prepare=np.sort), "x": Input("normal", shape)}


OPERATORS = (
    Operator("argmax", X, "x.argmax(1)", "x.argmax(1)", "x.argmax(1)", "x.argmax(1)"),
    Operator(
        "var", X, "x.var(1)", "x.var(1)", "x.var(1, ddof=1)", "x.var(1, ddof=1)", gradients=("x",)
    ),
    ordering(
        "topk",
        "x.topk(5)[0]",
        "x.topk(5)[0]",
        "jax.lax.top_k(x, 5)[0]",
        "-np.sort(np.partition(-x, 4)[:, :5])",
        smooth=True,
    ),
    ordering("sort", "x.sort(1)", "x.sort(1)[0]", "jnp.sort(x, 1)", "np.sort(x, 1)"),
    ordering(
        "argsort",
        "x.argsort(1, stable=True)",
        "x.argsort(dim=1, stable=True)",
        "jnp.argsort(x, 1)",
        "np.argsort(x, 1, kind='stable')",
    ),
    ordering("median", "x.median(1)", "x.quantile(0.5, 1)", "jnp.median(x, 1)", "np.median(x, 1)"),
    ordering(
        "cummax",
        "x.cummax(1)[0]",
        "x.cummax(1)[0]",
        "jax.lax.cummax(x, 1)",
        "np.maximum.accumulate(x, 1)",
    ),
    Operator(
        "searchsorted",
        sequence_and_values,
        "paddle.searchsorted(s, x)",
        "torch.searchsorted(s, x)",
        "jnp.searchsorted(s, x)",
        "np.searchsorted(s, x)",
        memory_bound=False,
    ),
)
