"""Layers that add margins. `padding` is one width, or pairs from the last spatial axis back."""

from typing import ClassVar

from naught import _ops
from naught._C import Tensor
from naught.nn._operator_layer import CHANNELS_FIRST, OperatorLayer, Sizes

__all__ = [
    "CircularPad1D",
    "CircularPad2D",
    "CircularPad3D",
    "ConstantPad1D",
    "ConstantPad2D",
    "ConstantPad3D",
    "Pad1D",
    "Pad2D",
    "Pad3D",
    "ReflectionPad1D",
    "ReflectionPad2D",
    "ReflectionPad3D",
    "ReplicationPad1D",
    "ReplicationPad2D",
    "ReplicationPad3D",
    "ZeroPad1D",
    "ZeroPad2D",
    "ZeroPad3D",
]


class _Pad(OperatorLayer):
    _rank: ClassVar[int]

    def __init__(
        self,
        padding: Sizes | Tensor,
        mode: str = "constant",
        value: float = 0.0,
        data_format: str | None = None,
        name: str | None = None,
    ) -> None:
        widths = [padding] * 2 * self._rank if isinstance(padding, int) else padding
        data_format = data_format or CHANNELS_FIRST[self._rank]
        super().__init__(
            _ops.pad, name, padding=widths, mode=mode, value=value, data_format=data_format
        )


class _PadByMode(_Pad):
    _mode: ClassVar[str]

    def __init__(
        self, padding: Sizes | Tensor, data_format: str | None = None, name: str | None = None
    ) -> None:
        super().__init__(padding, self._mode, 0.0, data_format, name)


class _PadByValue(_Pad):
    def __init__(
        self,
        padding: Sizes | Tensor,
        value: float,
        data_format: str | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(padding, "constant", value, data_format, name)


class Pad1D(_Pad):
    """Gives sequences margins, as `F.pad` does."""

    _rank = 1


class Pad2D(_Pad):
    """Gives images margins, as `F.pad` does."""

    _rank = 2


class Pad3D(_Pad):
    """Gives volumes margins, as `F.pad` does."""

    _rank = 3


class ConstantPad1D(_PadByValue, Pad1D):
    """Gives sequences margins of `value`."""


class ConstantPad2D(_PadByValue, Pad2D):
    """Gives images margins of `value`."""


class ConstantPad3D(_PadByValue, Pad3D):
    """Gives volumes margins of `value`."""


class ZeroPad1D(_PadByMode, Pad1D):
    """Gives sequences margins of zeros."""

    _mode = "constant"


class ZeroPad2D(_PadByMode, Pad2D):
    """Gives images margins of zeros."""

    _mode = "constant"


class ZeroPad3D(_PadByMode, Pad3D):
    """Gives volumes margins of zeros."""

    _mode = "constant"


class ReflectionPad1D(_PadByMode, Pad1D):
    """Gives sequences margins that mirror them."""

    _mode = "reflect"


class ReflectionPad2D(_PadByMode, Pad2D):
    """Gives images margins that mirror them."""

    _mode = "reflect"


class ReflectionPad3D(_PadByMode, Pad3D):
    """Gives volumes margins that mirror them."""

    _mode = "reflect"


class ReplicationPad1D(_PadByMode, Pad1D):
    """Gives sequences margins that repeat their edges."""

    _mode = "replicate"


class ReplicationPad2D(_PadByMode, Pad2D):
    """Gives images margins that repeat their edges."""

    _mode = "replicate"


class ReplicationPad3D(_PadByMode, Pad3D):
    """Gives volumes margins that repeat their edges."""

    _mode = "replicate"


class CircularPad1D(_PadByMode, Pad1D):
    """Gives sequences margins from their opposite ends."""

    _mode = "circular"


class CircularPad2D(_PadByMode, Pad2D):
    """Gives images margins from their opposite ends."""

    _mode = "circular"


class CircularPad3D(_PadByMode, Pad3D):
    """Gives volumes margins from their opposite ends."""

    _mode = "circular"
