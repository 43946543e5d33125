"""Layers that reshape, rearrange or resize their input."""

from collections.abc import Sequence
from typing import Any

from naught import _ops
from naught._C import Tensor
from naught.nn._operator_layer import OperatorLayer, Sizes, also_named
from naught.nn.layer import Layer

__all__ = [
    "ChannelShuffle",
    "Flatten",
    "Fold",
    "Identity",
    "PixelShuffle",
    "PixelUnshuffle",
    "Unflatten",
    "Unfold",
    "Upsample",
    "UpsamplingBilinear2D",
    "UpsamplingNearest2D",
]


class Identity(Layer):
    """Returns its input. It takes any arguments, so that it can stand in for any layer."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()

    def forward(self, input: Any) -> Any:
        return input


class Flatten(OperatorLayer):
    """Merges the axes from `start_axis` to `stop_axis`."""

    def __init__(self, start_axis: int = 1, stop_axis: int = -1) -> None:
        super().__init__(_ops.flatten, None, start_axis=start_axis, stop_axis=stop_axis)


class Unflatten(OperatorLayer):
    """Splits `axis` into axes of `shape`."""

    def __init__(self, axis: int, shape: Sequence[int] | Tensor, name: str | None = None) -> None:
        super().__init__(_ops.unflatten, name, axis=axis, shape=shape)


class Unfold(OperatorLayer):
    """The patches that a convolution would read, as columns."""

    def __init__(
        self,
        kernel_sizes: Sizes,
        dilations: Sizes = 1,
        paddings: Sizes = 0,
        strides: Sizes = 1,
        name: str | None = None,
    ) -> None:
        super().__init__(
            _ops.unfold_patches,
            name,
            kernel_sizes=kernel_sizes,
            strides=strides,
            paddings=paddings,
            dilations=dilations,
        )


class Fold(OperatorLayer):
    """Images of `output_sizes`, with each column added where Unfold would take it."""

    @also_named(
        output_size="output_sizes",
        kernel_size="kernel_sizes",
        dilation="dilations",
        padding="paddings",
        stride="strides",
    )
    def __init__(
        self,
        output_sizes: Sizes,
        kernel_sizes: Sizes,
        dilations: Sizes = 1,
        paddings: Sizes = 0,
        strides: Sizes = 1,
        name: str | None = None,
    ) -> None:
        super().__init__(
            _ops.fold,
            name,
            output_sizes=output_sizes,
            kernel_sizes=kernel_sizes,
            strides=strides,
            paddings=paddings,
            dilations=dilations,
        )


class PixelShuffle(OperatorLayer):
    """Turns runs of channels into squares of pixels."""

    def __init__(
        self, upscale_factor: int, data_format: str = "NCHW", name: str | None = None
    ) -> None:
        super().__init__(
            _ops.pixel_shuffle, name, upscale_factor=upscale_factor, data_format=data_format
        )


class PixelUnshuffle(OperatorLayer):
    """Turns squares of pixels into runs of channels."""

    def __init__(
        self, downscale_factor: int, data_format: str = "NCHW", name: str | None = None
    ) -> None:
        super().__init__(
            _ops.pixel_unshuffle, name, downscale_factor=downscale_factor, data_format=data_format
        )


class ChannelShuffle(OperatorLayer):
    """Interleaves the channels of `groups` equal groups."""

    def __init__(self, groups: int, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__(_ops.channel_shuffle, name, groups=groups, data_format=data_format)


class Upsample(OperatorLayer):
    """Resizes to `size` or by `scale_factor`, as `F.interpolate` does."""

    def __init__(
        self,
        size: Sizes | Tensor | None = None,
        scale_factor: float | Sequence[float] | None = None,
        mode: str = "nearest",
        align_corners: bool = False,
        align_mode: int = 0,
        data_format: str | None = None,
        recompute_scale_factor: bool | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(
            _ops.interpolate,
            name,
            size=size,
            scale_factor=scale_factor,
            mode=mode.lower(),
            align_corners=align_corners,
            align_mode=align_mode,
            data_format=data_format,
            recompute_scale_factor=recompute_scale_factor,
        )


class UpsamplingNearest2D(Upsample):
    """Resizes images by taking the nearest pixel."""

    def __init__(
        self,
        size: Sizes | Tensor | None = None,
        scale_factor: float | Sequence[float] | None = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(size, scale_factor, "nearest", data_format=data_format, name=name)


class UpsamplingBilinear2D(Upsample):
    """Resizes images bilinearly, with the centres of the corner pixels in place."""

    def __init__(
        self,
        size: Sizes | Tensor | None = None,
        scale_factor: float | Sequence[float] | None = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(size, scale_factor, "bilinear", True, data_format=data_format, name=name)
