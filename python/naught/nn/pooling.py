"""Layers that summarise windows. A `data_format` of None means that the channels come second."""

# Each layer has its own inputs.
# mypy: disable-error-code="override"

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from naught import _ops
from naught._C import Tensor
from naught.nn._operator_layer import CHANNELS_FIRST, OperatorLayer, Padding, Sizes, also_named

__all__ = [
    "AdaptiveAvgPool1D",
    "AdaptiveAvgPool2D",
    "AdaptiveAvgPool3D",
    "AdaptiveMaxPool1D",
    "AdaptiveMaxPool2D",
    "AdaptiveMaxPool3D",
    "AvgPool1D",
    "AvgPool2D",
    "AvgPool3D",
    "FractionalMaxPool2D",
    "FractionalMaxPool3D",
    "LPPool1D",
    "LPPool2D",
    "MaxPool1D",
    "MaxPool2D",
    "MaxPool3D",
    "MaxUnPool1D",
    "MaxUnPool2D",
    "MaxUnPool3D",
]


class _Pool(OperatorLayer):
    """The base of layers that differ only in their number of spatial axes."""

    _rank: ClassVar[int]
    _pool: Callable[..., Any]


class AvgPool1D(OperatorLayer):
    """The mean of each window of sequences."""

    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Padding = 0,
        exclusive: bool = True,
        ceil_mode: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(
            _ops.avg_pool1d,
            name,
            kernel_size=kernel_size,
            stride=stride,
            padding=padding,
            exclusive=exclusive,
            ceil_mode=ceil_mode,
        )


class _AvgPool(_Pool):
    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Padding = 0,
        ceil_mode: bool = False,
        exclusive: bool = True,
        divisor_override: float | None = None,
        data_format: str | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(
            self._pool,
            name,
            kernel_size=kernel_size,
            stride=stride,
            padding=padding,
            ceil_mode=ceil_mode,
            exclusive=exclusive,
            divisor_override=divisor_override,
            data_format=data_format or CHANNELS_FIRST[self._rank],
        )


class AvgPool2D(_AvgPool):
    """The mean of each window of images."""

    _rank, _pool = 2, staticmethod(_ops.avg_pool2d)


class AvgPool3D(_AvgPool):
    """The mean of each window of volumes."""

    _rank, _pool = 3, staticmethod(_ops.avg_pool3d)


class MaxPool1D(OperatorLayer):
    """The largest element of each window of sequences."""

    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Padding = 0,
        return_mask: bool = False,
        ceil_mode: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(
            _ops.max_pool1d,
            name,
            kernel_size=kernel_size,
            stride=stride,
            padding=padding,
            return_mask=return_mask,
            ceil_mode=ceil_mode,
        )


class _MaxPool(_Pool):
    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Padding = 0,
        return_mask: bool = False,
        ceil_mode: bool = False,
        data_format: str | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(
            self._pool,
            name,
            kernel_size=kernel_size,
            stride=stride,
            padding=padding,
            return_mask=return_mask,
            ceil_mode=ceil_mode,
            data_format=data_format or CHANNELS_FIRST[self._rank],
        )


class MaxPool2D(_MaxPool):
    """The largest element of each window of images."""

    _rank, _pool = 2, staticmethod(_ops.max_pool2d)


class MaxPool3D(_MaxPool):
    """The largest element of each window of volumes."""

    _rank, _pool = 3, staticmethod(_ops.max_pool3d)


class _LPPool(_Pool):
    def __init__(
        self,
        norm_type: float,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Padding = 0,
        ceil_mode: bool = False,
        data_format: str | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(
            self._pool,
            name,
            norm_type=norm_type,
            kernel_size=kernel_size,
            stride=stride,
            padding=padding,
            ceil_mode=ceil_mode,
            data_format=data_format or CHANNELS_FIRST[self._rank],
        )


class LPPool1D(_LPPool):
    """The p-norm of each window of sequences, for p = `norm_type`."""

    _rank, _pool = 1, staticmethod(_ops.lp_pool1d)


class LPPool2D(_LPPool):
    """The p-norm of each window of images, for p = `norm_type`."""

    _rank, _pool = 2, staticmethod(_ops.lp_pool2d)


class AdaptiveAvgPool1D(OperatorLayer):
    """The means of `output_size` windows that cover sequences."""

    def __init__(self, output_size: Sizes, name: str | None = None) -> None:
        super().__init__(_ops.adaptive_avg_pool1d, name, output_size=output_size)


class _AdaptiveAvgPool(_Pool):
    def __init__(
        self,
        output_size: int | Sequence[int | None],
        data_format: str | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(
            self._pool,
            name,
            output_size=output_size,
            data_format=data_format or CHANNELS_FIRST[self._rank],
        )


class AdaptiveAvgPool2D(_AdaptiveAvgPool):
    """The means of `output_size` windows that cover images."""

    _rank, _pool = 2, staticmethod(_ops.adaptive_avg_pool2d)


class AdaptiveAvgPool3D(_AdaptiveAvgPool):
    """The means of `output_size` windows that cover volumes."""

    _rank, _pool = 3, staticmethod(_ops.adaptive_avg_pool3d)


class _AdaptiveMaxPool(_Pool):
    @also_named(return_indices="return_mask")
    def __init__(
        self,
        output_size: int | Sequence[int | None],
        return_mask: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(self._pool, name, output_size=output_size, return_mask=return_mask)


class AdaptiveMaxPool1D(_AdaptiveMaxPool):
    """The largest elements of `output_size` windows that cover sequences."""

    _pool = staticmethod(_ops.adaptive_max_pool1d)


class AdaptiveMaxPool2D(_AdaptiveMaxPool):
    """The largest elements of `output_size` windows that cover images."""

    _pool = staticmethod(_ops.adaptive_max_pool2d)


class AdaptiveMaxPool3D(_AdaptiveMaxPool):
    """The largest elements of `output_size` windows that cover volumes."""

    _pool = staticmethod(_ops.adaptive_max_pool3d)


class _FractionalMaxPool(_Pool):
    def __init__(
        self,
        output_size: int | Sequence[int | None],
        kernel_size: Sizes | None = None,
        random_u: float | None = None,
        return_mask: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(
            self._pool,
            name,
            output_size=output_size,
            kernel_size=kernel_size,
            random_u=random_u,
            return_mask=return_mask,
        )


class FractionalMaxPool2D(_FractionalMaxPool):
    """The largest elements of `output_size` windows at a random offset in images."""

    _pool = staticmethod(_ops.fractional_max_pool2d)


class FractionalMaxPool3D(_FractionalMaxPool):
    """The largest elements of `output_size` windows at a random offset in volumes."""

    _pool = staticmethod(_ops.fractional_max_pool3d)


class _MaxUnPool(_Pool):
    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Padding = 0,
        data_format: str | None = None,
        output_size: Sizes | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(
            self._pool,
            name,
            kernel_size=kernel_size,
            stride=stride,
            padding=padding,
            data_format=data_format or CHANNELS_FIRST[self._rank],
            output_size=output_size,
        )

    def forward(self, x: Tensor, indices: Tensor, output_size: Sizes | None = None) -> Any:
        *window, own_size = self._arguments
        return self._operator(x, indices, *window, own_size if output_size is None else output_size)


class MaxUnPool1D(_MaxUnPool):
    """Puts what max pooling took from sequences back at its `indices`, among zeros."""

    _rank, _pool = 1, staticmethod(_ops.max_unpool1d)


class MaxUnPool2D(_MaxUnPool):
    """Puts what max pooling took from images back at its `indices`, among zeros."""

    _rank, _pool = 2, staticmethod(_ops.max_unpool2d)


class MaxUnPool3D(_MaxUnPool):
    """Puts what max pooling took from volumes back at its `indices`, among zeros."""

    _rank, _pool = 3, staticmethod(_ops.max_unpool3d)
