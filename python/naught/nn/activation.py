"""Layers that apply an activation function."""

from collections.abc import Callable
from typing import Any, ClassVar

from naught import _ops
from naught._C import Tensor
from naught.nn.layer import Layer


class _Activation(Layer):
    """Calls one operator with the options that it was made with. `name` names each result."""

    _operator: ClassVar[Callable[..., Tensor]]

    def __init__(self, name: str | None = None) -> None:
        super().__init__()
        self._options: dict[str, Any] = {} if name is None else {"name": name}

    def forward(self, x: Tensor) -> Tensor:
        return type(self)._operator(x, **self._options)

    def extra_repr(self) -> str:
        return ", ".join(f"{name}={value}" for name, value in self._options.items())


class _AlongAxis(_Activation):
    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__(name)
        self._options = {"axis": axis} | self._options


class ReLU(_Activation):
    """max(x, 0)."""

    _operator = _ops.relu


class Sigmoid(_Activation):
    """1 / (1 + exp(-x))."""

    _operator = _ops.sigmoid


class Tanh(_Activation):
    """The hyperbolic tangent of x."""

    _operator = _ops.tanh


class Softmax(_AlongAxis):
    """exp(x), scaled to sum to 1 along `axis`."""

    _operator = _ops.softmax


class LogSoftmax(_AlongAxis):
    """The logarithm of Softmax."""

    _operator = _ops.log_softmax
