"""Convolution, pooling and resizing, on square images with the channels first."""

import math
from collections.abc import Callable

from inputs import Input
from operators import Operator, Shape


def images(shape: Shape, channels: int, side: int) -> Input:
    """About as many elements as `shape` has, in as many images of that size as it takes."""
    count = math.prod(shape)
    if count < channels * side * side:
        return Input("normal", (1, 1, math.isqrt(count), math.isqrt(count)))
    return Input("normal", (count // (channels * side * side), channels, side, side))


def only_images(channels: int, side: int) -> Callable[[Shape], dict[str, Input]]:
    return lambda shape: {"x": images(shape, channels, side)}


def convolution(
    name: str, image: tuple[int, int], filters: int, kernel: int, stride: int = 1
) -> Operator:
    """With no filters it is depthwise."""

    def inputs(shape: Shape) -> dict[str, Input]:
        x = images(shape, *image)
        first = (filters, x.shape[1]) if filters else (x.shape[1], 1)
        return {"x": x, "w": Input("weight", (*first, kernel, kernel))}

    groups = "1" if filters else "x.shape[1]"
    padding = kernel // 2
    eager = f"F.conv2d(x, w, None, {stride}, {padding}, 1, {groups})"
    return Operator(
        name,
        inputs,
        paddle=eager,
        torch=eager,
        jax=f"lax.conv_general_dilated(x, w, {(stride, stride)}, {[(padding, padding)] * 2}, "
        f"feature_group_count={groups})",
        gradients=("x", "w"),
        memory_bound=False,
        sizes=("64", "262k", "1M"),
    )


def on_images(name: str, call: str, jax: str) -> Operator:
    return Operator(name, only_images(64, 56), paddle=call, torch=call, jax=jax, gradients=("x",))


OPERATORS = (
    convolution("conv2d_3x3", (64, 56), 64, 3),
    convolution("conv2d_3x3_stride_2", (64, 56), 128, 3, 2),
    convolution("conv2d_1x1", (256, 28), 64, 1),
    convolution("conv2d_depthwise", (192, 28), 0, 3),
    on_images(
        "max_pool2d",
        "F.max_pool2d(x, 3, 2, 1)",
        "lax.reduce_window(x, -jnp.inf, lax.max, (1, 1, 3, 3), (1, 1, 2, 2), "
        "((0, 0), (0, 0), (1, 1), (1, 1)))",
    ),
    on_images(
        "avg_pool2d",
        "F.avg_pool2d(x, 2)",
        "lax.reduce_window(x, 0.0, lax.add, (1, 1, 2, 2), (1, 1, 2, 2), 'VALID') / 4",
    ),
    on_images(
        "adaptive_avg_pool2d", "F.adaptive_avg_pool2d(x, 1)", "x.mean((2, 3), keepdims=True)"
    ),
    on_images(
        "bilinear",
        "F.interpolate(x, scale_factor=2.0, mode='bilinear')",
        "jax.image.resize(x, (*x.shape[:2], 2 * x.shape[2], 2 * x.shape[3]), 'bilinear')",
    ),
)
