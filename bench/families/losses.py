"""Softmax, losses, norms and attention."""

import math

from inputs import Input
from operators import Operator, Shape, filled


def labelled(shape: Shape) -> dict[str, Input]:
    labels = Input("class", shape[:1], "int64", lambda ids: ids % shape[1])
    return {"x": Input("normal", shape), "y": labels}


def with_parameters(x: tuple[int, ...], count: int) -> dict[str, Input]:
    return {"x": Input("normal", x), "w": Input("seed", (count,)), "b": Input("weight", (count,))}


def images(shape: Shape) -> dict[str, Input]:
    """As many elements as `shape`, in the batches and channels of a convolutional network."""
    batch, channels = (16, 64) if shape[0] > 8 else (2, 2)
    side = math.isqrt(math.prod(shape) // batch // channels)
    running = {"m": Input("weight", (channels,)), "v": Input("seed", (channels,))}
    return with_parameters((batch, channels, side, side), channels) | running


def sequences(shape: Shape) -> dict[str, Input]:
    """[batch, length, heads, width], with about as many scores as `shape` has elements."""
    sizes = (2, math.isqrt(math.prod(shape) // 16), 8, 64) if shape[0] > 8 else (1, 8, 1, 8)
    patterns = {"q": "normal", "k": "weight", "v": "uniform"}
    return {name: Input(pattern, sizes) for name, pattern in patterns.items()}


def attention(name: str, is_causal: bool) -> Operator:
    arguments = "".join(f"{x}.transpose(1, 2), " for x in "qkv") + f"is_causal={is_causal}"
    return Operator(
        name,
        sequences,
        paddle=f"F.scaled_dot_product_attention(q, k, v, is_causal={is_causal})",
        torch=f"F.scaled_dot_product_attention({arguments}).transpose(1, 2)",
        jax=f"jax.nn.dot_product_attention(q, k, v, is_causal={is_causal})",
        gradients=("q", "k", "v"),
        memory_bound=False,
    )


PER_CHANNEL = " * w[:, None, None] + b[:, None, None]"

OPERATORS = (
    Operator(
        "log_softmax",
        filled(x="normal"),
        paddle="F.log_softmax(x, -1)",
        torch="torch.log_softmax(x, -1)",
        jax="jax.nn.log_softmax(x, -1)",
        numpy="special.log_softmax(x, -1)",
        gradients={"x": "g - np.exp(out) * g.sum(-1, keepdims=True)"},
    ),
    Operator(
        "cross_entropy",
        labelled,
        paddle="F.cross_entropy(x, y)",
        torch="F.cross_entropy(x, y)",
        jax="(jax.nn.logsumexp(x, -1) - jnp.take_along_axis(x, y[:, None], -1)[:, 0]).mean()",
        gradients=("x",),
    ),
    Operator(
        "binary_cross_entropy_with_logits",
        filled(x="normal", y="bit"),
        paddle="F.binary_cross_entropy_with_logits(x, y)",
        torch="F.binary_cross_entropy_with_logits(x, y)",
        jax="(jax.nn.softplus(x) - x * y).mean()",
        gradients=("x",),
    ),
    Operator(
        "layer_norm",
        lambda shape: with_parameters(shape, shape[1]),
        paddle="F.layer_norm(x, w.shape, w, b)",
        torch="F.layer_norm(x, w.shape, w, b)",
        jax="jax.nn.standardize(x) * w + b",
        gradients=("x", "w", "b"),
    ),
    Operator(
        "batch_norm",
        images,
        paddle="F.batch_norm(x, m, v, w, b, True, 1.0)",
        torch="F.batch_norm(x, m, v, w, b, True, 0.0)",
        jax="jax.nn.standardize(x, (0, 2, 3))" + PER_CHANNEL,
        gradients=("x", "w", "b"),
    ),
    Operator(
        "batch_norm_inference",
        images,
        paddle="F.batch_norm(x, m, v, w, b)",
        torch="F.batch_norm(x, m, v, w, b)",
        jax="(x - m[:, None, None]) * lax.rsqrt(v + 1e-5)[:, None, None]" + PER_CHANNEL,
        modes=("forward",),
    ),
    attention("attention", is_causal=False),
    attention("causal_attention", is_causal=True),
)
