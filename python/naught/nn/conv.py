"""Convolution layers. A `data_format` of None means that the channels come second."""

import operator
from collections.abc import Callable, Iterable
from math import prod, sqrt
from typing import ClassVar

from naught import _ops
from naught._C import Tensor
from naught._dtypes import DTypeLike
from naught.device.places import PlaceLike
from naught.nn._operator_layer import CHANNELS_FIRST, Padding, Sizes, describe
from naught.nn.initializer import Normal
from naught.nn.layer import Layer
from naught.nn.parameter import ParamAttrLike

__all__ = ["Conv1D", "Conv1DTranspose", "Conv2D", "Conv2DTranspose", "Conv3D", "Conv3DTranspose"]

_PADDING_MODES = ("zeros", "reflect", "replicate", "circular")


class _ConvNd(Layer):
    """The settings of a convolution, under the names by which Paddle programs read them."""

    _rank: ClassVar[int]
    _convolve: Callable[..., Tensor]

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes,
        padding: Padding,
        dilation: Sizes,
        groups: int,
        weight_attr: ParamAttrLike,
        data_format: str | None,
    ) -> None:
        super().__init__()
        name = type(self).__name__
        if weight_attr is False:
            raise ValueError(f"{name}: weight_attr cannot be False, as the layer needs its weight")
        if groups < 1 or in_channels % groups or out_channels % groups:
            raise ValueError(
                f"{name}: groups must divide in_channels {in_channels} and out_channels "
                f"{out_channels}, but is {groups}"
            )
        first = CHANNELS_FIRST[self._rank]
        if data_format not in (None, first, last := f"N{first[2:]}C"):
            raise ValueError(f"{name}: data_format must be {first} or {last}, not {data_format!r}")
        self._in_channels, self._out_channels, self._groups = in_channels, out_channels, groups
        self._kernel_size = self._for_each_axis(kernel_size, "kernel_size")
        self._stride = self._for_each_axis(stride, "stride")
        self._dilation = self._for_each_axis(dilation, "dilation")
        self._padding = padding
        self._data_format = data_format or first

    def _for_each_axis(self, sizes: Sizes, argument: str) -> list[int]:
        listed = list(sizes) if isinstance(sizes, Iterable) else [sizes] * self._rank
        if len(listed) != self._rank:
            raise ValueError(
                f"{type(self).__name__}: {argument} must be one size or {self._rank}, not {sizes}"
            )
        return list(map(operator.index, listed))

    def extra_repr(self) -> str:
        unit = [1] * self._rank
        settings = describe(
            kernel_size=self._kernel_size,
            stride=None if self._stride == unit else self._stride,
            padding=self._padding or None,
            dilation=None if self._dilation == unit else self._dilation,
            groups=None if self._groups == 1 else self._groups,
            data_format=self._data_format,
        )
        return f"{self._in_channels}, {self._out_channels}, {settings}"


class _Conv(_ConvNd):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Padding = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        padding_mode: str = "zeros",
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str | None = None,
        *,
        bias: bool = True,
        device: PlaceLike | None = None,
        dtype: DTypeLike = None,
    ) -> None:
        sizes = in_channels, out_channels, kernel_size, stride, padding, dilation, groups
        super().__init__(*sizes, weight_attr, data_format)
        name = type(self).__name__
        if padding_mode not in _PADDING_MODES:
            raise ValueError(f"{name}: padding_mode must be in {_PADDING_MODES}: {padding_mode!r}")
        if padding_mode != "zeros" and not isinstance(padding, int):
            raise TypeError(f"{name}: padding must be an int in mode {padding_mode}: {padding!r}")
        self._padding_mode = padding_mode
        shape = [out_channels, in_channels // groups, *self._kernel_size]
        normal = Normal(0.0, sqrt(2 / max(in_channels * prod(self._kernel_size), 1)))
        self.weight = self.create_parameter(shape, weight_attr, dtype, False, normal, device)
        self.bias = self.create_parameter(
            [out_channels], bias_attr if bias else False, dtype, is_bias=True, device=device
        )

    def forward(self, x: Tensor) -> Tensor:
        padding, layout = self._padding, self._data_format
        if self._padding_mode != "zeros":
            x = _ops.pad(x, [padding] * 2 * self._rank, self._padding_mode, data_format=layout)
            padding = 0
        return self._convolve(
            x, self.weight, self.bias, self._stride, padding, self._dilation, self._groups, layout
        )


class _ConvTranspose(_ConvNd):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Padding = 0,
        output_padding: Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str | None = None,
    ) -> None:
        sizes = in_channels, out_channels, kernel_size, stride, padding, dilation, groups
        super().__init__(*sizes, weight_attr, data_format)
        self.output_padding = output_padding
        shape = [in_channels, out_channels // groups, *self._kernel_size]
        self.weight = self.create_parameter(shape, weight_attr)
        self.bias = self.create_parameter([out_channels], bias_attr, is_bias=True)

    def forward(self, x: Tensor, output_size: Sizes | None = None) -> Tensor:
        return self._convolve(
            x,
            self.weight,
            self.bias,
            self._stride,
            self._padding,
            self.output_padding if output_size is None else 0,
            dilation=self._dilation,
            groups=self._groups,
            output_size=output_size,
            data_format=self._data_format,
        )


class Conv1D(_Conv):
    """As Conv2D, over sequences."""

    _rank, _convolve = 1, staticmethod(_ops.conv1d)


class Conv2D(_Conv):
    """`F.conv2d` with a weight of shape [out_channels, in_channels / groups, height, width].

    The weight starts normal with the variance 2 / (in_channels * height * width), the bias at zero.
    """

    _rank, _convolve = 2, staticmethod(_ops.conv2d)


class Conv3D(_Conv):
    """As Conv2D, over volumes."""

    _rank, _convolve = 3, staticmethod(_ops.conv3d)


class Conv1DTranspose(_ConvTranspose):
    """As Conv2DTranspose, over sequences. It takes `groups` before `dilation`, as in Paddle."""

    _rank, _convolve = 1, staticmethod(_ops.conv1d_transpose)

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Padding = 0,
        output_padding: Sizes = 0,
        groups: int = 1,
        dilation: Sizes = 1,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str | None = None,
    ) -> None:
        sizes = in_channels, out_channels, kernel_size, stride, padding, output_padding
        super().__init__(*sizes, dilation, groups, weight_attr, bias_attr, data_format)


class Conv2DTranspose(_ConvTranspose):
    """`F.conv2d_transpose` with a weight of [in_channels, out_channels / groups, height, width].

    The weight starts Xavier-uniform. A call's `output_size` takes the place of `output_padding`.
    """

    _rank, _convolve = 2, staticmethod(_ops.conv2d_transpose)


class Conv3DTranspose(_ConvTranspose):
    """As Conv2DTranspose, over volumes."""

    _rank, _convolve = 3, staticmethod(_ops.conv3d_transpose)
