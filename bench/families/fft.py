"""Fourier transforms."""

import math
from collections.abc import Callable

import numpy as np

from inputs import Input
from operators import Operator, Shape, filled


def transform(
    name: str, call: str, inputs: Callable[[Shape], dict[str, Input]], backward: bool = True
) -> Operator:
    """`call` is the same in every library."""
    modules = {"paddle": "paddle", "torch": "torch", "jax": "jnp", "numpy": "np"}
    cells = {column: f"{module}.fft.{call}" for column, module in modules.items()}
    modes = ("forward", "backward") if backward else ("forward",)
    return Operator(name, inputs, **cells, gradients=("x",), memory_bound=False, modes=modes)


def one_signal(shape: Shape) -> dict[str, Input]:
    return {"x": Input("normal", (math.prod(shape),))}


def prime_lengths(shape: Shape) -> dict[str, Input]:
    return {"x": Input("normal", (shape[0], {8: 7, 512: 509, 2048: 2039}[shape[1]]))}


def recordings(shape: Shape) -> dict[str, Input]:
    return {
        "x": Input("normal", (8, math.prod(shape) // 32)),
        "w": Input("normal", (400,), prepare=lambda values: np.hanning(len(values))),
    }


OPERATORS = (
    transform("rfft", "rfft(x)", filled(x="normal")),
    # JAX's gradient for a complex input is the conjugate of the others'.
    transform("fft", "fft(x)", filled("complex64", x="normal"), backward=False),
    transform("irfft", "irfft(x, x.shape[1])", filled("complex64", x="normal"), backward=False),
    transform("rfft2", "rfft2(x)", filled(x="normal")),
    transform("rfft_long", "rfft(x)", one_signal),
    transform("rfft_prime", "rfft(x)", prime_lengths),
    Operator(
        "stft",
        recordings,
        paddle="paddle.signal.stft(x, 400, 160, window=w)",
        torch="torch.stft(x, 400, 160, window=w, return_complex=True)",
        gradients=("x",),
        memory_bound=False,
        sizes=("262k", "4M"),
    ),
)
