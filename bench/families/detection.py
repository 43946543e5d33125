"""Warping, and the steps of a detector. PyTorch keeps the latter in torchvision, not timed here."""

import math
from collections.abc import Callable

import numpy as np

from inputs import Input
from operators import Operator, Shape


def images(shape: Shape, channels: int) -> Input:
    """Two square ones, with about as many elements as `shape`."""
    side = max(math.isqrt(math.prod(shape) // (2 * channels)), 2)
    return Input("normal", (2, channels, side, side))


def flow(noise: np.ndarray) -> np.ndarray:
    """The identity grid, moved by a few pixels."""
    centers = np.linspace(-1, 1, noise.shape[1])
    return np.stack(np.meshgrid(centers, centers), -1) + noise * 4 / len(centers)


def warp(name: str, channels: int) -> Operator:
    def inputs(shape: Shape) -> dict[str, Input]:
        x = images(shape, channels)
        return {"x": x, "y": Input("normal", (2, *x.shape[2:], 2), prepare=flow)}

    call = "F.grid_sample(x, y, align_corners=False)"
    return Operator(name, inputs, paddle=call, torch=call, gradients=("x", "y"))


def boxes(count: int, extent: float) -> Input:
    def corners(values: np.ndarray) -> np.ndarray:
        low = values[:, :2] * 0.75
        # Paddle's gradient is wrong for a box smaller than a pixel.
        return np.hstack([low, low + values[:, 2:] * 0.25 + 1 / extent]) * extent

    return Input("probability", (count, 4), prepare=corners)


def regions(shape: Shape) -> dict[str, Input]:
    x = images(shape, min(shape[1], 256))
    each = max(shape[0] // 16, 1)
    counts = Input("bit", (2,), "int32", prepare=lambda values: np.full(2, each))
    return {"x": x, "b": boxes(2 * each, x.shape[2]), "n": counts}


def candidates(shape: Shape) -> dict[str, Input]:
    return {"b": boxes(2 * shape[0], 800), "s": Input("normal", (2 * shape[0],))}


def deformation(shape: Shape) -> dict[str, Input]:
    channels = min(shape[1], 64)
    x = images(shape, channels)
    return {
        "x": x,
        "y": Input("normal", (2, 18, *x.shape[2:])),
        "w": Input("weight", (channels, channels, 3, 3)),
    }


def detector(
    name: str, inputs: Callable[[Shape], dict[str, Input]], arguments: str, *gradients: str
) -> Operator:
    return Operator(
        name,
        inputs,
        paddle=f"paddle.vision.ops.{name}({arguments})",
        gradients=gradients,
        memory_bound=False,
        sizes=("64", "262k", "1M"),
        modes=("forward", "backward") if gradients else ("forward",),
    )


OPERATORS = (
    warp("grid_sample", 32),
    warp("grid_sample_rgb", 3),
    detector("roi_align", regions, "x, b, n, 7", "x"),
    detector("roi_pool", regions, "x, b, n, 7", "x"),
    detector("nms", candidates, "b, 0.5, s"),
    detector("deform_conv2d", deformation, "x, y, w, padding=1", "x", "y", "w"),
)
