"""Hand-written compositions, to time `jit.to_static` beside `torch.compile` and `jax.jit`.

Each is written once, as a user would, from operators that the three libraries spell alike: `xp` is
`paddle`, `torch` or `jax.numpy`, and `sigmoid` is passed in because JAX keeps it elsewhere.
"""

import math
from collections.abc import Callable
from typing import Any

from inputs import Input
from operators import Operator, Shape, filled

Tensor = Any


def focal_loss(xp: Any, sigmoid: Callable, x: Tensor, y: Tensor) -> Tensor:
    p = sigmoid(x)
    entropy = xp.clip(x, min=0) - x * y + xp.log1p(xp.exp(-xp.abs(x)))
    p_true = p * y + (1 - p) * (1 - y)
    alpha = 0.25 * y + 0.75 * (1 - y)
    return (alpha * (1 - p_true) ** 2 * entropy).mean()


def gelu(xp: Any, _: Callable, x: Tensor) -> Tensor:
    return 0.5 * x * (1 + xp.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


def layer_norm(xp: Any, _: Callable, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    centred = x - x.mean(-1)[:, None]
    variance = (centred**2).mean(-1)[:, None]
    return centred / xp.sqrt(variance + 1e-5) * weight + bias


def rms_norm(xp: Any, _: Callable, x: Tensor, weight: Tensor) -> Tensor:
    return x / xp.sqrt((x * x).mean(-1)[:, None] + 1e-6) * weight


def cross_entropy(xp: Any, _: Callable, x: Tensor, y: Tensor) -> Tensor:
    shifted = x - xp.amax(x, -1)[:, None]
    log_p = shifted - xp.log(xp.exp(shifted).sum(-1))[:, None]
    return -(y * log_p).sum(-1).mean()


def swiglu(_: Any, sigmoid: Callable, gate: Tensor, up: Tensor) -> Tensor:
    return gate * sigmoid(gate) * up


def lstm_gates(xp: Any, sigmoid: Callable, gates: Tensor, cell: Tensor) -> Tensor:
    width = cell.shape[1]
    i, f, g, o = (gates[:, k * width : (k + 1) * width] for k in range(4))
    cell = sigmoid(f) * cell + sigmoid(i) * xp.tanh(g)
    return sigmoid(o) * xp.tanh(cell)


def box_iou(xp: Any, _: Callable, a: Tensor, b: Tensor) -> Tensor:
    def area(boxes: Tensor) -> Tensor:
        return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])

    low = xp.maximum(a[:, None, :2], b[None, :, :2])
    high = xp.minimum(a[:, None, 2:], b[None, :, 2:])
    sides = xp.clip(high - low, min=0)
    overlap = sides[..., 0] * sides[..., 1]
    return overlap / (area(a)[:, None] + area(b)[None, :] - overlap)


def dice_loss(_: Any, sigmoid: Callable, x: Tensor, y: Tensor) -> Tensor:
    p = sigmoid(x)
    return (1 - (2 * (p * y).sum(-1) + 1) / (p.sum(-1) + y.sum(-1) + 1)).mean()


def adam(xp: Any, _: Callable, w: Tensor, grad: Tensor, m: Tensor, v: Tensor) -> tuple[Tensor, ...]:
    m = 0.9 * m + 0.1 * grad
    v = 0.999 * v + 0.001 * grad * grad
    return w - 1e-3 * (m / (1 - 0.9**10)) / (xp.sqrt(v / (1 - 0.999**10)) + 1e-8), m, v


def with_columns(*names: str) -> Callable[[Shape], dict[str, Input]]:
    """`x`, and for each name a value for each of its columns."""
    return lambda shape: (
        {"x": Input("normal", shape)} | {name: Input("uniform", shape[1:]) for name in names}
    )


def gates_and_cell(shape: Shape) -> dict[str, Input]:
    return {"gates": Input("normal", shape), "cell": Input("uniform", (shape[0], shape[1] // 4))}


def boxes(shape: Shape) -> dict[str, Input]:
    def corners(x: Any) -> Any:
        return x.reshape(-1, 2, 2).cumsum(1).reshape(-1, 4)

    return {
        "a": Input("probability", (shape[0], 4), prepare=corners),
        "b": Input("seed", (shape[1], 4), prepare=lambda x: corners(x - 0.5)),
    }


def composition(function: Callable, inputs: Callable, *leaves: str) -> Operator:
    call = f"{function.__name__}({{}}, {', '.join(inputs((8, 8)))})"
    return Operator(
        function.__name__,
        inputs,
        paddle=call.format("paddle, F.sigmoid"),
        torch=call.format("torch, torch.sigmoid"),
        jax=call.format("jnp, jax.nn.sigmoid"),
        gradients=leaves,
        helpers=(function,),
        modes=("backward" if leaves else "forward",),
    )


OPERATORS = (
    composition(focal_loss, filled(x="normal", y="bit"), "x"),
    composition(gelu, filled(x="normal"), "x"),
    composition(layer_norm, with_columns("weight", "bias"), "x", "weight", "bias"),
    composition(rms_norm, with_columns("weight"), "x", "weight"),
    composition(cross_entropy, filled(x="normal", y="probability"), "x"),
    composition(swiglu, filled(gate="normal", up="uniform"), "gate", "up"),
    composition(lstm_gates, gates_and_cell, "gates", "cell"),
    composition(box_iou, boxes, "a", "b"),
    composition(dice_loss, filled(x="normal", y="bit"), "x"),
    composition(adam, filled(w="weight", grad="normal", m="uniform", v="probability")),
)
